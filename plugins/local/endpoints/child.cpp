#include "plugins/local/endpoints/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

#include "core/wording.h"
#include "plugins/local/shim/waiting.h"

namespace rota::local {

Environment environmentOf(const std::vector<std::string_view>& variables) {
  Environment env;
  for (const std::string_view variable : variables) {
    if (const std::size_t equals = variable.find('='); equals != std::string_view::npos) {
      env.emplace(variable.substr(0, equals), variable.substr(equals + 1));
    }
  }
  return env;
}

std::vector<std::string> variablesOf(const Environment& env) {
  std::vector<std::string> variables;
  variables.reserve(env.size());
  for (const auto& [name, value] : env) {
    variables.push_back(concat(name, "=", value));
  }
  return variables;
}

Environment podEnvironment() {
  std::vector<std::string_view> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    variables.emplace_back(*entry);
  }
  return environmentOf(variables);
}

Child::Child(Setup setup) {
  std::vector<std::string> variables = variablesOf(setup.env);
  const std::vector<char*> argv = pointersTo(setup.command);
  const std::vector<char*> env = pointersTo(variables);
  const Fd null = openFile("/dev/null", O_RDWR);
  Pipe failure;
  pid_ = fork();
  if (pid_ < 0) {
    throwErrno("start", setup.command[0]);
  }
  if (pid_ == 0) {
    // Otherwise the next rota-endpoints would start a second one.
    if (!setup.outlivesUs) {
      prctl(PR_SET_PDEATHSIG, SIGTERM);
    }
    int target = STDIN_FILENO;
    for (const int source : {setup.input, setup.output, setup.errors}) {
      dup2(source < 0 ? null.get() : source, target++);
    }
    unblockSignals();
    execvpe(argv[0], argv.data(), env.data());
    std::ignore = write(failure.writer.get(), &errno, sizeof errno);
    _exit(1);
  }
  failure.writer.reset();
  if (int error = 0; read(failure.reader.get(), &error, sizeof error) > 0) {
    wait();
    const std::string& name = setup.command[0];
    throw std::runtime_error(error == ENOENT && !name.starts_with('/')
                                 ? name + " is not on the pod's PATH"
                                 : concat("cannot run ", name, ": ", describeErrno(error)));
  }
}

Child::~Child() {
  if (!status_) {
    kill(pid_, SIGKILL);
    wait();
  }
}

void Child::reap(int flags) {
  if (int status = 0; !status_ && waitpid(pid_, &status, flags) == pid_) {
    status_ = status;
  }
}

bool Child::hasEnded() {
  reap(WNOHANG);
  return status_.has_value();
}

void Child::wait() { reap(0); }

std::string Child::ending() const {
  const int status = *status_;
  return WIFSIGNALED(status) ? "was killed by SIG" + signalName(WTERMSIG(status))
                             : concat("exited with code ", WEXITSTATUS(status));
}

}  // namespace rota::local
