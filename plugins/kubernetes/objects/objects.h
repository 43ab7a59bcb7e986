#pragma once

// From a Launch to the objects that run it. Pure.

#include <nlohmann/json_fwd.hpp>
#include <stdexcept>

#include "core/schema/launch.h"

namespace rota::kube {

using Json = nlohmann::json;

struct Object {
  enum class Life : std::uint8_t { job, gang, pod };

  Life life;
  std::string collection;  // Such as "/api/v1/namespaces/SPACE/secrets".
  std::string name;
  std::string body;  // JSON. The same for each pod that shares the object, but for a changed group.
};

struct Objects {
  std::vector<Object> before;  // They exist before the pod does.
  Object pod;
};

/// The owner, in a pod.
struct Identity {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
};

/// The job or the config is to blame: the attempt ends as startFailed. It holds no secret.
class CannotRun : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// `onMachine` is the owner's account on the controller's machine, if there is one.
Objects objectsOf(const Launch& launch, const std::string& space,
                  std::optional<Identity> onMachine);

/// A LeaveFinder.
std::vector<std::string> leaveNeededBy(const JobSpec& spec);

}  // namespace rota::kube
