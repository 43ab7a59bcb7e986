// The three MPIs, for real. The parameter is the framework.

#include <unistd.h>

#include "test/e2e/examples.h"

namespace rota::e2e {
namespace {

const std::string kPiOfTwo = "pi is 3.14159265, from 2 ranks\n";

class Mpi : public ExampleTest, public testing::WithParamInterface<std::string> {
 protected:
  // Nothing may rely on a host's name to resolve.
  Mpi() : ExampleTest("nameless") {}

  void SetUp() override {
    const Path intel = testPrograms() / "impi";
    std::string compiler = "mpicc." + GetParam() + " pi.c";
    if (GetParam() == "intelmpi") {
      NEED_PROGRAM(intel / "bin/mpirun");
      leadPathWith(intel / "bin");
      env["I_MPI_ROOT"] = intel;
      env["FI_PROVIDER_PATH"] = intel / "lib";
      env["LD_LIBRARY_PATH"] = intel / "lib";
      // Its runtime comes without headers, and has the interface of MPICH.
      compiler = R"(cc pi.c $(pkg-config --cflags mpich) "$I_MPI_ROOT/lib/libmpi.so.12")";
    }
    NEED_PROGRAM(GetParam() == "openmpi" ? "/usr/bin/mpicc.openmpi" : "/usr/bin/mpicc.mpich");
    copyExample("mpi");
    const Result built =
        Child({.words = {"/bin/sh", "-c", compiler + " -o pi"}, .env = env, .directory = work})
            .finish();
    ASSERT_EQ(built.code, 0) << built;
  }

  std::string submitMpi(const Words& flags, const Words& command) const {
    return linesOf(ok(Words{"submit", "--framework", GetParam(), "--replicas", "2"} + flags +
                      Words{"--"} + command))
        .at(0);
  }

  std::string submitManifest(const std::string& policy, const std::string& command) const {
    const std::map<std::string, std::string> names{
        {"openmpi", "OpenMPI"}, {"mpich", "MPICH"}, {"intelmpi", "Intel"}};
    write("pi.yaml", concat(R"(apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: pi}
spec:
  mpiImplementation: )",
                            names.at(GetParam()), "\n  runPolicy: ", policy, R"(
  mpiReplicaSpecs:
    Launcher:
      template: {spec: {containers: [{name: mpi, image: pi, command: )",
                            command, R"(}]}}
    Worker:
      replicas: 2
      template: {spec: {containers: [{name: mpi, image: pi}]}}
)"));
    return submitExample("pi.yaml", {"--on-host"});
  }
};

TEST_P(Mpi, TheExampleComputesPi) {
  startController();
  const std::string job = submitExample(GetParam() + ".yaml");
  EXPECT_EQ(outputOf(job), kPiOfTwo);
  EXPECT_EQ(show(job)["pods"].each("name"), (Words{"launcher-0", "worker-0", "worker-1"}));
  EXPECT_TRUE(isIdle());
}

TEST_P(Mpi, RunsAsAnOrdinaryUserUnderRootAndWithoutIt) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "acting as another user needs root";
  }
  sharePrograms();
  startController();
  account = "nobody";
  if (Child({.words = {"/usr/bin/test", "-x", GetParam() == "intelmpi" ? testPrograms() : work},
             .env = env,
             .directory = work,
             .account = account})
          .finish()
          .code != 0) {
    GTEST_SKIP() << "other users cannot enter " << testPrograms();
  }
  const Words command{"mpirun", "sh", "-c", "id -un; exec ./pi"};
  const Words wanted{"nobody", "nobody", linesOf(kPiOfTwo)[0]};
  EXPECT_EQ(sortedLinesOf(outputOf(submitMpi({}, command))), wanted);
  env["ROTA_HOME"] = home = work / "it's a home";
  restartController();
  EXPECT_EQ(sortedLinesOf(outputOf(submitMpi({}, command))), wanted);
}

TEST_P(Mpi, RunsAcrossTwoAgentsWithASlotForEachGpu) {
  startController({"--no-local-node"});
  startAgent("n1", {"--address", "127.0.0.2"});
  startAgent("n2", {"--address", "127.0.0.3"});
  const std::string job = submitMpi(
      {"--gpus", "2"}, {"mpirun", "sh", "-c", "echo $ROTA_NODE $CUDA_VISIBLE_DEVICES; exec ./pi"});
  EXPECT_EQ(sortedLinesOf(outputOf(job)),
            (Words{"n1 0,1", "n1 0,1", "n2 0,1", "n2 0,1", "pi is 3.14159265, from 4 ranks"}));
}

TEST_P(Mpi, EachRankRunsInsideItsWorkersPod) {
  startController();
  // A pod's limits come with its cgroups, and its tag is among the limits of each process.
  write("whose",
        "echo $ROTA_ROLE-$ROTA_INDEX gpu $CUDA_VISIBLE_DEVICES "
        "$(cat /proc/self/cgroup /proc/self/limits | cksum)\n");
  const std::string job = submitFile(concat("framework: ", GetParam(), R"(
roles:
  launcher: {command: "mpirun sh whose >ranks && until [ $(cat pods | wc -l) = 2 ]; do :; done"}
  worker:
    replicas: 2
    resources: {gpu: 1, memory: 1Gi}
    command: sh whose >>pods; exec sleep 600
)"));
  outputOf(job);
  const Words ranks = sortedLinesOf(read("ranks"));
  EXPECT_EQ(ranks, sortedLinesOf(read("pods")));
  ASSERT_EQ(ranks.size(), 2U);
  EXPECT_TRUE(ranks[0].starts_with("worker-0 gpu 0 ")) << ranks[0];
  EXPECT_TRUE(ranks[1].starts_with("worker-1 gpu 1 ")) << ranks[1];
  EXPECT_NE(ranks[0].substr(ranks[0].find("gpu") + 6), ranks[1].substr(ranks[1].find("gpu") + 6));
}

TEST_P(Mpi, TwoJobsShareAHostAndTheirTextStaysText) {
  startController();
  const std::string text = "a \"b\" 'c' $(touch ran) %h\nd";
  write("rank", R"(printf %s "$TEXT|$1" >"said.$ROTA_JOB_ID.$ROTA_ROLE-$ROTA_INDEX"
until [ -e said.1.worker-1 ] && [ -e said.2.worker-1 ]; do sleep 0.01; done
exec ./pi
)");
  write("job.yaml", concat("framework: ", GetParam(), R"(
mpi: {slots: 2, launcherAsWorker: true}
replicas: 2
command: [mpirun, sh, rank, "$(touch ran) 'x' y"]
)"));
  const Words submit{"submit", "--env", "TEXT=" + text, "job.yaml"};
  ok(submit);
  ok(submit);
  for (const std::string job : {"1", "2"}) {
    EXPECT_EQ(outputOf(job), "pi is 3.14159265, from 6 ranks\n");
    EXPECT_EQ(read("said." + job + ".launcher-0"), text + "|$(touch ran) 'x' y");
    EXPECT_EQ(read("said." + job + ".worker-1"), text + "|$(touch ran) 'x' y");
  }
  EXPECT_FALSE(std::filesystem::exists(work / "ran"));
}

TEST_P(Mpi, ASuspendedManifestHasNoPodsUntilItIsResumed) {
  startController();
  const std::string job = submitManifest("{suspend: true}", "[mpirun, -n, '2', ./pi]");
  await(job, "Suspended");
  EXPECT_EQ(show(job)["pods"].where("attempt", "1").items().size(), 0U);
  EXPECT_TRUE(isIdle());
  ok({"resume", job});
  EXPECT_EQ(outputOf(job), kPiOfTwo);
}

TEST_P(Mpi, AMalformedCommandFailsAfterTwoAttempts) {
  startController();
  const std::string job = submitManifest("{backoffLimit: 1}", "[mpirun, -n, '2', --nonsense]");
  await(job, "failed");
  EXPECT_EQ(show(job).fields("retriesSpent pods.0.name pods.0.attempt pods.0.reason"),
            "1 launcher-0 2 NonZeroExit");
}

TEST_P(Mpi, TheHomesPathStaysText) {
  env["ROTA_HOME"] = home = work / "a $(touch ran) `touch ran` \"b";
  startController();
  EXPECT_EQ(outputOf(submitMpi({}, {"mpirun", "./pi"})), kPiOfTwo);
  EXPECT_FALSE(std::filesystem::exists(work / "ran"));
}

using OpenMpi = Mpi;

TEST_P(OpenMpi, ReachesItsWorkersAfterThePathIsReplaced) {
  env["ROTA_HOME"] = home = work / "a $(touch ran) \"b";
  // Stands before the host's ssh, which would look the workers' names up.
  write("ssh", "#!/bin/sh\nexit 1\n");
  std::filesystem::permissions(work / "ssh", std::filesystem::perms::owner_all);
  startController();
  const std::string command = "PATH=$PWD:/usr/bin:/bin; mpirun printenv ROTA_INDEX";
  EXPECT_EQ(sortedLinesOf(outputOf(submitMpi({}, {"sh", "-c", command}))), (Words{"0", "1"}));
  EXPECT_FALSE(std::filesystem::exists(work / "ran"));
}

using TimedMpi = Mpi;

TEST_P(TimedMpi, TheTimeWarningReachesTheRanks) {
  startController();
  write("rank", "trap 'echo saved; exit 0' USR1; while :; do sleep 0.01; done");
  EXPECT_EQ(outputOf(submitMpi({"--time-limit", "45s", "--time-warning", "35s"},
                               {"mpirun", "sh", "rank"})),
            "saved\nsaved\n");
}

const auto kByFramework = [](const auto& info) { return info.param; };
INSTANTIATE_TEST_SUITE_P(Debian, Mpi, testing::Values("openmpi", "mpich"), kByFramework);
INSTANTIATE_TEST_SUITE_P(Debian, OpenMpi, testing::Values("openmpi"), kByFramework);
INSTANTIATE_TEST_SUITE_P(Slow, Mpi, testing::Values("intelmpi"), kByFramework);
INSTANTIATE_TEST_SUITE_P(Slow, TimedMpi, testing::Values("openmpi", "mpich", "intelmpi"),
                         kByFramework);

}  // namespace
}  // namespace rota::e2e
