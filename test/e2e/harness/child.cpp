#include "test/e2e/harness/child.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/wording.h"

namespace rota::e2e {
namespace {

using namespace std::chrono_literals;

constexpr int kCannotStart = 126;

local::Fd capture() {
  local::Fd file(memfd_create("output", MFD_CLOEXEC));
  if (!file || fcntl(file.get(), F_SETFL, O_APPEND) != 0) {
    local::throwErrno("make a file for output");
  }
  return file;
}

std::vector<char*> pointersTo(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool become(const std::string& name) {
  const passwd* account = getpwnam(name.c_str());
  return account != nullptr && setgroups(0, nullptr) == 0 && setgid(account->pw_gid) == 0 &&
         setuid(account->pw_uid) == 0;
}

/// In the child. Returns only on failure.
void execute(Invocation& invocation, int out, int err) {
  Words variables;
  for (const auto& [name, value] : invocation.env) {
    variables.push_back(concat(name, "=", value));
  }
  if (!invocation.output.empty()) {
    out = open(invocation.output.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  }
  const int in = open(invocation.input.c_str(), O_RDONLY | O_CLOEXEC);
  // A shell without job control ignores it for whatever runs in the background.
  std::signal(SIGINT, SIG_DFL);
  umask(022);
  if (dup2(err, STDERR_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0 &&
      dup2(in, STDIN_FILENO) >= 0 && (invocation.account.empty() || become(invocation.account)) &&
      chdir(invocation.directory.c_str()) == 0) {
    execve(invocation.words[0].c_str(), pointersTo(invocation.words).data(),
           pointersTo(variables).data());
  }
}

}  // namespace

void until(const std::string& what, const std::function<bool()>& condition) {
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 60s) {
      throw std::runtime_error("gave up waiting for " + what);
    }
    std::this_thread::sleep_for(waited < 100ms ? 1ms : 10ms);
  }
}

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  return stream << "exit " << result.code << ", stdout:\n"
                << result.out << "\nstderr:\n"
                << result.err;
}

Child::Child(Invocation invocation) : out_(capture()), err_(capture()), pid_(fork()) {
  if (pid_ == 0) {
    execute(invocation, out_.get(), err_.get());
    std::perror(invocation.words[0].c_str());
    _exit(kCannotStart);
  }
  if (pid_ < 0) {
    local::throwErrno("fork");
  }
  for (const std::string& word : invocation.words) {
    title_ += " " + word;
  }
}

Child::~Child() {
  if (!hasEnded()) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
}

void Child::signal(int number) {
  if (!hasEnded()) {
    kill(pid_, number);
  }
}

bool Child::hasEnded() {
  int status = 0;
  if (!code_ && waitpid(pid_, &status, WNOHANG) != 0) {
    code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return code_.has_value();
}

void Child::awaitOutput(const std::string& text) const {
  until(concat("\"", text, "\" from", title_),
        [&] { return out().find(text) != std::string::npos; });
}

Result Child::finish() {
  until("the end of" + title_, [this] { return hasEnded(); });
  return {code_.value_or(0), out(), err()};
}

bool isAlive(const ProcessId& process) { return static_cast<bool>(local::openProcess(process)); }

std::vector<local::Process> descendants() {
  const pid_t self = getpid();
  return local::treesOf(local::allProcesses(),
                        [self](const local::Process& process) { return process.parent == self; });
}

Words linesOf(const std::string& text) {
  const auto lines = local::split(text, '\n');
  return {lines.begin(), lines.end()};
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace rota::e2e
