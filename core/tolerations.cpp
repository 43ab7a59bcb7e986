#include "core/tolerations.h"

#include <algorithm>
#include <array>

#include "core/resources.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {

bool tolerates(const std::vector<Taint>& tolerations, const Taint& taint) {
  const auto covers = [](const std::string& tolerated, const std::string& actual) {
    return tolerated.empty() || tolerated == actual;
  };
  return std::ranges::any_of(tolerations, [&](const Taint& toleration) {
    return covers(toleration.key, taint.key) && covers(toleration.value, taint.value) &&
           covers(toleration.effect, taint.effect);
  });
}

bool needsLeave(const Taint& toleration, const JobSpec& spec, const KubernetesRules& rules) {
  // Manifests have these out of habit, and Kubernetes itself gives the last two to every pod.
  static constexpr std::array<std::string_view, 3> kUsual{
      "nvidia.com/gpu", "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"};
  return std::ranges::count(kUsual, toleration.key) == 0 &&
         customCount(gangResources(spec), toleration.key) == 0 &&
         !tolerates(rules.tolerations, toleration);
}

std::string reachOf(const Taint& toleration) {
  return concat(toleration.key.empty() ? "*" : toleration.key, toleration.value.empty() ? "" : "=",
                toleration.value);
}

}  // namespace rota
