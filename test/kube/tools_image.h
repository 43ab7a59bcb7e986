#pragma once

#include "test/kube/harness/lab.h"
#include "test/paths.h"

namespace rota::e2e {

/// Puts this build's tools image on the nodes, and returns its reference.
inline std::string toolsImageIn(const Lab& lab) {
  const Path recipes = sourceDir() + "/deploy/images";
  const Path bin = binDir();
  return lab.image("rota-tools",
                   {recipes / "tools", recipes / "write-image", bin / "rota-pod", bin / "rota-sudo",
                    bin / "librota_ssh_accounts.so"},
                   [&](const std::string& reference, const Path& archive) {
                     return Words{recipes / "tools", bin, reference, archive};
                   });
}

}  // namespace rota::e2e
