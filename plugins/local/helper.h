#pragma once

#include "plugins/local/common/posix.h"

namespace rota::local {

/// A rota-shim process that serves the launcher over a socket, in a session of its own and with all
/// signals blocked. It is killed with this object; what it has forked goes on.
class Helper {
 public:
  /// Does not fork this process. `socketType` is as for socket(2). Throws on failure.
  Helper(const Path& program, std::vector<std::string> arguments, int socketType);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper();

  pid_t pid() const { return pid_; }
  int socket() const { return socket_.get(); }

 private:
  Fd socket_;
  pid_t pid_ = -1;
};

}  // namespace rota::local
