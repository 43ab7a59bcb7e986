#pragma once

#include "rpc/client.h"
#include "tools/common/command_line.h"

namespace rota {

/// What -i and -t ask for.
struct Interaction {
  bool input = false;
  bool terminal = false;

  bool any() const { return input || terminal; }
};

std::vector<Flag> interactionFlags(Interaction& interaction);

/// Copies between this process's standard streams and a session, or several in turn.
class Relay {
 public:
  /// Throws ProgramError if the standard streams do not allow it. Make it before any descriptor
  /// is opened, which could take the place of a closed one.
  explicit Relay(Interaction interaction);

  /// Without its key and command.
  SessionRequest request() const;

  /// Ctrl-C reaches the command as a key or a signal. Returns the last output.
  SessionOutput runCommand(ClientSession& session);

  /// `attached` is called before any output is printed. `printed` follows it. Throws ProgramError
  /// if the program needs input that has been read and is no longer kept.
  SessionOutput runAttached(ClientSession& session,
                            const std::function<void(const StreamOffsets&)>& attached,
                            OutputCursor& printed);

  /// Whether the last session was given all the input, with its end.
  bool hasSentAll() const { return endSent_; }

  /// For another program: what was typed is not given again.
  void startOver();

 private:
  SessionOutput run(ClientSession& session, bool isCommand,
                    const std::function<void(const SessionOutput&)>& before);
  void resumeAt(std::int64_t offset);
  bool feed(ClientSession& session);
  void readInput();

  Interaction interaction_;
  bool typed_;

  // The input that has been read, for a program that has not had all of it.
  std::string kept_;
  std::int64_t keptFrom_ = 0;
  bool inputEnded_;

  // Of the session.
  std::optional<std::int64_t> sent_;
  bool endSent_ = false;
};

/// To the standard streams, as checkOutput() does.
void printStreams(std::string_view out, std::string_view err);

}  // namespace rota
