#include "plugins/local/shim/supervisor.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/wording.h"
#include "plugins/local/common/protocol.h"

namespace rota::local {
namespace {

constexpr Micros kLinger = kSecond / 4;
constexpr Micros kLeftoverGrace = 2 * kSecond;
constexpr Micros kFirstKillInterval = kSecond / 50;
constexpr Micros kLastKillInterval = 5 * kSecond;
constexpr Micros kCentury = kSecond * 3600 * 24 * 365 * 100;  // The clock overflows after three.

std::string signalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? name : std::to_string(signal);
}

int signalNamed(const std::string& name) {
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    if (signalName(signal) == name) {
      return signal;
    }
  }
  return SIGTERM;
}

Fd watchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, stopRequestSignal()}) {
    sigaddset(&signals, signal);
  }
  Fd source(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!source) {
    throwErrno("make a signalfd");
  }
  return source;
}

void setVariable(Launch& launch, const std::string& name, const std::string& value) {
  std::erase_if(launch.env, [&](const Variable& variable) { return variable.name == name; });
  launch.env.push_back({name, value});
}

}  // namespace

Supervisor::Supervisor(const Layout& layout, ShimRequest request, const PodCgroups& cgroups)
    : cgroups_(cgroups),
      account_(request.launch.owner),
      stopFile_(layout.stopFile(request.launch.key)),
      policy_(request.launch.stop),
      memoryLimit_(request.launch.booking.resources.memory),
      signals_(watchSignals()),
      output_(layout, request.launch.key, account_.uid(), request.outputLimit),
      program_(startProgram(std::move(request))),
      killInterval_(kFirstKillInterval) {
  output_.closePodEnds();
}

Program Supervisor::startProgram(ShimRequest request) {
  if (lchown(request.hostfilePath.c_str(), account_.uid(), -1) != 0) {
    throwErrno("hand over", request.hostfilePath);
  }
  setVariable(request.launch, "ROTA_HOSTFILE", request.hostfilePath);
  setVariable(request.launch, "ROTA_STOP_FILE", stopFile_);
  if (request.launch.timeLimit) {
    enter(Phase::running, *request.launch.timeLimit);
  }
  return {request.launch, account_, cgroups_, output_};
}

Exit Supervisor::run(const std::function<void(Micros)>& started) {
  while (!treeGone_) {
    std::array sources{pollfd{program_.startResult(), POLLIN, 0}, pollfd{signals_.get(), POLLIN, 0},
                       pollfd{output_.source(Output::kOut), POLLIN, 0},
                       pollfd{output_.source(Output::kErr), POLLIN, 0}};
    int timeout = -1;
    if (deadline_) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - Clock::now());
      timeout = static_cast<int>(
          std::clamp<std::int64_t>(left.count(), 0, std::numeric_limits<int>::max()));
    }
    poll(sources.data(), sources.size(), timeout);
    const auto& [startResult, signals, out, err] = sources;
    if (startResult.revents != 0) {
      takeStartResult(started);
    }
    if (signals.revents != 0) {
      takeSignals();
    }
    if (out.revents != 0) {
      output_.copy(Output::kOut);
    }
    if (err.revents != 0) {
      output_.copy(Output::kErr);
    }
    if (!treeGone_ && deadline_ && Clock::now() >= *deadline_) {
      passDeadline();
    }
  }
  if (program_.startResult() >= 0) {
    takeStartResult(started);
  }
  output_.drain();
  if (verdict_) {
    unlink(stopFile_.c_str());
  }
  return conclude();
}

void Supervisor::takeStartResult(const std::function<void(Micros)>& started) {
  startFailure_ = program_.takeStartResult();
  if (!startFailure_) {
    startedAt_ = endedAt_.value_or(wallMicros());
    started(*startedAt_);
  }
}

void Supervisor::takeSignals() {
  std::optional<Reason> requested;
  signalfd_siginfo signal{};
  while (read(signals_.get(), &signal, sizeof signal) > 0) {
    const int number = static_cast<int>(signal.ssi_signo);
    if (number == stopRequestSignal()) {
      requested = requested.value_or(static_cast<Reason>(signal.ssi_int));
    } else if (number != SIGCHLD) {
      // Before reaping: a shutdown signals the pod too, and its death is then not its own fault.
      stop(Reason::supervisorLost,
           {ExitCause::lost, "its shim was told to stop by SIG" + signalName(number)});
    }
  }
  reap();
  if (requested) {
    stop(*requested, {ExitCause::stopped, ""});
  }
}

void Supervisor::reap() {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
    if (pid == program_.pid() && !status_) {
      status_ = status;
      endedAt_ = wallMicros();
    }
  }
  // Orphans come to a subreaper, so it has children for as long as it has descendants.
  treeGone_ = pid < 0;
  if (status_ && phase_ == Phase::running) {
    enter(Phase::lingering, kLinger);
  }
}

void Supervisor::passDeadline() {
  switch (phase_) {
    case Phase::running:
      reap();
      stop(Reason::timeLimit, {ExitCause::timeLimit, ""});
      break;
    case Phase::lingering:
      signalTree(std::min(policy_.grace, kLeftoverGrace));
      break;
    case Phase::stopping:
    case Phase::killing:
      if (!status_) {
        kill(-program_.pid(), SIGKILL);
      }
      for (const Process& process : tree()) {
        killProcess(process.id);
      }
      enter(Phase::killing, killInterval_);
      killInterval_ = std::min(2 * killInterval_, kLastKillInterval);
      break;
  }
}

void Supervisor::stop(Reason reason, Verdict verdict) {
  if (phase_ != Phase::running) {
    return;
  }
  verdict_ = std::move(verdict);
  publishFile(stopFile_, concat(nameOf(reason), "\n"), account_.uid());
  signalTree(policy_.grace);
}

void Supervisor::signalTree(Micros grace) {
  // Listed first, so that what a handler starts in order to checkpoint is not signalled.
  const std::vector<Process> processes = tree();
  const int signal = signalNamed(policy_.signal);
  // The group's number is safe to use only until its leader is reaped. SIGCONT lets a suspended
  // process handle the signal.
  const bool groupSignalled = !status_ && kill(-program_.pid(), signal) == 0;
  if (groupSignalled) {
    kill(-program_.pid(), SIGCONT);
  }
  for (const Process& process : processes) {
    if (groupSignalled && process.group == program_.pid()) {
      continue;
    }
    if (const Fd handle = openProcess(process.id)) {
      sendSignal(handle, signal);
      sendSignal(handle, SIGCONT);
    }
  }
  enter(Phase::stopping, grace);
}

void Supervisor::enter(Phase phase, Micros duration) {
  phase_ = phase;
  deadline_ = Clock::now() + std::chrono::microseconds(std::min(duration, kCentury));
}

std::vector<Process> Supervisor::tree() const {
  // The cgroup is much cheaper to ask, but a privileged process can leave it.
  if (auto members = cgroups_.members(); !members.empty() && phase_ != Phase::killing) {
    return members;
  }
  const pid_t self = getpid();
  return treesOf(allProcesses(), [self](const Process& process) { return process.parent == self; });
}

Exit Supervisor::conclude() const {
  const int status = status_.value_or(0);
  Exit exit{.cause = ExitCause::exited, .code = WEXITSTATUS(status)};
  if (startFailure_) {
    exit = *startFailure_;
  } else if (WIFSIGNALED(status)) {
    exit = {.cause = ExitCause::signaled,
            .code = 128 + WTERMSIG(status),
            .signal = signalName(WTERMSIG(status))};
  }
  if (verdict_) {
    exit.cause = verdict_->cause;
    exit.message = verdict_->message;
  } else if (status != 0 && cgroups_.sawOomKill()) {
    exit.cause = ExitCause::outOfMemory;
    exit.message = memoryLimit_ > 0 ? "its memory limit is " + formatBytes(memoryLimit_)
                                    : "the node ran out of memory";
  }
  exit.startedAt = startedAt_;
  exit.endedAt = endedAt_;
  exit.outputCut = output_.wasCut();
  return exit;
}

}  // namespace rota::local
