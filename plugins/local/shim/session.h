#pragma once

#include <poll.h>

#include "plugins/local/common/channel.h"
#include "plugins/local/shim/guests.h"

namespace rota::local {

/// As a shell gives it.
int exitCodeOf(int status);

/// The shim's side of a PodSession.
class Session {
 public:
  /// Starts a guest. Throws if it cannot.
  Session(Channel& daemon, Guests& guests, const SessionRequest& request);

  /// Attaches to the pod's first process, whose output is then passed to show().
  Session(Channel& daemon, const Program& first, Streams& streams);

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Hangs up on a guest that still runs.
  ~Session();

  bool hasRoomForOutput() const;

  void take(const ShimCall& call);
  void show(Streams::Name stream, std::string_view bytes);
  void watch(std::vector<pollfd>& sources) const;

  /// Moves whatever can be moved.
  void advance();

  /// Ends the session if the process was its guest. `problem` is why, if Rota has ended it.
  void reaped(pid_t pid, int status, const std::string& problem);

  /// From now on the process is not signalled: its pid may be another's.
  void forgetProgram() { program_ = nullptr; }

  /// Sends all that is left, unasked.
  void end(std::optional<int> exitCode, const std::string& problem);

 private:
  Channel& daemon_;
  std::optional<Streams> ownStreams_;
  Streams& streams_;
  std::optional<Program> guest_;
  const Program* program_ = nullptr;
  SessionOutput output_;
  bool outputWanted_ = false;
  bool takenOwed_ = false;
  bool ended_ = false;
};

}  // namespace rota::local
