#include "test/unit/formats/reading.h"

namespace rota::reading {
namespace {

// `fields` begin at line 3.
std::string dltsJob(const std::string& type, const std::string& fields) {
  return concat(R"({"userName": "ada@example.com", "vcName": "vc", "jobName": "n", "image": "i",)",
                "\n", R"("jobType": "training", "cmd": "a; b", "jobtrainingtype": ")", type,
                "\",\n", fields, "}");
}

TEST(DltsJob, RegularAndDataJobsAreOneMaster) {
  const ReadJob job = jobOf(dltsJob("RegularJob", R"(
    "resourcegpu": "2", "memorylimit": "500M", "cpulimit": 0.5, "preemptionAllowed": "True",
    "workPath": "./", "enableworkpath": true, "dataPath": "sets", "jobPath": "", "env": [],
    "envs": [{"name": "A", "value": 1}], "jobPriority": 150, "_allow_partial_node": true,
    "hostNetwork": false, "isPrivileged": false, "ssh_public_keys": ["ssh-ed25519 AAAAC3 a, b\n"])"));
  const JobSpec& spec = job.spec;
  EXPECT_EQ(job.warnings, Texts());
  EXPECT_EQ(spec.roles.at(0).name, "master");
  EXPECT_EQ(spec.roles[0].resources, (Resources{500, 500'000'000, 2000}));
  EXPECT_EQ(spec.roles[0].command, (Texts{"/bin/bash", "-c", "a; b"}));
  EXPECT_EQ(concat(spec.framework, " ", spec.name, " ", spec.queue, " ", spec.priority),
            "dlts n vc 150");
  EXPECT_TRUE(spec.preemptible);
  EXPECT_EQ(*spec.dlts, (DltsOptions{"ada@example.com", "", "./", "sets"}));
  EXPECT_EQ(spec.env, (std::vector<Variable>{{"A", "1"}}));
  EXPECT_EQ(spec.sshKeys, Texts{"ssh-ed25519 AAAAC3 a, b"});
  EXPECT_TRUE(job.user->is("ada"));
  EXPECT_FALSE(job.user->is("ad") || job.user->is("root"));
  EXPECT_EQ(rolesIn(specOf(dltsJob("RegularJob", R"("resourcegpu": 0)"))), "1 master (cpu 1)");
}

TEST(DltsJob, DistributedRunsItsCommandOnThePs) {
  const JobSpec spec = specOf(dltsJob("PSDistJob", R"("numpsworker": 3, "resourcegpu": 4)"));
  EXPECT_EQ(rolesIn(spec), "1 ps (cpu 1); 3 worker daemon (cpu 1, gpu 4)");
  EXPECT_EQ(spec.roles[1].command, (Texts{"sleep", "infinity"}));
}

TEST(DltsJob, InferenceIsAServiceWithAWorkerForEachGpu) {
  const JobSpec spec = specOf(dltsJob("InferenceJob", R"("resourcegpu": 3)"));
  EXPECT_EQ(spec.kind, JobKind::service);
  EXPECT_EQ(rolesIn(spec), "1 master (cpu 1); 3 worker (cpu 1, gpu 1)");
  EXPECT_EQ(spec.roles[1].command, spec.roles[0].command);
}

TEST(DltsJob, ItsBlobKeysBecomeSecretsAndBadMountsAreNamed) {
  const ReadJob job = jobOf(dltsJob("RegularJob", R"("mountpoints": [
    {"name": "a", "mountPath": "/a", "hostPath": "/h", "subPath": "s"},
    {"mountPath": "/b", "mountType": "nfs", "server": "s", "path": "/e"},
    {"name": "a", "mountPath": "/again", "hostPath": "/h"},
    {"mountPath": "/incomplete"}],
    "plugins": {"imagePull": [{"password": "hush"}], "blobfuse": [
    {"accountName": "acc", "accountKey": "hush", "containerName": "c", "mountPath": "/c"},
    {"accountKey": "hush"}]},
    "userId": "7", "gpuType": "P40", "colour": 1)"));
  EXPECT_EQ(mountsIn(job.spec),
            (std::vector<Mount>{{.path = "/a", .hostPath = "/h", .subPath = "s"},
                                {.path = "/b", .nfs = "s:/e"},
                                {.path = "/c", .store = "blobfuse-0:c"}}));
  EXPECT_EQ(job.spec.secrets,
            (std::vector<StoreSecret>{
                {"blobfuse-0", {{"account", "acc"}, {"key", "hush"}, {"type", "azureblob"}}}}));
  EXPECT_EQ(placesIn(job),
            (Texts{"f:6: mountpoints.2", "f:7: mountpoints.3", "f:8: plugins.imagePull",
                   "f:10: plugins.blobfuse.1", "f:11: colour", "f:11: gpuType", "f:11: userId"}));
  EXPECT_EQ(joined(job.warnings).find("hush"), std::string::npos);
}

TEST(DltsJob, RefusesWhatDltsRefuses) {
  EXPECT_EQ(errorOf(dltsJob("PSDistJob", R"("numpsworker": 0)")),
            "f:3: numpsworker: must be at least 1");
  for (const std::string path : {"/etc", "a/../.."}) {
    EXPECT_TRUE(begins(errorOf(dltsJob("RegularJob", R"("workPath": ")" + path + "\"")),
                       "f:3: workPath: "));
  }
  EXPECT_EQ(errorOf(R"({"vcName": "vc", "jobName": "", "cmd": "a"})"), "f:1: jobName: is empty");
  EXPECT_TRUE(begins(errorOf(dltsJob("Other", R"("a": 1)")), "f:2: jobtrainingtype: "));
}

}  // namespace
}  // namespace rota::reading
