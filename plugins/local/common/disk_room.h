#pragma once

#include <sys/statvfs.h>

#include "plugins/local/common/posix.h"

namespace rota::local {

/// Whether a pod's output may grow by this much, and still leave room for the controller's log.
inline bool hasRoomForOutput(const Fd& file, std::size_t bytes) {
  constexpr std::uint64_t kReserve = std::uint64_t{64} << 20;
  struct statvfs disk{};
  // A file system without a size gives zeros.
  return fstatvfs(file.get(), &disk) != 0 || disk.f_blocks == 0 ||
         disk.f_bavail * disk.f_frsize >= kReserve + bytes;
}

}  // namespace rota::local
