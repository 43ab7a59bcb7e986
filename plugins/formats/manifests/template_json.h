#pragma once

#include "plugins/formats/document.h"

namespace rota::manifests {

/// A pod template as JSON, with the types that Kubernetes gives its unquoted values.
std::string templateJson(const Item& podTemplate);

}  // namespace rota::manifests
