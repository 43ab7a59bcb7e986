// The fields of frameworks, endpoints and data, as people write them.

#include "plugins/formats/config_file.h"
#include "test/unit/formats/reading.h"

namespace rota::reading {
namespace {

JobSpec withCommand(const std::string& fields) { return specOf("command: c\n" + fields); }

TEST(JobFileForms, Endpoints) {
  EXPECT_EQ(withCommand("endpoints: [ssh, TensorBoard, {name: api, port: 8000}, web, 'db:5', 99]")
                .endpoints,
            (std::vector<EndpointSpec>{{EndpointKind::port, "api", 8000, "worker"},
                                       {EndpointKind::port, "db", 5, "worker"},
                                       {EndpointKind::port, "port-99", 99, "worker"},
                                       {EndpointKind::ssh, "ssh"},
                                       {EndpointKind::tensorboard, "tensorboard", {}, "worker"},
                                       {EndpointKind::port, "web", {}, "worker"}}));
  EXPECT_EQ(withCommand("endpoints: ssh, jupyter"), withCommand("endpoints: [jupyter, ssh]"));
  EXPECT_EQ(withCommand("sshKeys: |\n  ssh-rsa AAAA a, b\n  ssh-rsa AAAAB").sshKeys,
            (Texts{"ssh-rsa AAAA a, b", "ssh-rsa AAAAB"}));
}

TEST(JobFileForms, Mounts) {
  EXPECT_EQ(mountsIn(withCommand(R"x(mounts: [/a, "/h, $(i):/b:ro", sets/x/y:/c, "s:/e:/d:rw",
                                              "blob:bucket/p:/e", {path: /f, volume: v}])x")),
            (std::vector<Mount>{{.path = "/a", .hostPath = "/a"},
                                {.path = "/b", .hostPath = "/h, $(i)", .readOnly = true},
                                {.path = "/c", .volume = "sets", .subPath = "x/y"},
                                {.path = "/d", .nfs = "s:/e"},
                                {.path = "/e", .store = "blob:bucket/p"},
                                {.path = "/f", .volume = "v"}}));
}

TEST(JobFileForms, ACopyIsADataJob) {
  const JobSpec spec = specOf("copy: {from: 'blob:a', to: b}\nsecrets: {blob: {type: s3}}");
  EXPECT_EQ(spec.stageIn, (std::vector<Copy>{{"blob:a", "b"}}));
  EXPECT_EQ(spec.secrets, (std::vector<StoreSecret>{{"blob", {{"type", "s3"}}}}));
  EXPECT_EQ(withCommand("stageOut: b=blob:a").stageOut, (std::vector<Copy>{{"b", "blob:a"}}));
}

TEST(JobFileForms, FrameworksAndArrays) {
  EXPECT_EQ(rolesIn(withCommand("framework: OpenMPI\nreplicas: 2\nmpi: {slots: 2}")),
            "1 launcher (nothing); 2 worker daemon (cpu 1)");
  EXPECT_EQ(withCommand("framework: pytorch\npytorch: {elastic: true}").pytorch->elastic,
            ElasticOptions());
  EXPECT_EQ(withCommand("framework: pytorch\npytorch: {elastic: {conf: {a: 1, b: 2}}}")
                .pytorch->elastic->conf,
            "a=1,b=2");
  EXPECT_EQ(withCommand("array: {tasks: 0-9%2, maxFailed: 0, sharedRetries: true}").array,
            (ArraySpec{{{0, 9}}, 2, 0, true}));
  EXPECT_EQ(specOf("{image: i, kind: service, replicas: 0}").roles[0].image, "i");
}

TEST(JobFileForms, ARefusalNamesTheCause) {
  for (const auto& [line, expected] : std::vector<std::pair<std::string, std::string>>{
           {"endpoints: [tensorbord]",
            R"(endpoints: "tensorbord" is no kind of endpoint; did you)"},
           {"endpoints: [{name: a, port: 70000}]", R"(endpoints.port: "70000" is too large)"},
           {"mounts: [data]", R"(mounts: "data" is not SOURCE:/PATH)"},
           {"mounts: ['./a:/b']", R"(mounts: "./a" must be a path that begins with /)"},
           {"mounts: [{mountPath: /a}]",
            R"(mounts.mountPath: unknown field; did you mean "path"?)"},
           {"copy: 'a:b=c'", "copy: is a job of its own, and cannot go with a command"},
           {"stageIn: a", R"(stageIn: "a" is not FROM=TO)"},
           {"secrets: {blob: hush}",
            R"(secrets.blob: expected a mapping (NAME: VALUE), found "...")"},
           {"mpi: {slots: 1}", "mpi: needs the framework openmpi or"},
           {"framework: torch", "framework: must be one of"}}) {
    EXPECT_TRUE(begins(errorOf("command: c\n" + line), "f:2: " + expected));
  }
}

TEST(ConfigFileForms, StorageStandsAtTheTopAndInAQueue) {
  const Config config = readConfig("f", R"(
volumes: {a: /a, b: "s:/e"}
mounts: [{path: /dev/infiniband, hostPath: /dev/infiniband, multiPod: true}]
queues:
  q:
    volumes: {c: {store: "blob:c", readOnly: true}}
    mounts: a:/data:ro
    allowMounts: {hostPaths: /scratch, stores: true}
)");
  EXPECT_EQ(config.queues.at(0).rules.storage,
            (Storage{{{.path = "/dev/infiniband", .hostPath = "/dev/infiniband", .multiPod = true},
                      {.path = "/data", .volume = "a", .readOnly = true}},
                     {{.name = "a", .hostPath = "/a"},
                      {.name = "b", .nfs = "s:/e"},
                      {.name = "c", .store = "blob:c", .readOnly = true}},
                     {{"/scratch"}, {}, true}}));
  EXPECT_THROW(readConfig("f", "storage: {volumes: {a: /a}}"), FileError);
}

}  // namespace
}  // namespace rota::reading
