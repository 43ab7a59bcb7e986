#pragma once

#include "core/schema/launch.h"

namespace rota {

/// Takes well under a millisecond. Throws std::runtime_error if OpenSSL fails.
JobKeys drawJobKeys();

}  // namespace rota
