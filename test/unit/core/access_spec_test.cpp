// What a spec may say of endpoints, keys, mounts and secrets.

#include <gtest/gtest.h>

#include "core/config.h"
#include "core/mounts.h"
#include "core/needs.h"
#include "core/references.h"
#include "test/unit/core/specs.h"

namespace rota {
namespace {

std::string problemOf(JobSpec spec) {
  spec.roles = specWith().roles;
  const auto problem = resolve(spec);
  return problem ? textOf(*problem) : "";
}

TEST(EndpointSpec, BooksAPortWhereRotaChoosesIt) {
  JobSpec spec{.roles = {roleOf("ps", 1, {}), roleOf("worker", 2, {})},
               .endpoints = {{EndpointKind::ssh},
                             {.name = "stats", .role = "worker"},
                             {.name = "api", .port = 8000},
                             {EndpointKind::ssh}}};
  ASSERT_FALSE(resolve(spec));
  EXPECT_EQ(spec.roles[0].ports, std::vector<std::string>{"ssh"});
  EXPECT_EQ(spec.roles[1].ports, (std::vector<std::string>{"ssh", "stats"}));
  EXPECT_EQ(spec.endpoints.size(), 3);
  EXPECT_EQ(spec.endpoints[0].role, "ps");

  JobSpec again = spec;
  ASSERT_FALSE(resolve(again));
  EXPECT_EQ(again, spec);
}

TEST(EndpointSpec, MayNotCollide) {
  EXPECT_EQ(problemOf({.endpoints = {{.name = "a", .port = 80}, {.name = "b", .port = 80}}}),
            "endpoints: names port 80 twice");
  EXPECT_EQ(problemOf({.endpoints = {{.name = "a-b"}, {.name = "A_B"}}}),
            "roles.worker.ports: two ports would both be ROTA_PORT_A_B");
  EXPECT_EQ(problemOf({.endpoints = {{.name = "worker-0-ssh"}}}),
            R"(endpoints.0.name: cannot end in "ssh", which is a kind of endpoint)");
}

TEST(EndpointSpec, IsLimitedOverAllPods) {
  JobSpec spec = specWith(5001);
  spec.kind = JobKind::service;
  spec.endpoints = {{EndpointKind::ssh}, {.name = "api"}};
  EXPECT_EQ(textOf(resolve(spec).value()),
            "endpoints: the job's pods would have 10002 endpoints, and the limit is 10000");
  EXPECT_NE(problemOf({.kind = JobKind::service, .endpoints = {{.name = "b-0-c"}}}), "");
}

TEST(SshKey, IsOneLineWithoutOptions) {
  JobSpec spec = specWith();
  spec.sshKeys = {" ssh-ed25519 AAAAC3Nz a \"comment\"\r\n$(of two lines)\n"};
  ASSERT_FALSE(resolve(spec));
  EXPECT_EQ(spec.sshKeys[0], "ssh-ed25519 AAAAC3Nz a \"comment\"  $(of two lines)");
  EXPECT_NE(problemOf({.sshKeys = {"command=\"x\" ssh-ed25519 AAAAC3Nz"}}), "");
  EXPECT_EQ(problemOf({.sshKeys = {"-----BEGIN OPENSSH PRIVATE KEY-----\nb3Bl"}}),
            "sshKeys.0: is a private key; give the public one, from the .pub file");
}

TEST(MountSpec, HasOneSourceAndPlainPaths) {
  JobSpec spec = specWith();
  spec.mounts = {{.path = "/a//b/./", .nfs = "files:/x/", .subPath = "./c/"}};
  ASSERT_FALSE(resolve(spec));
  EXPECT_EQ(spec.mounts[0], (Mount{.path = "/a/b", .nfs = "files:/x", .subPath = "c"}));
  EXPECT_EQ(problemOf({.mounts = {{.path = "/a"}}}),
            "mounts.0: needs exactly one of hostPath, nfs, store, claim and volume");
  EXPECT_EQ(problemOf({.mounts = {{.path = "/a", .hostPath = "/b", .subPath = "c/../.."}}}),
            R"(mounts.0.subPath: may not hold "..")");
  EXPECT_EQ(problemOf({.mounts = {{.path = "/a", .store = "shared.lake:x"}}}),
            "mounts.0.store: must be SECRET:BUCKET or SECRET:BUCKET/PREFIX");
  EXPECT_EQ(problemOf({.mounts = {{.path = "/a", .nfs = "-o:/x"}}}),
            "mounts.0.nfs: must be SERVER:/EXPORT");
}

TEST(Mounts, OfTheJobWinOverTheQueuesAndThoseOverTheClusters) {
  Config config{.queues = {{"q", {.storage = {{{.path = "/b", .hostPath = "/queue"}}}}}},
                .storage = {{{.path = "/b", .hostPath = "/cluster"},
                             {.path = "/c", .volume = "lake"},
                             {.path = "/d", .hostPath = "/cluster"},
                             {.path = "/ib", .hostPath = "/dev/ib", .multiPod = true}},
                            {{.name = "lake", .store = "s3:all", .readOnly = true}}}};
  ASSERT_FALSE(resolve(config));
  const Storage& storage = config.queues[0].rules.storage;
  JobSpec spec = specWith();
  spec.mounts = {{.path = "/d", .hostPath = "/job"},
                 {.path = "/a", .volume = "none", .optional = true}};
  EXPECT_EQ(mountsOf(spec, storage, "worker").mounts,
            (std::vector<PodMount>{{.path = "/b", .hostPath = "/queue"},
                                   {.path = "/c", .store = "shared.s3:all", .readOnly = true},
                                   {.path = "/d", .hostPath = "/job"}}));
  EXPECT_EQ(needsOf(spec, storage), (Needs{"/queue", "mounts", "stores"}));
  spec.roles[0].replicas = 2;
  EXPECT_EQ(needsOf(spec, storage), (Needs{"/dev/ib", "/queue", "mounts", "stores"}));
}

TEST(SecretSpec, NeverShowsWhatMayBeACredential) {
  EXPECT_EQ(problemOf({.secrets = {{"lake", {{"wJalr/K7MDENG+", ""}}}}}),
            "secrets.lake: a setting's name is ASCII letters, digits, - and _");
}

TEST(SecretSpec, IsLimitedInSize) {
  StoreSecret secret{"lake", {{"type", "s3"}}};
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    secret.settings.push_back({name, std::string(16'000, 'x')});
  }
  EXPECT_EQ(problemOf({.secrets = {secret}}), "secrets.lake: is larger than 64Ki");
}

TEST(References, ExpandAsInKubernetes) {
  const std::map<std::string, std::string> known{{"A", "1"}, {"B", "$(A)"}};
  EXPECT_EQ(expandReferences("$(A)-$(B)-$(C)-$$(A)-$$$(A)-$A-$(A", known),
            "1-$(A)-$(C)-$(A)-$1-$A-$(A");
}

}  // namespace
}  // namespace rota
