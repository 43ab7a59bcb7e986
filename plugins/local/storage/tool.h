#pragma once

#include "plugins/local/common/posix.h"

namespace rota::local {

/// On the daemon's PATH, never the pod's, or else in /usr/sbin or /sbin. Throws if it is missing.
Path findTool(const std::string& name);

/// A file in memory. Throws on failure.
Fd memoryFile(std::string_view content = {});

/// A program that works for a pod's storage, such as rclone. It is killed with this object.
class Tool {
 public:
  /// Where it finds the descriptors that it is passed: above any that it opens for itself.
  static constexpr int kFirstPassed = 900;

  struct Call {
    Path program;
    std::vector<std::string> arguments;
    std::vector<std::string> env{};
    std::vector<int> passed{};
    int talk = -1;  // Its stdin and stdout, if it has any.
  };

  /// Throws if it cannot be run.
  explicit Tool(Call call);
  Tool(const Tool&) = delete;
  Tool& operator=(const Tool&) = delete;
  ~Tool();

  bool hasEnded();

  /// Waits for its end.
  bool succeeds();

  /// The last of what it has written to stderr since forgetLog().
  std::string log() const;
  void forgetLog() const;

  // Of one that has ended.
  bool wasKilled() const;
  std::string howItEnded() const;

  /// Its log on one line, or else how it ended.
  std::string complaint() const;

 private:
  std::string name_;
  Fd log_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

/// With single spaces for all control characters, since it goes into the log and onto terminals.
std::string onOneLine(std::string_view text);

}  // namespace rota::local
