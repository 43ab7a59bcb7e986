#include "plugins/local/shim/program.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "core/wording.h"
#include "plugins/local/shim/waiting.h"

namespace rota::local {
namespace {

/// Room for data loaders, yet few enough for programs that close every possible descriptor.
constexpr rlim_t kOpenFiles = 65'536;

/// A message has to fit in the room that the record has set aside.
constexpr std::size_t kLongestName = 1000;

std::string quotedName(const std::string& name) {
  return concat("\"", name.substr(0, kLongestName), name.size() > kLongestName ? "...\"" : "\"");
}

bool connectStreams(const Streams::Ends& streams) {
  const auto take = [](int end, int standard) { return end < 0 || dup2(end, standard) >= 0; };
  return take(streams.in, STDIN_FILENO) && take(streams.out, STDOUT_FILENO) &&
         take(streams.err, STDERR_FILENO) &&
         (!streams.terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0);
}

}  // namespace

/// In the child. Returns only on failure.
Program::Progress Program::execute(const PodContext& pod, const Streams::Ends& streams, char** argv,
                                   char** env, const Fd& result) {
  const Launch& launch = pod.launch();
  const auto announce = [&result](Step step) {
    const Progress progress{step};
    std::ignore = write(result.get(), &progress, sizeof progress);
  };
  setsid();
  umask(launch.umask);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min(files.rlim_max, kOpenFiles);
  setrlimit(RLIMIT_NOFILE, &files);
  if (!connectStreams(streams)) {
    return {Step::descriptors, errno};
  }
  if (!pod.account().become()) {
    return {Step::account, errno};
  }
  announce(Step::view);
  if (!pod.storage().enter()) {
    return {Step::view, errno};
  }
  announce(Step::directory);
  if (chdir(launch.directory.c_str()) != 0) {
    return {Step::directory, errno};
  }
  announce(Step::exec);
  unblockSignals();
  environ = env;  // So that the pod's PATH is searched.
  execvp(argv[0], argv);
  return {Step::exec, errno};
}

Program::Program(const PodContext& pod, Command command)
    : storage_(&pod.storage()),
      name_(quotedName(command.words.at(0))),
      directory_(quotedName(pod.launch().directory)) {
  std::vector<std::string> variables = pod.environmentWith(command.env);
  std::vector<char*> argv = pointersTo(command.words);
  std::vector<char*> env = pointersTo(variables);

  Pipe result;
  const pid_t shim = getpid();
  int joinError = 0;
  pid_ = pod.cgroups().forkInside(joinError);
  if (pid_ < 0) {
    throwErrno("fork the pod");
  }
  if (pid_ == 0) {
    // With its shim dead, the launcher may already have found the cgroups empty.
    if (getppid() == shim) {
      const Progress failure =
          joinError != 0 ? Progress{Step::cgroup, joinError}
                         : execute(pod, command.streams, argv.data(), env.data(), result.writer);
      std::ignore = write(result.writer.get(), &failure, sizeof failure);
    }
    _exit(kCannotRun);
  }
  result_ = std::move(result.reader);
  fcntl(result_.get(), F_SETFL, O_NONBLOCK);
}

bool Program::takeStartResult() {
  ssize_t count = 0;
  while ((count = read(result_.get(), &progress_, sizeof progress_)) > 0) {
  }
  if (count == 0 || progress_.error != 0) {
    result_.reset();
  }
  return !result_;
}

std::optional<Exit> Program::failure() const {
  if (progress_.error == 0) {
    return std::nullopt;
  }
  const auto exit = [&](ExitCause cause, const std::string& action) {
    Exit result{.cause = cause,
                .message = concat("cannot ", action, ": ", describeErrno(progress_.error))};
    if (cause == ExitCause::startFailed) {
      result.code = progress_.error == ENOENT ? kNotFound : kCannotRun;
    }
    return result;
  };
  switch (progress_.step) {
    case Step::cgroup:
      return exit(ExitCause::lost, "enter the pod's cgroup");
    case Step::descriptors:
      return exit(ExitCause::lost, "connect the pod's output");
    case Step::account:
      return exit(ExitCause::startFailed, "take on the owner's account");
    case Step::view:
      return storage_->failure().value_or(exit(ExitCause::lost, "enter the pod's mounts"));
    case Step::directory:
      return exit(ExitCause::startFailed, "enter directory " + directory_);
    case Step::exec:
      break;
  }
  return exit(ExitCause::startFailed, "run " + name_);
}

std::optional<std::string> Program::hang() const {
  if (result_ && storage_->isPreparing() && !storage_->hasBegunCopying() &&
      !storage_->action().empty()) {
    return concat("trying to ", storage_->action(), " hung until the start deadline");
  }
  if (!result_ || progress_.step < Step::directory) {
    return std::nullopt;
  }
  return concat(
      progress_.step == Step::exec ? "opening " + name_ : "entering directory " + directory_,
      " hung until the start deadline");
}

void Program::signal(int number) const {
  // Just after the fork it has no group yet.
  if (kill(-pid_, number) != 0) {
    kill(pid_, number);
  }
}

void Program::abandon() {
  kill(pid_, SIGKILL);
  result_.reset();
}

}  // namespace rota::local
