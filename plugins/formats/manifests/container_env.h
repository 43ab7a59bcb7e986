#pragma once

#include "plugins/formats/manifests/translation.h"

namespace rota::manifests {

/// A container's `envFrom` and `env` as a job file's `env`, with $(NAME) expanded, and with values
/// from the file's ConfigMaps and Secrets.
ItemPtr environmentOf(const SourceField& container, Translation& to);

}  // namespace rota::manifests
