#include "plugins/local/shim/supervisor.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/local/common/protocol.h"
#include "plugins/this_machine.h"

namespace rota::local {
namespace {

constexpr Micros kLinger = kSecond / 4;
constexpr Micros kLeftoverGrace = 2 * kSecond;
constexpr Micros kFirstKillInterval = kSecond / 50;
constexpr Micros kLastKillInterval = 5 * kSecond;
constexpr Micros kHang = kSecond / 2;

/// A pod that ends sooner needs no socket, and its start is recorded, and synced, with its exit.
constexpr Micros kBrief = kSecond / 200;

/// After a stop. What is not uploaded by then is lost, and may be a checkpoint.
constexpr Micros kUploadPatience = 300 * kSecond;

}  // namespace

Supervisor::Supervisor(const Layout& layout, ShimRequest request, std::uint64_t tag,
                       const PodCgroups& cgroups, const RecordFile& record)
    : cgroups_(cgroups),
      record_(record),
      addressee_(addresseeOf(tag)),
      pod_(layout, std::move(request.launch), request.hostfilePath, cgroups),
      stopFile_(layout.stopFile(pod_.launch().key)),
      policy_(pod_.launch().stop),
      warning_(pod_.launch().timeWarning),
      stallLimit_(pod_.launch().stallLimit),
      memoryLimit_(pod_.launch().booking.resources.memory),
      signals_(watchSignals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, stopRequestSignal()})),
      streams_(pod_.launch().input, pod_.window(), pod_.account().uid()),
      output_(layout, pod_.launch().key, pod_.account().uid(), request.outputLimit),
      control_(layout.socket(tag), guests_, streams_,
               {request.endpointsProgram, layout.endpointReports(pod_.launch().key), record}),
      program_(startProgram(layout, Path(request.endpointsProgram).parent_path())),
      killInterval_(kFirstKillInterval) {
  streams_.closeEnds();
  briefUntil_ = instantIn(kBrief);
}

Program Supervisor::startProgram(const Layout& layout, const Path& programs) {
  if (const auto limit = pod_.launch().timeLimit) {
    enter(Phase::running, *limit);
    limitDue_ = phaseEnd_;
    if (warning_ && warning_->before < *limit) {
      warningDue_ = instantIn(*limit - warning_->before);
    }
  }
  pod_.startStorage(layout, programs);
  return {pod_, {pod_.launch().command, streams_.ends()}};
}

Exit Supervisor::run() {
  enum Source : std::uint8_t { kStart, kStorage, kSignals, kOut, kErr };
  std::vector<pollfd> sources;
  while (!treeGone_) {
    const bool reads = control_.hasRoomForOutput();
    sources = {{program_.startResult(), 0, 0},
               {pod_.storage().news(), POLLIN, 0},
               {signals_.get(), POLLIN, 0},
               {reads ? streams_.source(Streams::kOut) : -1, POLLIN, 0},
               {reads ? streams_.source(Streams::kErr) : -1, POLLIN, 0}};
    control_.watch(sources);
    pollUntil(sources,
              std::min({briefUntil_, phaseEnd_, warningDue_, silenceDue_, control_.deadline()}));
    if (sources[kStart].revents != 0) {
      takeStartResult();
    }
    if (sources[kSignals].revents != 0) {
      takeSignals();
    }
    if (sources[kStorage].revents != 0 || sources[kSignals].revents != 0) {
      takeStorageNews();
      finishStorage();
    }
    if (sources[kOut].revents != 0) {
      takeOutput(Streams::kOut, streams_.read(Streams::kOut));
    }
    if (sources[kErr].revents != 0) {
      takeOutput(Streams::kErr, streams_.read(Streams::kErr));
    }
    if (!treeGone_) {
      control_.advance(std::span(sources).subspan(kErr + 1));
      passDeadlines();
    }
  }
  takeStartResult();
  streams_.drain(
      [this](Streams::Name stream, std::string_view bytes) { takeOutput(stream, bytes); });
  if (verdict_) {
    unlink(stopFile_.c_str());
  }
  Exit exit = conclude();
  control_.finish(exit);
  return exit;
}

void Supervisor::takeOutput(Streams::Name stream, std::string_view bytes) {
  if (!bytes.empty()) {
    output_.keep(stream, bytes);
    control_.showOutput(stream, bytes);
    noteOutput();
  }
}

void Supervisor::takeStartResult() {
  if (program_.startResult() < 0 || !program_.takeStartResult()) {
    return;
  }
  takeStorageNews();
  startFailure_ = program_.failure();
  if (startFailure_) {
    return;
  }
  noteStart();
  noteOutput();  // Silence counts from here.
  if (!status_ && !verdict_) {
    control_.open(program_);
  }
}

void Supervisor::noteStart() {
  if (startedAt_) {
    return;
  }
  startedAt_ = endedAt_.value_or(wallMicros());
  recordStart();
  if (phase_ == Phase::overdue) {
    phaseEnd_ = SteadyClock::now();
  }
}

void Supervisor::endBriefness() {
  briefUntil_ = kNever;
  try {
    control_.listen();
    recordStart();
  } catch (const std::system_error& error) {
    recordStart();
    stop(Reason::supervisorLost, {ExitCause::lost, error.what()});
  }
}

void Supervisor::recordStart() const {
  if (startedAt_ && briefUntil_ == kNever) {
    std::ignore = record_.append({.startedAt = startedAt_});
  }
}

void Supervisor::takeStorageNews() {
  pod_.storage().takeNews();
  // So that no start deadline limits stageIn.
  if (pod_.storage().hasBegunCopying() && !startedAt_) {
    noteStart();
    if (!status_ && !verdict_) {
      control_.admit(program_);
    }
  }
}

/// Gives the keeper its turn once it alone is left.
void Supervisor::finishStorage() {
  PodStorage& storage = pod_.storage();
  const bool programGaveUp = status_ && storage.isPreparing();
  if (programGaveUp || (phase_ == Phase::finishing && !storage.hasWorkAtTheEnd())) {
    storage.abandon();
    enter(Phase::killing, kFirstKillInterval);
  } else if (status_ && phase_ != Phase::finishing && storage.hasWorkAtTheEnd() &&
             storage.without(ownDescendants()).empty()) {
    noteOutput();  // A copy is no stall.
    const bool endedByItself = !verdict_ && !startFailure_ && !diedOfWarning();
    const KeeperOrder ofStopped = isSpare_ ? KeeperOrder::copyWhatExists : KeeperOrder::upload;
    storage.finish(endedByItself ? KeeperOrder::copyAndUpload : ofStopped);
    enter(Phase::finishing, storageGrace());
    uploadsDue_ = instantIn(kUploadPatience);
    phaseEnd_ = firstStop_ ? phaseEnd_ : limitDue_;
  }
}

void Supervisor::passStorageDeadline() {
  PodStorage& storage = pod_.storage();
  if (!firstStop_) {
    stop(Reason::timeLimit, {ExitCause::timeLimit, ""});
  } else if ((storage.isUploading() || isSpare_) && !isDue(uploadsDue_)) {
    enter(Phase::finishing, kSecond);
  } else {
    verdict_ = {verdict_.value_or(*firstStop_).cause,
                "there was no time left to " + storage.action()};
    storageCut_ = true;
    storage.abandon();
    enter(Phase::killing, 0);
  }
}

Micros Supervisor::storageGrace() const { return std::max(policy_.grace, kLeftoverGrace); }

void Supervisor::takeSignals() {
  std::optional<Reason> requested;
  signalfd_siginfo signal{};
  while (read(signals_.get(), &signal, sizeof signal) > 0) {
    const int number = static_cast<int>(signal.ssi_signo);
    if (number == stopRequestSignal()) {
      if (signal.ssi_errno == addressee_ || signal.ssi_errno == 0) {
        requested = requested.value_or(static_cast<Reason>(signal.ssi_int));
      }
    } else if (number != SIGCHLD) {
      // Before reaping: a shutdown signals the pod too, and its death is then not its own fault.
      stop(Reason::supervisorLost,
           {ExitCause::lost, "its shim was told to stop by SIG" + signalName(number)});
    }
  }
  reap();
  takeStartResult();
  if (requested == Reason::startDeadline && phase_ == Phase::running && !startedAt_) {
    enter(Phase::overdue, kHang);
  } else if (requested) {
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
      control_.close();
      guests_.killAll();
    } else if (guests_.forget(pid)) {
      control_.reaped(pid, status);
    }
  }
  // Orphans come to a subreaper, so it has children for as long as it has descendants.
  treeGone_ = pid < 0;
  // If a wrapping shell dies of the warning, its child may still need the time that is left.
  if (status_ && phase_ == Phase::running && !diedOfWarning()) {
    enter(Phase::lingering, kLinger);
  }
}

void Supervisor::noteOutput() {
  if (!stallLimit_) {
    return;
  }
  silenceDue_ = instantIn(*stallLimit_);
  if (std::exchange(silent_, false)) {
    record_.setSilent(false);
  }
}

void Supervisor::passDeadlines() {
  if (isDue(briefUntil_)) {
    endBriefness();
  }
  if (isDue(warningDue_)) {
    warningDue_ = kNever;
    warn();
  }
  if (isDue(silenceDue_)) {
    silenceDue_ = kNever;
    if (phase_ == Phase::running) {
      silent_ = true;
      record_.setSilent(true);
    }
  }
  if (isDue(phaseEnd_)) {
    passPhaseEnd();
  }
}

void Supervisor::warn() {
  if (warning_ && startedAt_ && program_.startResult() < 0 && phase_ == Phase::running) {
    warnedWith_ = signalNamed(warning_->signal);
    signalAll(guests_.without(tree()), warnedWith_);
  }
}

bool Supervisor::diedOfWarning() const {
  const int status = status_.value_or(0);
  return WIFSIGNALED(status) && WTERMSIG(status) == warnedWith_;
}

void Supervisor::passPhaseEnd() {
  switch (phase_) {
    case Phase::running:
      reap();
      stop(Reason::timeLimit, {ExitCause::timeLimit, ""});
      break;
    case Phase::overdue: {
      takeStartResult();
      const auto hang = program_.hang();
      phase_ = Phase::running;
      stop(Reason::startDeadline,
           {hang ? ExitCause::startFailed : ExitCause::stopped, hang.value_or("")});
      break;
    }
    case Phase::lingering:
      beginGrace(std::min(policy_.grace, kLeftoverGrace));
      break;
    case Phase::finishing:
      passStorageDeadline();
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
  if (!firstStop_ && phase_ == Phase::finishing) {
    enter(Phase::finishing, storageGrace());
    uploadsDue_ = instantIn(kUploadPatience);
  }
  isSpare_ = firstStop_ ? isSpare_ : reason == Reason::peersFinished;
  firstStop_ = firstStop_.value_or(verdict);
  if (phase_ != Phase::running) {
    return;
  }
  verdict_ = std::move(verdict);
  publishFile(stopFile_, concat(nameOf(reason), "\n"), pod_.account().uid());
  takeStartResult();
  control_.close();
  if (program_.startResult() >= 0 && !status_) {
    program_.abandon();
    pod_.storage().abandon();
    startFailure_ = Exit();
    if (verdict_->cause == ExitCause::startFailed) {
      startFailure_->code = kCannotRun;
    }
    enter(Phase::killing, killInterval_);
  } else {
    beginGrace(policy_.grace);
    // As when any terminal goes. An interactive shell ignores the usual stop signal.
    if (reason == Reason::clientGone && streams_.isTerminal() && !status_) {
      program_.signal(SIGHUP);
    }
  }
}

void Supervisor::beginGrace(Micros grace) {
  signalAll(tree(), signalNamed(policy_.signal));
  enter(Phase::stopping, grace);
}

/// They are listed first, so that what a handler starts in order to checkpoint is not signalled.
void Supervisor::signalAll(const std::vector<Process>& processes, int signal) const {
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
}

void Supervisor::enter(Phase phase, Micros duration) {
  phase_ = phase;
  phaseEnd_ = instantIn(duration);
}

std::vector<Process> Supervisor::tree() const {
  // The cgroup is much cheaper to ask, but a privileged process can leave it.
  if (auto members = pod_.storage().without(cgroups_.members());
      !members.empty() && phase_ != Phase::killing) {
    return members;
  }
  return pod_.storage().without(ownDescendants());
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
  } else if (diedOfWarning()) {
    exit.cause = ExitCause::timeLimit;
    exit.message = concat("it did not handle its time warning, SIG", exit.signal);
  } else if (status != 0 && cgroups_.sawOomKill()) {
    exit.cause = ExitCause::outOfMemory;
    exit.message = memoryLimit_ > 0 ? "its memory limit is " + formatBytes(memoryLimit_)
                                    : "the node ran out of memory";
  }
  if (const auto& failure = pod_.storage().failure(); failure && !startFailure_) {
    exit.message += concat(exit.message.empty() ? "" : "; ", failure->message);
    exit.code = exit.cause == ExitCause::exited && status == 0 ? 1 : exit.code;
  }
  exit.dataLost = (pod_.storage().failure() || storageCut_) && !startFailure_;
  if (exit.dataLost && isSpare_ && exit.cause == ExitCause::stopped) {
    exit = {.cause = ExitCause::exited, .code = 1, .message = exit.message, .dataLost = true};
  }
  exit.startedAt = startedAt_;
  exit.endedAt = endedAt_;
  exit.outputCut = output_.wasCut();
  return exit;
}

}  // namespace rota::local
