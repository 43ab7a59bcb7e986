#pragma once

// Reading what the API server says.

#include "plugins/kubernetes/client/api.h"

namespace rota::kube {

/// Empty unless there is text at that path.
std::string textIn(const Json& object, std::initializer_list<const char*> path);

/// With the reason and the message of a failure.
Response responseOf(long code, std::string body);

}  // namespace rota::kube
