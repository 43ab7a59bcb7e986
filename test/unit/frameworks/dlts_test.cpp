#include "core/wording.h"
#include "test/unit/frameworks/placed.h"

namespace rota {
namespace {

/// With both prefixes.
Env dltsEnv(const Env& suffixes) {
  Env env;
  for (const auto& [suffix, value] : suffixes) {
    env["DLTS_" + suffix] = env["DLWS_" + suffix] = value;
  }
  return env;
}

Words mountsOf(const PodSetup& pod) {
  Words lines;
  for (const PodMount& mount : pod.mounts) {
    lines.push_back(concat(mount.path, "=", mount.hostPath, mount.podFile, "|", mount.subPath));
  }
  return lines;
}

JobSpec dltsJob(std::vector<Role> roles, DltsOptions settings = {}) {
  return {.roles = std::move(roles), .framework = "dlts", .dlts = Shared(std::move(settings))};
}

TEST(Dlts, ARegularJobIsOneMaster) {
  JobSpec spec = dltsJob({roleOf("worker", 1, 2)}, {.email = "alice@example.com"});
  spec.roles[0].command = {"echo", "it's $(x)"};
  PodSetup inherited;
  inherited.env = {{"DLTS_JOB_TOKEN", "a"}, {"DLTS_SSH_PRIVATE_KEY", "b"}};
  const PodSetup pod = Placed(spec).prepare(0, inherited);
  EXPECT_TRUE(has(pod, dltsEnv({{"ROLE_NAME", "master"},
                                {"NUM_PS", "0"},
                                {"NUM_WORKER", "1"},
                                {"NUM_GPU_PER_WORKER", "2"},
                                {"HOST_NETWORK", "(unset)"},
                                {"WORKER_NUM", "(unset)"},
                                {"JOB_TOKEN", "(unset)"},
                                {"SSH_PRIVATE_KEY", "(unset)"},
                                {"JOB_ID", "7"},
                                {"VC_NAME", "default"},
                                {"UID", "<uid>"},
                                {"GID", "<gid>"},
                                {"USER_NAME", "alice"},
                                {"USER_EMAIL", "alice@example.com"},
                                {"LAUNCH_CMD", R"(echo 'it'\''s $(x)')"}})));
  EXPECT_TRUE(has(pod, {{"DLTS_PREEMPTIBLE", "false"},
                        {"POD_NAME", "7"},
                        {"POD_IP", "10.0.0.0"},
                        {"NVIDIA_VISIBLE_DEVICES", "(unset)"}}));
  EXPECT_EQ(pod.env.at("FAMILY_TOKEN").size(), 36U);
  EXPECT_EQ(fileIn(pod, "dlts/hostfile"), "master slots=2\n");
}

TEST(Dlts, ThePsOfADistributedJobRunsTheCommand) {
  const Placed placed(dltsJob({roleOf("worker", 2, 4)}, {.hostNetwork = true}));
  EXPECT_TRUE(placed.spec.roles[0].waitForSsh && placed.spec.roles[1].vital);
  const PodSetup ps = placed.prepare(0);
  const PodSetup worker = placed.prepare(2);
  for (const PodSetup* pod : {&ps, &worker}) {
    EXPECT_TRUE(has(*pod, dltsEnv({{"NUM_PS", "1"},
                                   {"NUM_WORKER", "2"},
                                   {"NUM_GPU_PER_WORKER", "4"},
                                   {"HOST_NETWORK", "enable"},
                                   {"LAUNCH_CMD", "train"}})));
    EXPECT_TRUE(has(*pod, {{"DLWS_WORKER_NUM", "2"},
                           {"DLTS_SD_ps0_IP", "10.0.0.0"},
                           {"DLTS_SD_worker1_IP", "10.0.0.2"},
                           {"DLTS_SD_worker0_SSH_PORT", "2100"}}));
    EXPECT_EQ(fileIn(*pod, "dlts/hostfile"), "worker-0 slots=4\nworker-1 slots=4\n");
  }
  EXPECT_EQ(ps.command, Words{"train"});
  EXPECT_TRUE(
      has(ps, {{"DLTS_ROLE_NAME", "ps"}, {"POD_NAME", "7-ps0"}, {"NVIDIA_VISIBLE_DEVICES", ""}}));
  EXPECT_EQ(worker.command, (Words{"sleep", "infinity"}));
  EXPECT_TRUE(has(worker, {{"DLWS_ROLE_IDX", "1"},
                           {"POD_NAME", "7-worker1"},
                           {"DLTS_SD_SELF_IP", "10.0.0.2"},
                           {"DLTS_SD_SELF_SSH_PORT", "2200"}}));
}

TEST(Dlts, AnInferenceJobIsAMasterWithoutGpusAndWorkersWithOne) {
  JobSpec spec = dltsJob({roleOf("worker", 3)});
  spec.kind = JobKind::service;
  const Placed placed(spec);
  EXPECT_EQ(placed.spec.roles[0].resources->gpu, 0);
  EXPECT_EQ(placed.spec.roles[1].resources->gpu, kWhole);
  EXPECT_TRUE(has(placed.prepare(0), dltsEnv({{"ROLE_NAME", "master"},
                                              {"NUM_PS", "0"},
                                              {"NUM_WORKER", "1"},
                                              {"NUM_GPU_PER_WORKER", "3"}})));
  EXPECT_EQ(placed.prepare(1).command, Words{"train"});
  EXPECT_TRUE(has(placed.prepare(1), dltsEnv({{"ROLE_NAME", "worker"},
                                              {"ROLE_IDX", "(unset)"},
                                              {"NUM_PS", "(unset)"},
                                              {"NUM_WORKER", "(unset)"},
                                              {"NUM_GPU_PER_WORKER", "1"}})));
  spec.roles = {roleOf("master", 1, 1), roleOf("worker")};
  EXPECT_EQ(refusalOf(spec), "roles.master.resources.gpu: must be 0 in a dlts service");
}

TEST(Dlts, FoldersOfTheJobsDirectoryStandInForVolumes) {
  Placed placed(dltsJob({roleOf("master")}, {.workPath = "./", .dataPath = "a b//./c"}));
  EXPECT_EQ(
      mountsOf(placed.prepare(0)),
      (Words{"/data=/src|dlts-alice/storage/a b/c", "/job=/src|dlts-alice/work/alice/jobs/240229/7",
             "/job/hostfile=dlts/hostfile|", "/work=/src|dlts-alice/work/alice"}));
  placed.job.directory = "/work/src";
  EXPECT_EQ(mountsOf(placed.prepare(0)).back(), "/work/src=/work/src|");
}

TEST(Dlts, InAnImageEmptyFoldersStandInForVolumes) {
  JobSpec spec = dltsJob({roleOf("master")});
  spec.roles[0].image = "i";
  EXPECT_EQ(mountsOf(Placed(spec).prepare(0)),
            (Words{"/data=|", "/job=|", "/job/hostfile=dlts/hostfile|", "/work=|"}));
}

TEST(Dlts, TheJobsOwnMountWins) {
  JobSpec spec = dltsJob({roleOf("master")});
  spec.mounts = {{.path = "/data", .hostPath = "/mine"}};
  Words sources;
  for (const Mount& mount : shaped(spec).mounts) {
    sources.push_back(concat(mount.path, "=", mount.hostPath, mount.volume, "|", mount.subPath));
  }
  std::ranges::sort(sources);
  EXPECT_EQ(sources, (Words{"/data=/mine|", "/home/{user}=work|{user}",
                            "/job=work|{user}/jobs/{job}", "/work=work|{user}"}));
}

TEST(Dlts, RefusesOtherShapesAndPathsThatLeaveTheirVolume) {
  EXPECT_EQ(refusalOf(dltsJob({roleOf("ps")})),
            "roles: a distributed dlts job needs at least one worker beside its ps");
  EXPECT_EQ(refusalOf(dltsJob({roleOf("master"), roleOf("worker")})),
            "roles.worker: needs the role ps; beside a master, it needs `kind: service`");
  for (const char* path : {"/etc", "a/../../b"}) {
    EXPECT_EQ(refusalOf(dltsJob({roleOf("master")}, {.jobPath = path})),
              "dlts.jobPath: cannot begin with a slash, or hold \"..\"");
  }
}

}  // namespace
}  // namespace rota
