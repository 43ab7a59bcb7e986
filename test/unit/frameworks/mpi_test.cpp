#include "test/unit/frameworks/placed.h"

namespace rota {
namespace {

JobSpec mpiJob(const std::string& framework, int gpus = 0, MpiOptions settings = {}) {
  return {.roles = {roleOf("worker", 2, gpus)}, .framework = framework, .mpi = Shared(settings)};
}

TEST(Mpi, OneRoleBecomesALauncherBesideIdleWorkers) {
  for (const char* framework : {"openmpi", "intelmpi", "mpich", "deepspeed"}) {
    const JobSpec spec = shaped(mpiJob(framework, 2));
    ASSERT_EQ(spec.roles.size(), 2U);
    const Role& launcher = spec.roles[0];
    const Role& worker = spec.roles[1];
    EXPECT_EQ(spec.name, "train");
    EXPECT_EQ(launcher.name, "launcher");
    EXPECT_EQ(launcher.command, Words{"train"});
    EXPECT_EQ(launcher.resources, Resources{});
    EXPECT_TRUE(launcher.waitForSsh && !launcher.daemon);
    EXPECT_EQ(worker.command, (Words{"sleep", "infinity"}));
    EXPECT_EQ(worker.resources->gpu, 2 * kWhole);
    EXPECT_TRUE(worker.daemon && worker.vital && worker.replicas == 2);
    EXPECT_EQ(spec.endpoints.at(0).kind, EndpointKind::ssh);
  }
}

TEST(Mpi, AFileMayNameBothRolesAndAnImagesSshdIsNotRunOnAHost) {
  JobSpec spec{.roles = {roleOf("worker", 2), roleOf("launcher", 1, 1)}, .framework = "mpich"};
  EXPECT_EQ(shaped(spec).roles[0].resources->gpu, kWhole);
  EXPECT_EQ(shaped(spec).roles[1].command, Words{"train"});
  spec.roles[0].command = {"/usr/sbin/sshd", "-De"};
  EXPECT_EQ(shaped(spec).roles[1].command, (Words{"sleep", "infinity"}));
  spec.roles[0].image = spec.roles[1].image = "pi";
  EXPECT_EQ(shaped(spec).roles[1].command, spec.roles[0].command);
}

TEST(Mpi, RefusesWhatItCannotRun) {
  const auto with = [](std::vector<Role> roles) {
    return refusalOf({.roles = std::move(roles), .framework = "openmpi"});
  };
  EXPECT_EQ(with({roleOf("launcher", 2), roleOf("worker")}),
            "roles.launcher.replicas: must be 1 under openmpi");
  EXPECT_EQ(with({roleOf("ps"), roleOf("worker")}),
            "roles.ps: is no role of this openmpi job, which may have launcher, worker, and others "
            "only as daemons");
  EXPECT_EQ(with({Role{}}), "roles.worker.command: must name a program");
  JobSpec spec = mpiJob("jax");
  EXPECT_EQ(refusalOf(spec), "mpi: means nothing to the framework jax");
  spec = mpiJob("mpich");
  spec.kind = JobKind::service;
  EXPECT_EQ(refusalOf(spec),
            "kind: a service's pods start one by one, and those of mpich must start together");
}

TEST(Mpi, OpenMpiHasTheOperatorsEnvironment) {
  Placed placed(mpiJob("openmpi", 4));
  const PodSetup launcher = placed.prepare(0);
  EXPECT_TRUE(has(launcher, {{"OMPI_MCA_orte_default_hostfile", "<podFolder>/mpi/hostfile"},
                             {"OMPI_MCA_plm_rsh_args", "-o ConnectionAttempts=10"},
                             {"OMPI_MCA_orte_set_default_slots", "4"},
                             {"OMPI_MCA_orte_keep_fqdn_hostnames", "true"},
                             {"OMPI_ALLOW_RUN_AS_ROOT", "(unset)"},
                             {"K_MPI_JOB_ROLE", "launcher"},
                             {"NVIDIA_VISIBLE_DEVICES", ""},
                             {"NVIDIA_DRIVER_CAPABILITIES", ""}}));
  EXPECT_EQ(fileIn(launcher, "mpi/hostfile"), "worker-0 slots=4\nworker-1 slots=4\n");
  EXPECT_EQ(fileIn(launcher, "bin/discover_hosts.sh"), "#!/bin/sh\necho worker-0\necho worker-1\n");
  const std::string agent = launcher.env.at("OMPI_MCA_plm_rsh_agent");
  EXPECT_EQ(placed.prepare(1).env, (Env{{"K_MPI_JOB_ROLE", "worker"},
                                        {"OMPI_MCA_plm_rsh_agent", agent},
                                        {"PRTE_MCA_plm_ssh_agent", agent},
                                        {"ROTA_MPI_SSH", "<podFolder>/bin/rota-orte-ssh"},
                                        {"OMPI_MCA_orte_tmpdir_base", "<podFolder>/tmp"},
                                        {"PRTE_MCA_prte_tmpdir_base", "<podFolder>/tmp"}}));
  placed.job.pods[2].address = placed.job.pods[1].address;
  EXPECT_TRUE(
      has(placed.prepare(1), {{"OMPI_MCA_btl_vader_backing_directory", "<podFolder>/tmp"}}));
}

TEST(Mpi, TheHydrasHaveTheOperatorsEnvironment) {
  const PodSetup intel = Placed(mpiJob("intelmpi", 0, {.slots = 3})).prepare(0);
  EXPECT_TRUE(has(intel, {{"I_MPI_HYDRA_HOST_FILE", "<podFolder>/mpi/hostfile"},
                          {"I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "-o ConnectionAttempts=10"},
                          {"I_MPI_PERHOST", "3"}}));
  EXPECT_EQ(fileIn(intel, "mpi/hostfile"), "worker-0:3\nworker-1:3\n");
  const PodSetup mpich = Placed(mpiJob("mpich")).prepare(0);
  EXPECT_TRUE(has(mpich, {{"HYDRA_HOST_FILE", "<podFolder>/mpi/hostfile"},
                          {"HYDRA_LAUNCH_EXTRA_ARGS", "-o ConnectionAttempts=10"}}));
  EXPECT_EQ(fileIn(mpich, "mpi/hostfile"), "worker-0:1\nworker-1:1\n");
}

TEST(Mpi, TheJobsOwnSettingsWinAndInheritedOnesDoNot) {
  const Env own{{"OMPI_MCA_hwloc_base_binding_policy", "core"},
                {"OMPI_MCA_orte_default_hostfile", "mine"}};
  const Placed placed(mpiJob("openmpi"));
  PodSetup setup;
  setup.env = own;
  EXPECT_TRUE(has(placed.prepare(0, setup), {{own.begin()->first, "none"}}));
  setup.given = {own.begin()->first, own.rbegin()->first};
  EXPECT_TRUE(has(placed.prepare(0, setup), own));
}

TEST(Mpi, ALauncherMayAlsoWorkOrWorkAlone) {
  const PodSetup both = Placed(mpiJob("openmpi", 2, {.launcherAsWorker = true})).prepare(0);
  EXPECT_EQ(fileIn(both, "mpi/hostfile"),
            "launcher-0 slots=2\nworker-0 slots=2\nworker-1 slots=2\n");
  EXPECT_TRUE(has(both, {{"NVIDIA_VISIBLE_DEVICES", "(unset)"}}));
  const Placed alone({.roles = {roleOf("launcher")}, .framework = "mpich"});
  EXPECT_TRUE(alone.spec.endpoints.empty());
  EXPECT_EQ(fileIn(alone.prepare(0), "mpi/hostfile"), "localhost:1\n");
}

TEST(Mpi, IdleWorkersIgnoreTheTimeWarning) {
  JobSpec spec = mpiJob("openmpi");
  spec.timeLimit = 60 * kSecond;
  spec.timeWarning = TimeWarning{.before = kSecond};
  EXPECT_EQ(Placed(spec).prepare(1).command.back(), "trap '' USR1\nexec sleep infinity");
}

TEST(Mpi, InAnImageEveryPodHasTheHostfileAndMayBeRoot) {
  JobSpec spec = mpiJob("openmpi");
  spec.roles[0].image = "pi";
  const Placed placed(spec);
  EXPECT_EQ(fileIn(placed.prepare(2), "mpi/hostfile"), "worker-0 slots=1\nworker-1 slots=1\n");
  EXPECT_TRUE(has(placed.prepare(0), {{"OMPI_ALLOW_RUN_AS_ROOT", "1"}}));
}

TEST(Mpi, AnImagesOwnSshGetsAddressesAndNoScriptThatNeedsTheTools) {
  for (const char* framework : {"openmpi", "intelmpi", "mpich"}) {
    JobSpec spec{.roles = {roleOf("launcher"), roleOf("worker")}, .framework = framework};
    spec.roles[0].image = spec.roles[1].image = "pi";
    spec.roles[1].ownSshd = true;
    const Placed placed(spec);
    EXPECT_TRUE(fileIn(placed.prepare(0), "mpi/hostfile").starts_with("10.0.0.1")) << framework;
    for (const std::uint32_t rank : {0, 1}) {
      for (const PodFile& file : placed.prepare(rank).files) {
        EXPECT_FALSE(file.name.starts_with("bin/")) << framework << " " << file.name;
      }
    }
  }
}

TEST(Deepspeed, ItsSlotsAreThePodsGpus) {
  Placed placed(mpiJob("deepspeed", 2));
  const auto flags = [&placed] {
    const std::string script = fileIn(placed.prepare(0), "bin/rota-launch");
    return script.substr(script.find("--master_addr"));
  };
  EXPECT_EQ(fileIn(placed.prepare(0), "deepspeed/hostfile"),
            "worker-0 slots=2\nworker-1 slots=2\n");
  EXPECT_EQ(flags(), "--master_addr=10.0.0.1 --master_port=2100 \"$@\"\n");
  placed.bookings[2].gpus = {2, 5};
  EXPECT_EQ(fileIn(placed.prepare(0), "deepspeed/hostfile"),
            "worker-0 slots=2\nworker-1 slots=6\n");
  EXPECT_EQ(
      flags(),
      "--master_addr=10.0.0.1 --master_port=2100 --include=worker-0:0,1@worker-1:2,5 \"$@\"\n");
  EXPECT_EQ(refusalOf(mpiJob("deepspeed", 2, {.slots = 3})),
            "mpi.slots: is more than the 2 GPUs of a worker, and DeepSpeed gives each slot one");
}

}  // namespace
}  // namespace rota
