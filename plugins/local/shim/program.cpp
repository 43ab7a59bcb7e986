#include "plugins/local/shim/program.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "core/wording.h"

namespace rota::local {
namespace {

/// Room for data loaders, yet few enough for programs that close every possible descriptor.
constexpr rlim_t kOpenFiles = 65'536;

/// A message has to fit in the room that the record has set aside.
constexpr std::size_t kLongestName = 1000;

enum class Step : std::uint8_t { cgroup, descriptors, account, directory, exec };

struct StartError {
  Step step;
  int error;
};

std::vector<char*> pointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) {
    pointers.push_back(string.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::string quoted(const std::string& name) {
  return concat("\"", name.substr(0, kLongestName), name.size() > kLongestName ? "...\"" : "\"");
}

/// In the child. Returns only on failure.
StartError execute(const Launch& launch, const Account& account, const Output& output, char** argv,
                   char** env) {
  setsid();
  umask(launch.umask);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min(files.rlim_max, kOpenFiles);
  setrlimit(RLIMIT_NOFILE, &files);
  if (dup2(output.podEnd(Output::kOut), STDOUT_FILENO) < 0 ||
      dup2(output.podEnd(Output::kErr), STDERR_FILENO) < 0) {
    return {Step::descriptors, errno};
  }
  if (!account.become()) {
    return {Step::account, errno};
  }
  if (chdir(launch.directory.c_str()) != 0) {
    return {Step::directory, errno};
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  environ = env;  // So that the pod's PATH is searched.
  execvp(argv[0], argv);
  return {Step::exec, errno};
}

}  // namespace

Program::Program(const Launch& launch, const Account& account, const PodCgroups& cgroups,
                 const Output& output)
    : name_(quoted(launch.command.at(0))), directory_(quoted(launch.directory)) {
  std::vector<std::string> command = launch.command;
  std::vector<std::string> variables;
  variables.reserve(launch.env.size());
  for (const Variable& variable : launch.env) {
    variables.push_back(variable.name + "=" + variable.value);
  }
  std::vector<char*> argv = pointersTo(command);
  std::vector<char*> env = pointersTo(variables);

  Pipe result;
  const pid_t shim = getpid();
  int joinError = 0;
  pid_ = cgroups.forkInside(joinError);
  if (pid_ < 0) {
    throwErrno("fork the pod");
  }
  if (pid_ == 0) {
    // With its shim dead, the launcher may already have found the cgroups empty.
    if (getppid() == shim) {
      const StartError failure = joinError != 0
                                     ? StartError{Step::cgroup, joinError}
                                     : execute(launch, account, output, argv.data(), env.data());
      std::ignore = write(result.writer.get(), &failure, sizeof failure);
    }
    _exit(kCannotRun);
  }
  result_ = std::move(result.reader);
}

std::optional<Exit> Program::takeStartResult() {
  StartError failure{};
  const bool failed = read(result_.get(), &failure, sizeof failure) == sizeof failure;
  result_.reset();
  if (!failed) {
    return std::nullopt;
  }
  const auto exit = [&](ExitCause cause, const std::string& action) {
    Exit result{.cause = cause,
                .message = concat("cannot ", action, ": ", describeErrno(failure.error))};
    if (cause == ExitCause::startFailed) {
      result.code = failure.error == ENOENT ? kNotFound : kCannotRun;
    }
    return result;
  };
  switch (failure.step) {
    case Step::cgroup:
      return exit(ExitCause::lost, "enter the pod's cgroup");
    case Step::descriptors:
      return exit(ExitCause::lost, "connect the pod's output");
    case Step::account:
      return exit(ExitCause::startFailed, "take on the owner's account");
    case Step::directory:
      return exit(ExitCause::startFailed, "enter directory " + directory_);
    case Step::exec:
      break;
  }
  return exit(ExitCause::startFailed, "run " + name_);
}

}  // namespace rota::local
