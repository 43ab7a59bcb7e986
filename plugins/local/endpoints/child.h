#pragma once

#include <map>

#include "plugins/local/common/posix.h"

namespace rota::local {

using Environment = std::map<std::string, std::string>;

/// From and to NAME=VALUE.
Environment environmentOf(const std::vector<std::string_view>& variables);
std::vector<std::string> variablesOf(const Environment& env);

/// This process's own.
Environment podEnvironment();

/// A program that is killed with this object.
class Child {
 public:
  struct Setup {
    std::vector<std::string> command;  // Found on the pod's PATH.
    Environment env;
    int input = -1;  // Each of these three is /dev/null if it is negative.
    int output = -1;
    int errors = -1;
    bool outlivesUs = false;  // If this process is killed.
  };

  /// Throws if it cannot be run.
  explicit Child(Setup setup);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  bool hasEnded();
  void wait();

  // Once it has ended.
  bool succeeded() const { return status_ == 0; }
  std::string ending() const;  // "exited with code 1"

 private:
  void reap(int flags);

  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace rota::local
