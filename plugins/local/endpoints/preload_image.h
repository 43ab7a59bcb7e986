#pragma once

#include "plugins/local/common/posix.h"

namespace rota::local {

/// A file in memory that holds the library of preload/. Throws on failure.
Fd openPreloadImage();

}  // namespace rota::local
