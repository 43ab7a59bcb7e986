#include "plugins/local/hostfiles.h"

#include <unistd.h>

#include "core/wording.h"

namespace rota::local {

Path Hostfiles::provide(const Launch& launch) {
  const std::string_view text = launch.hostfile ? *launch.hostfile : std::string_view();
  if (launch.hostfile != lastText_) {
    lastHash_ = std::hash<std::string_view>()(text);
  }
  lastText_ = launch.hostfile;
  // The boot is in the name because a power cut can leave an unsynced file empty.
  const std::size_t name = lastHash_ ^ std::hash<std::string>()(launch.booking.boot);
  Path path = layout_.job(launch.key.job) / concat("hosts-", name);
  if (!std::filesystem::exists(path) && !publishFile(path, text, geteuid())) {
    throwErrno("write", path);
  }
  return path;
}

}  // namespace rota::local
