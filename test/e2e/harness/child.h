#pragma once

#include <functional>
#include <map>

#include "plugins/local/common/process.h"

namespace rota::e2e {

using local::Path;
using Words = std::vector<std::string>;

/// Returns once the condition holds. Throws, naming `what`, if that takes a minute.
void until(const std::string& what, const std::function<bool()>& condition);

struct Invocation {
  Words words;  ///< The first is the program's path.
  std::map<std::string, std::string> env;
  Path directory;
  std::string account{};  ///< Empty for this process's own. Any other needs root.
  Path input = "/dev/null";
  Path output{};  ///< Takes stdout, which is otherwise captured.
};

struct Result {
  int code;  ///< As a shell gives it: 128 + N after signal N.
  std::string out;
  std::string err;

  bool operator==(const Result&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const Result& result);

/// A running program, which is killed with this object.
class Child {
 public:
  explicit Child(Invocation invocation);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void signal(int number);
  bool hasEnded();

  /// What it has written so far.
  std::string out() const { return local::readAll(out_); }
  std::string err() const { return local::readAll(err_); }

  /// Waits until its stdout has this text.
  void awaitOutput(const std::string& text) const;

  /// Waits for its end.
  Result finish();

 private:
  std::string title_;
  local::Fd out_;
  local::Fd err_;
  pid_t pid_;
  std::optional<int> code_;
};

bool isAlive(const ProcessId& process);

/// Those that still run. Orphans are among them once this process is a subreaper.
std::vector<local::Process> descendants();

Words linesOf(const std::string& text);
Words operator+(Words first, const Words& second);

}  // namespace rota::e2e
