#include "tools/rota/pod_selection.h"

#include <algorithm>

#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/text.h"
#include "tools/common/program.h"

namespace rota {
namespace {

// A service may have had such a pod, or may get one.
bool couldBePodOf(const Role& role, const std::string& pod) {
  const std::string prefix = role.name + "-";
  return pod.empty() || pod == role.name ||
         (pod.starts_with(prefix) && pod.size() > prefix.size() &&
          pod.find_first_not_of("0123456789", prefix.size()) == std::string::npos);
}

}  // namespace

bool selectsPod(const std::string& pod, const std::string& role, std::uint32_t index) {
  return pod.empty() || pod == role || pod == podName(role, index);
}

std::string decidingPod(const JobSpec& spec) {
  const Role& lead = leadRole(spec);
  const bool worksAlone =
      lead.replicas == 1 && std::ranges::count(spec.roles, false, &Role::daemon) == 1;
  const bool decides = !isService(spec) && (spec.success == SuccessRule::lead || worksAlone);
  return decides && podCount(spec) > 1 ? podName(lead.name, 0) : "";
}

std::uint32_t countSelectedPods(JobId job, const JobSpec& spec, const std::string& pod) {
  std::uint32_t count = 0;
  bool mayHaveOne = false;
  std::vector<std::string> pods;
  for (const Role& role : spec.roles) {
    mayHaveOne |= isService(spec) && couldBePodOf(role, pod);
    for (std::uint32_t index = 0; index < role.replicas; ++index) {
      count += selectsPod(pod, role.name, index) ? 1 : 0;
    }
    pods.push_back(role.replicas == 0 ? "the role " + role.name : podName(role.name, 0));
    if (role.replicas > 1) {
      pods.back() += " to " + podName(role.name, role.replicas - 1);
    }
  }
  if (count == 0 && !mayHaveOne) {
    throw ProgramError(kExitFailed, concat("job ", job, " has no pod ", inQuotes(pod)),
                       "It has " + joined(pods, ", ") + ".");
  }
  return count;
}

}  // namespace rota
