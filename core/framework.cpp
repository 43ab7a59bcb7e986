#include "core/framework.h"

#include <algorithm>

#include "core/checking.h"
#include "core/invariant.h"
#include "core/wording.h"

namespace rota {

std::uint16_t PlacedPod::port(std::string_view portName) const {
  const auto found = std::ranges::find(booking.ports, portName, &BookedPort::name);
  invariant(found != booking.ports.end(), "the pod has booked no such port");
  return found->number;
}

const Framework* findFramework(const Frameworks& frameworks, std::string_view name) {
  const auto found = std::ranges::find(frameworks, name, &Framework::name);
  return found == frameworks.end() ? nullptr : &*found;
}

std::optional<SpecProblem> resolve(JobSpec& spec, const Frameworks& frameworks) {
  if (spec.framework.empty() || spec.roles.empty()) {
    return resolve(spec);
  }
  const Framework* framework = findFramework(frameworks, spec.framework);
  if (framework == nullptr) {
    std::set<std::string_view> names;
    for (const Framework& known : frameworks) {
      names.insert(known.name);
    }
    return SpecProblem{{"framework"}, "must be one of " + joined(names)};
  }
  const auto problem = checking::firstProblem([&] { framework->shape(spec); });
  return problem ? problem : resolve(spec);
}

}  // namespace rota
