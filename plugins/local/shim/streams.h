#pragma once

#include <functional>

#include "core/schema/launch.h"
#include "plugins/local/common/posix.h"

namespace rota::local {

/// The shim's side of a process's standard streams: pipes, or one terminal. Nothing here waits.
class Streams {
 public:
  enum Name : std::uint8_t { kOut, kErr };

  /// The process's side. A negative one is /dev/null.
  struct Ends {
    int in = -1;
    int out = -1;
    int err = -1;
    bool terminal = false;
  };

  Streams(InputKind input, WindowSize window, uid_t owner);

  bool takesInput() const { return input_ != InputKind::none; }
  bool isTerminal() const { return input_ == InputKind::terminal; }
  const StreamOffsets& offsets() const { return offsets_; }

  Ends ends() const;

  /// Once the process has them.
  void closeEnds();

  /// To poll. Negative once the stream has ended.
  int source(Name stream) const { return sources_.at(stream).get(); }

  /// Up to one buffer, which lasts until the next call.
  std::string_view read(Name stream);

  /// Reads what is there now, even if a stranger keeps on writing.
  void drain(const std::function<void(Name, std::string_view)>& take);

  /// All but its signal. Data that the process does not take now is kept for flush().
  void give(const SessionInput& input);
  void flush();

  /// To poll, while data waits. Else negative.
  int sink() const { return waiting_.empty() ? -1 : sink_.get(); }

 private:
  void openPipes(uid_t owner);
  void openTerminal(WindowSize window, uid_t owner);

  InputKind input_;
  Fd sink_;
  std::array<Fd, 2> sources_{Fd(), Fd()};
  std::array<Fd, 3> ends_{Fd(), Fd(), Fd()};
  Fd terminal_;  // The far side. While it is open, the near one neither hangs up nor fails.
  std::string waiting_;
  bool inputEnded_ = false;
  StreamOffsets offsets_;
};

}  // namespace rota::local
