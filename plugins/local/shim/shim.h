#pragma once

#include "plugins/local/common/layout.h"

namespace rota::local {

/// The life of one shim: claims the attempt of a packed ShimRequest, runs it, and records its exit.
/// Then it does the same for each request on `line`. Returns the shim's exit code, which is 0 also
/// if another had the claim.
int runShim(const Layout& layout, std::string request, Fd line) noexcept;

}  // namespace rota::local
