#pragma once

// A shim whose pod has ended may take the next request of the same account, which spares a fork,
// an exit, and the faults of a new process. It gets that on its line, a packet socket to the
// zygote.

#include <functional>
#include <list>
#include <optional>

#include "plugins/local/common/posix.h"

namespace rota::local {

/// The zygote's ends of the lines, for the shims that took a request last.
class ShimLines {
 public:
  /// The shim that has taken the request, if one of that owner's waited.
  std::optional<pid_t> handOver(std::uint32_t owner, std::string_view request);

  /// `fork` gets the new shim's end, which may be none, and returns as fork(2) does in the parent.
  pid_t open(std::uint32_t owner, const std::function<pid_t(Fd)>& fork);

  void close(pid_t shim);
  void closeAll() { lines_.clear(); }

 private:
  struct Line {
    pid_t shim;
    std::uint32_t owner;
    Fd socket;
  };

  std::list<Line> lines_;  // The latest first.
};

/// In a shim. Nothing if no request comes soon, or it is told to stop.
std::optional<std::string> awaitRequest(const Fd& line);

}  // namespace rota::local
