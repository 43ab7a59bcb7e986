#pragma once

// This process's terminal and signals, while it relays a session. One of each may exist at a time.

#include <csignal>
#include <vector>

#include "core/schema/launch.h"

namespace rota {

/// Of the terminal on a standard stream, or else 24 by 80.
WindowSize windowSize();

/// Puts the earlier handlers back when it is destroyed.
class SignalHandlers {
 public:
  SignalHandlers() = default;
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;
  ~SignalHandlers();

  /// A signal that is ignored stays so.
  void add(int signal, void (*handler)(int), unsigned flags = 0);

 private:
  std::vector<std::pair<int, struct sigaction>> earlier_;
};

/// Passes each key of standard input on unread. The mode comes back also if a signal ends the
/// process.
class RawMode {
 public:
  RawMode();
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode();

  /// Ends it early, if there is one.
  static void leave();

 private:
  SignalHandlers handlers_;
};

/// Makes SIGWINCH, and if wanted the first SIGINT, something to read.
class SignalInbox {
 public:
  explicit SignalInbox(bool interrupt);
  SignalInbox(const SignalInbox&) = delete;
  SignalInbox& operator=(const SignalInbox&) = delete;
  ~SignalInbox();

  int fd() const { return reader_; }

  /// Never waits.
  std::optional<int> take() const;

 private:
  int reader_ = -1;
  SignalHandlers handlers_;
};

}  // namespace rota
