#pragma once

#include <nss.h>

namespace rota::kube {

/// The image's nsswitch.conf may name modules that belong to another libc than the tools'.
inline void useBuiltInNameServices() {
  for (const char* database : {"passwd", "group", "initgroups", "shadow", "services"}) {
    __nss_configure_lookup(database, "files");
  }
  __nss_configure_lookup("hosts", "files dns");
}

}  // namespace rota::kube
