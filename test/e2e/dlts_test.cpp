// The three types of DLTS job, as their programs and their logins see them.

#include <pwd.h>
#include <unistd.h>

#include "test/e2e/examples.h"

namespace rota::e2e {
namespace {

namespace fs = std::filesystem;

/// Leaves a file in each shared folder, and prints the variables and the hostfile.
const std::string kLookAround =
    "for folder in /job /work /data /home/$DLTS_USER_NAME; do "
    "echo $folder >>$folder/$DLTS_ROLE_NAME; done; env; cat /job/hostfile; echo seen";

/// Under root, the jobs are another user's.
class Dlts : public ExampleTest {
 protected:
  void SetUp() override {
    NEED_PROGRAM("/usr/bin/bwrap");
    for (const char* volume : {"nfs-work", "nfs-storage"}) {
      local::makeDirectory(root / volume, 0777);
    }
    write("rota.yaml", concat("volumes:\n  work: {hostPath: ", (root / "nfs-work").string(),
                              "}\n  storage: {hostPath: ", (root / "nfs-storage").string(), R"(}
queues:
  platform:
    env: {OF_QUEUE: "a b"}
    multiPodEnv: {NCCL_IB_DISABLE: 1}
)"));
    sharePrograms();
    controller = std::make_unique<Child>(invocation(
        {"rotad", "--home", home, "--cpus", "8", "--gpus", "4", "--config", work / "rota.yaml"}));
    awaitMessage(*controller, " serves ");
    account = geteuid() == 0 ? "nobody" : "";
    const passwd* entry = account.empty() ? getpwuid(geteuid()) : getpwnam(account.c_str());
    user = entry->pw_name;
    uid = concat(entry->pw_uid);
    gid = concat(entry->pw_gid);
  }

  std::string submitDlts(const std::string& fields, const std::string& command) const {
    write("job.json", concat(R"({"userName": ")", user, R"(@example.com", "vcName": "platform",
      "jobName": "a job", "jobType": "training", "image": "ubuntu", "workPath": "project",
      "dataPath": "./", "jobPath": "", "cmd": ")",
                             command, "\", ", fields, "}"));
    return submitExample("job.json", {"--on-host"});
  }

  /// What kLookAround has printed in a pod of job 1, which every type of job must pass.
  std::string seenBy(const std::string& role, const Words& suffixes) const {
    std::string seen;
    until(role + "'s report", [&] {
      seen = "\n" + rota({"logs", "1", "--pod", role + "-0"}).out;
      return seen.ends_with("\nseen\n");
    });
    expectVariables(seen, suffixes + Words{"ROLE_NAME=" + role});
    expectFilesOf(role);
    return seen;
  }

  void expectVariables(const std::string& seen, const Words& suffixes) const {
    for (const std::string& suffix :
         suffixes + Words{"JOB_ID=1", "VC_NAME=platform", "UID=" + uid, "GID=" + gid,
                          "USER_NAME=" + user, "USER_EMAIL=" + user + "@example.com"}) {
      EXPECT_TRUE(mentions(seen, {"DLTS_" + suffix + "\n", "DLWS_" + suffix + "\n"}));
    }
    EXPECT_TRUE(mentions(seen, {"DLTS_PREEMPTIBLE=false\n", "DLTS_LAUNCH_CMD=", "OF_QUEUE=a b\n",
                                "POD_IP=localhost\n", "FAMILY_TOKEN="}));
    for (const char* secret : {"JOB_TOKEN", "PRIVATE_KEY", "PRIVATE KEY"}) {
      EXPECT_FALSE(mentions(seen, {secret}));
    }
  }

  void expectFilesOf(const std::string& role) const {
    const Path own = root / "nfs-work" / user;
    EXPECT_EQ(local::readFile(own / role), "/home/" + user + "\n");
    EXPECT_EQ(local::readFile(own / "project" / role), "/work\n");
    EXPECT_EQ(local::readFile(root / "nfs-storage" / role), "/data\n");
    const Path day = fs::directory_iterator(own / "jobs")->path();
    EXPECT_EQ(local::readFile(day / "1" / role), "/job\n");
  }

  std::string user;
  std::string uid;
  std::string gid;
};

TEST_F(Dlts, ARegularJobHasItsVariablesAndMounts) {
  const std::string job = submitDlts(R"("jobtrainingtype": "RegularJob", "resourcegpu": 2)",
                                     "ssh master true && " + kLookAround);
  await(job, "finished");
  const std::string seen = seenBy("master", {"NUM_PS=0", "NUM_WORKER=1", "NUM_GPU_PER_WORKER=2"});
  EXPECT_TRUE(
      mentions(seen, {"\nmaster slots=2\n", "\nCUDA_VISIBLE_DEVICES=0,1\n", "\nPOD_NAME=1\n"}));
  for (const char* name : {"HOST_NETWORK", "DLWS_WORKER_NUM", "NCCL_IB_DISABLE"}) {
    EXPECT_FALSE(mentions(seen, {name}));
  }
}

TEST_F(Dlts, APsAndItsWorkerReachEachOther) {
  const std::string job = submitDlts(R"("jobtrainingtype": "PSDistJob", "hostNetwork": true,
                                        "numps": 1, "numpsworker": 1, "resourcegpu": 4)",
                                     kUntilReleased);
  until("both endpoints", [&] {
    return show(job)["endpoints"].each("kind state") == Words{"ssh running", "ssh running"};
  });
  for (const std::string from : {"ps", "worker"}) {
    for (const std::string to : {"ps", "worker"}) {
      const std::string seen =
          "\n" + ok({"ssh", job, "--pod", from + "-0", "--",
                     concat("ssh ", to, "-0 '", from == to ? kLookAround : "env", "'")});
      expectVariables(seen, {"ROLE_NAME=" + to, "ROLE_IDX=0", "NUM_PS=1", "NUM_WORKER=1",
                             "NUM_GPU_PER_WORKER=4", "HOST_NETWORK=enable"});
      EXPECT_TRUE(mentions(
          seen, {"\nDLWS_WORKER_NUM=1\n", "\nNCCL_IB_DISABLE=1\n", "\nPOD_NAME=1-" + to + "0\n",
                 to == "ps" ? "\nCUDA_VISIBLE_DEVICES=\n" : "\nCUDA_VISIBLE_DEVICES=0,1,2,3\n",
                 "\nDLTS_SD_worker0_SSH_PORT=" + show(job).fields("endpoints.1.port") + "\n"}));
      EXPECT_EQ(seen.ends_with("\nworker-0 slots=4\nseen\n"), from == to) << seen;
    }
    expectFilesOf(from);
  }
  release();
  await(job, "finished");
}

TEST_F(Dlts, AnInferenceJobScalesAndRunsAsItsOwner) {
  const std::string job =
      submitDlts(R"("jobtrainingtype": "InferenceJob", "resourcegpu": 1)",
                 "echo as $(id -un); " + kLookAround + "; echo $$ >pid.$POD_NAME; exec sleep 600");
  EXPECT_TRUE(mentions(seenBy("master", {"NUM_PS=0", "NUM_WORKER=1", "NUM_GPU_PER_WORKER=1"}),
                       {"\nas " + user + "\n", "\nCUDA_VISIBLE_DEVICES=\n"}));
  const std::string seen = seenBy("worker", {"NUM_GPU_PER_WORKER=1"});
  EXPECT_TRUE(mentions(seen, {"\nas " + user + "\n", "\nCUDA_VISIBLE_DEVICES=0\n"}));
  for (const char* name : {"DLTS_ROLE_IDX=", "DLTS_NUM_PS=", "DLTS_NUM_WORKER="}) {
    EXPECT_FALSE(mentions(seen, {name}));
  }
  const ProcessId master = processIn("pid.1");
  const ProcessId first = processIn("pid.1-deployment-0");

  ok({"scale", job, "worker=2"});
  const ProcessId second = processIn("pid.1-deployment-1");
  EXPECT_TRUE(mentions(ok({"logs", job, "--pod", "worker-1"}),
                       {"as " + user + "\n", "\nCUDA_VISIBLE_DEVICES=1\n"}));
  ok({"scale", job, "worker=1"});
  awaitEnd(second);
  await(job, "running");
  EXPECT_TRUE(isAlive(master) && isAlive(first));
}

using DltsExample = ExampleTest;

TEST_F(DltsExample, WithoutVolumesItsFoldersLieInTheJobsDirectory) {
  NEED_PROGRAM("/usr/bin/bwrap");
  startController();
  copyExample("dlts");
  EXPECT_EQ(outputOf(submitExample("job.yaml")), "worker 0 of 2\nworker 1 of 2\n");
  const std::string user = getpwuid(geteuid())->pw_name;
  const Path jobs = work / ("dlts-" + user) / "work" / user / "jobs";
  EXPECT_TRUE(fs::exists(fs::directory_iterator(jobs)->path() / "1/greetings"));
}

TEST_F(DltsExample, TwoAccountsShareADirectory) {
  NEED_PROGRAM("/usr/bin/bwrap");
  if (geteuid() != 0) {
    GTEST_SKIP() << "acting as another user needs root";
  }
  sharePrograms();
  startController();
  for (const std::string user : {"root", "nobody"}) {
    account = user == "root" ? "" : user;
    ok({"run", "--framework", "dlts", "--", "touch", "/job/a", "/work/a", "/data/a"});
    EXPECT_TRUE(fs::exists(work / ("dlts-" + user) / "storage/a"));
  }
}

}  // namespace
}  // namespace rota::e2e
