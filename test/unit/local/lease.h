#pragma once

#include <fcntl.h>

#include <csignal>

#include "plugins/local/common/posix.h"

namespace rota::local {

/// A program whose exec hangs, as on a dead file server, for as long as this object holds a write
/// lease on it. The kernel gives up after fs.lease-break-time, 45 s by default.
class HangingProgram {
 public:
  explicit HangingProgram(const Path& path) : file_(openFile(path, O_RDWR | O_CREAT, 0755)) {
    // The holder is signalled when somebody waits, and SIGURG is ignored.
    if (!writeAll(file_, "#!/bin/sh\n") || fcntl(file_.get(), F_SETSIG, SIGURG) != 0 ||
        fcntl(file_.get(), F_SETLEASE, F_WRLCK) != 0) {
      throwErrno("take a lease on", path);
    }
  }

  bool isAwaited() const { return fcntl(file_.get(), F_GETLEASE) != F_WRLCK; }

 private:
  Fd file_;
};

}  // namespace rota::local
