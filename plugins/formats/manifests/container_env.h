#pragma once

#include "plugins/formats/manifests/translation.h"

namespace rota::manifests {

struct ContainerEnvironment {
  ItemPtr variables{};  ///< A job file's `env`.

  // On Kubernetes, the entries that only the cluster can give a value.
  std::vector<ItemPtr> leftInEnv{};
  std::vector<ItemPtr> leftInEnvFrom{};
};

/// From a container's `envFrom` and `env`, with $(NAME) expanded, and with values from the file's
/// ConfigMaps and Secrets.
ContainerEnvironment environmentOf(const SourceField& container, Translation& to);

}  // namespace rota::manifests
