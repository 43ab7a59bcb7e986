// What a spec and a queue may say of Kubernetes, and the names that follow.

#include <gtest/gtest.h>

#include <set>

#include "core/leave.h"
#include "core/pod_names.h"
#include "test/unit/core/specs.h"

namespace rota {
namespace {

JobSpec specInImage(std::uint32_t replicas = 1, Resources need = {.cpu = kWhole}) {
  JobSpec spec = specWith(replicas, std::move(need));
  spec.roles[0].image = "debian:12";
  return spec;
}

std::string refusedField(JobSpec spec) {
  const auto problem = resolve(spec);
  const std::string text = problem ? textOf(*problem) : "";
  return text.substr(0, text.find(':'));
}

TEST(KubernetesSpec, RefusesWhatAClusterCannotRun) {
  EXPECT_EQ(refusedField(specInImage(1, {.gpu = 2 * kWhole})), "");
  EXPECT_EQ(refusedField(specInImage(1, {.gpu = kWhole / 2})), "roles.worker.resources.gpu");

  JobSpec mixed = specInImage();
  mixed.roles.push_back(roleOf("ps", 1, {.cpu = kWhole}));
  EXPECT_EQ(refusedField(mixed), "roles.ps.image");

  JobSpec alike = specInImage();
  alike.roles.push_back(alike.roles[0]);
  alike.roles[0].name = "a_b";
  alike.roles[1].name = "a-b";
  EXPECT_EQ(refusedField(alike), "roles.a-b");

  JobSpec gang = specInImage(2);
  gang.kubernetes.edit().minMember = 3;
  EXPECT_EQ(refusedField(gang), "kubernetes.minMember");
}

TEST(KubernetesSpec, NeedsLeaveUnlessAnAdminSubmitsIt) {
  JobSpec spec = specInImage();
  spec.kubernetes.edit().hostNetwork = true;
  Queue queue;
  ASSERT_TRUE(refuseWithoutLeave(spec, queue, false));
  EXPECT_FALSE(refuseWithoutLeave(spec, queue, true));
  queue.rules.kubernetes.allow = {"hostNetwork"};
  EXPECT_FALSE(refuseWithoutLeave(spec, queue, false));

  queue.rules.storage.allowMounts.hostPaths = {"/data"};
  const auto mayMount = [&](const std::string& path) {
    spec.kubernetes.edit().leave = {"hostPath:" + path};
    return !refuseWithoutLeave(spec, queue, false);
  };
  EXPECT_TRUE(mayMount("/data/set"));
  EXPECT_FALSE(mayMount("/database"));
  EXPECT_FALSE(mayMount("/data/.."));
}

TEST(PodNames, DifferWithEachPartOfTheKeyAndWithTheController) {
  const AttemptKey key{.epoch = 1, .job = 1, .task = 1, .role = "_Ps", .index = 1, .attempt = 1};
  std::vector<AttemptKey> keys(7, key);
  ++keys[1].epoch;
  ++keys[2].job;
  ++keys[3].task;
  keys[4].role = "ps";
  ++keys[5].index;
  ++keys[6].attempt;
  std::set names{podNameOf("fedcba9876543210", key)};
  for (const AttemptKey& each : keys) {
    names.insert(podNameOf("0123456789abcdef", each));
  }
  EXPECT_EQ(names.size(), keys.size() + 1);
  for (const std::string& name : names) {
    EXPECT_EQ(name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-"), std::string::npos);
  }
  EXPECT_EQ(podNameOf("0123456789abcdef", keys[4]), "rota-01234567-1-t1-a1-ps-1");
}

}  // namespace
}  // namespace rota
