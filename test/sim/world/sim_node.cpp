#include "test/sim/world/sim_node.h"

#include <algorithm>

#include "core/wording.h"

namespace rota::sim {
namespace {

constexpr int kCodeAfterTerm = 128 + 15;
constexpr int kCodeAfterKill = 128 + 9;
constexpr const char* kSickness = "the health command failed";

}  // namespace

SimNode::SimNode(NodeInfo info, const SimClock& clock, const Witnesses& witnesses)
    : info_(std::move(info)), clock_(clock), witnesses_(witnesses) {
  info_.boot = isOfKubernetes() ? "" : concat("boot-", boots_);
}

void SimNode::start(const Launch& launch) { send({Call::Kind::start, launch.key, launch}); }

void SimNode::stop(const AttemptKey& key, Reason reason) {
  send({.kind = Call::Kind::stop, .key = key, .reason = reason});
}

void SimNode::forget(const AttemptKey& key) { send({Call::Kind::forget, key}); }

void SimNode::recover() { send({Call::Kind::recover}); }

void SimNode::serve(const PodAccess& access) {
  send({.kind = Call::Kind::serve, .key = access.key, .access = access});
}

void SimNode::pruneOutput(const KeepLimit& /*limit*/) {
  if (calls_.empty()) {
    std::erase_if(markers_, [this](const AttemptKey& key) {
      return !processes_.contains(key) && !exits_.contains(key) && !boundTo_.contains(key);
    });
  }
}

void SimNode::survey(const std::vector<std::string>& paths) {
  send({.kind = Call::Kind::survey, .hostPaths = paths});
}

// A session changes no state, so the engine has no part in it.
std::unique_ptr<PodSession> SimNode::openSession(const SessionRequest& /*request*/) {
  throw Violation("the engine opens a session");
}

// Simulated programs write nothing.
void SimNode::readOutput(const OutputCursor& /*cursor*/, std::size_t /*limit*/,
                         std::function<void(OutputChunk)> done) {
  done({});
}

Subscription SimNode::watchOutput(const AttemptKey& /*key*/, std::function<void()> /*changed*/) {
  return nullptr;
}

void SimNode::spawn(const Launch& launch) {
  if (exits_.contains(launch.key) || !markers_.insert(launch.key).second) {
    return;
  }
  if (launch.booking.boot != info_.boot) {
    record(launch.key, {.cause = ExitCause::lost, .message = "it was booked in another boot"});
  } else if (!passesHealthCheck()) {
    record(launch.key, {.cause = ExitCause::unhealthy, .message = kSickness});
  } else if (isOfKubernetes() && !isUnbound() && !hasRoomFor(launch)) {
    record(launch.key, {.cause = ExitCause::outraced, .message = "Insufficient cpu"});
  } else if (!launch.problem.empty()) {
    record(launch.key, {.cause = ExitCause::startFailed,
                        .code = 126,
                        .message = launch.problem,
                        .endedAt = clock_.wall()});
  } else if (launch.command.front() == kMissingProgram) {
    record(launch.key, {.cause = ExitCause::startFailed,
                        .code = 127,
                        .message = kMissingProgram + ": No such file or directory",
                        .endedAt = clock_.wall()});
  } else {
    tell(witnesses_, &Witness::spawned, *this, launch);
    run(processes_[launch.key] = {launch});
  }
}

void SimNode::run(Process& process) {
  const Launch& launch = process.launch;
  if (slow_ || process.startedAt || process.ending) {
    return;
  }
  if (isUnbound() || launch.command.front() == kHangingProgram) {
    reportWait(process);
    return;
  }
  process.startedAt = clock_.wall();
  if (launch.timeLimit) {
    process.limitAt = clock_.steady() + *launch.timeLimit;
  }
  report({Report::Kind::started, {launch.key, process.startedAt}});
  reportEndpoints(process);
}

bool SimNode::reportEndpoints(Process& process) {
  constexpr std::uint16_t kFirstOwnPort = 40'000;
  const Launch& launch = process.launch;
  std::vector<EndpointReport> endpoints;
  const PodAccess access = launch.access.value_or(PodAccess());
  for (const EndpointSpec& spec : access.endpoints) {
    const auto own =
        static_cast<std::uint16_t>(kFirstOwnPort + 10 * launch.key.attempt + launch.key.index);
    endpoints.push_back({spec.name, process.accepting, spec.port.value_or(own),
                         process.accepting ? "" : "nothing listens"});
    if (process.accepting) {
      tell(witnesses_, &Witness::opened, launch.key, endpoints.back());
    }
  }
  if (std::exchange(process.endpoints, endpoints) == endpoints) {
    return false;
  }
  report({Report::Kind::endpoints, {.key = launch.key, .endpoints = endpoints}});
  return true;
}

bool SimNode::setAccepting(const AttemptKey& key, bool accepting) {
  Process& process = processes_.at(key);
  if (!process.startedAt || !process.launch.access) {
    return false;
  }
  process.accepting = accepting;
  return reportEndpoints(process);
}

void SimNode::takeSurvey(const std::vector<std::string>& paths) {
  std::vector<std::string> found;
  std::ranges::set_intersection(paths, hostPaths, std::back_inserter(found));
  if (std::exchange(info_.hostPaths, found) != found) {
    reportNode();
  }
}

void SimNode::setSlow(bool slow) {
  slow_ = slow;
  for (auto& [key, process] : processes_) {
    run(process);
  }
}

bool SimNode::passesHealthCheck() {
  if (isOfKubernetes()) {
    return true;
  }
  const std::string problem = sick_ ? kSickness : "";
  if (std::exchange(info_.healthProblem, problem) != problem) {
    reportNode();
  }
  return !sick_;
}

void SimNode::setSick(bool sick) {
  sick_ = sick;
  if (!sick) {
    passesHealthCheck();
  }
}

bool SimNode::setSilent(const AttemptKey& key, bool silent) {
  Process& process = processes_.at(key);
  if (!process.launch.stallLimit || !process.startedAt || process.silent == silent) {
    return false;
  }
  process.silent = silent;
  if (silent) {
    tell(witnesses_, &Witness::fellSilent, key);
  }
  report({Report::Kind::silent, {.key = key, .silent = silent}});
  return true;
}

void SimNode::stopProcess(const Call& call) {
  Process& process = processes_.at(call.key);
  const bool hangs = call.reason == Reason::startDeadline && !slow_ &&
                     process.launch.command.front() == kHangingProgram;
  signal(process, hangs ? ExitCause::startFailed : ExitCause::stopped);
}

void SimNode::signal(Process& process, ExitCause cause) {
  if (!process.ending) {
    process.ending = Exit{.cause = cause, .code = kCodeAfterKill, .signal = "KILL"};
    process.killAt = clock_.steady() + process.launch.stop.grace;
  }
}

void SimNode::record(const AttemptKey& key, const Exit& exit) {
  exits_[key] = exit;
  tell(witnesses_, &Witness::exited, key, exit);
  report({Report::Kind::ended, {key, exit.startedAt, exit}});
}

void SimNode::end(AttemptKey key, Exit exit) {  // NOLINT(performance-unnecessary-value-param)
  const Process& process = processes_.at(key);
  if (process.ending) {
    exit.cause = process.ending->cause;
  } else if (exit.code != 0 && !passesHealthCheck()) {
    exit.cause = ExitCause::unhealthy;
    exit.message = kSickness;
  }
  exit.startedAt = process.startedAt;
  exit.endedAt = clock_.wall();
  processes_.erase(key);
  record(key, exit);
}

bool SimNode::heedSignal(const AttemptKey& key) {
  const Process& process = processes_.at(key);
  if (!process.ending || process.ending->cause == ExitCause::lost ||
      process.launch.command.front() == kStubbornProgram) {
    return false;
  }
  end(key, {.code = kCodeAfterTerm, .signal = "TERM"});
  return true;
}

void SimNode::killSupervisor(const AttemptKey& key) {
  Process& process = processes_.at(key);
  process.ending = Exit{.cause = ExitCause::lost};
  process.killAt = clock_.steady() + kSecond;
}

void SimNode::wipe(const AttemptKey& key) {
  markers_.erase(key);
  processes_.erase(key);
}

void SimNode::reboot(bool keepsExits, std::optional<NodeInfo> hardware) {
  if (isOfKubernetes()) {
    for (const auto& [key, process] : processes_) {
      disrupt(key);
    }
    return;
  }
  cut();
  processes_.clear();
  markers_.clear();
  if (!keepsExits) {
    exits_.clear();
  }
  if (hardware) {
    info_ = std::move(*hardware);
  }
  info_.boot = concat("boot-", ++boots_);
}

std::optional<Micros> SimNode::nextDeadline() const {
  std::optional<Micros> next;
  for (const auto& [key, process] : processes_) {
    if (const auto due = process.ending ? process.killAt : process.limitAt) {
      next = std::min(next.value_or(*due), *due);
    }
  }
  return next;
}

void SimNode::enforceDeadlines() {
  for (auto next = processes_.begin(); next != processes_.end();) {
    auto& [key, process] = *next++;
    if (process.limitAt && *process.limitAt <= clock_.steady()) {
      signal(process, ExitCause::timeLimit);
    }
    if (process.ending && process.killAt <= clock_.steady()) {
      end(key, *process.ending);
    }
  }
}

void SimNode::cut() {
  if (!cut_) {
    report({Report::Kind::unreachable});
    cut_ = true;
    linkKnown_ = false;
    ++link_;
    calls_.clear();
  }
}

void SimNode::killAgent() {
  std::erase_if(reports_, [](const Report& report) { return !report.isOrdered(); });
  cut();
}

void SimNode::loseApi() {
  cut();
  reports_.clear();
  silentSince_ = silentSince_.value_or(clock_.steady());
}

void SimNode::heal() {
  cut_ = false;
  reportNode();
}

void SimNode::connect(Engine* sink) {
  sink_ = sink;
  linkKnown_ = false;
  silentSince_ = clock_.steady();
  calls_.clear();
  reports_.clear();
}

void SimNode::send(Call call) {
  tell(witnesses_, &Witness::called, *this, call);
  if (!cut_ && (linkKnown_ || call.kind == Call::Kind::recover)) {
    calls_.push_back(std::move(call));
  }
}

void SimNode::deliverCall() {
  const Call call = std::move(calls_.front());
  calls_.pop_front();
  if (const auto bound = boundTo_.find(call.key); bound == boundTo_.end()) {
    obey(call);
  } else if (!bound->second->isCut()) {
    bound->second->obey(call);
  }
}

void SimNode::obey(const Call& call) {
  switch (call.kind) {
    case Call::Kind::start:
      spawn(call.launch);
      break;
    case Call::Kind::stop:
      markers_.insert(call.key);
      if (processes_.contains(call.key)) {
        stopProcess(call);
      } else if (!exits_.contains(call.key)) {
        record(call.key, {.cause = ExitCause::stopped});
      }
      break;
    case Call::Kind::forget:
      exits_.erase(call.key);
      break;
    case Call::Kind::recover:
      reportNode();
      break;
    case Call::Kind::serve:
      if (processes_.contains(call.key) && processes_.at(call.key).startedAt) {
        processes_.at(call.key).launch.access = call.access;
        reportEndpoints(processes_.at(call.key));
      }
      break;
    case Call::Kind::survey:
      takeSurvey(call.hostPaths);
      break;
  }
}

void SimNode::report(Report report) {
  if (sink_ != nullptr && !cut_) {
    report.link = link_;
    reports_.push_back(std::move(report));
  }
}

void SimNode::reportNode() {
  NodeReport node{info_};
  for (const auto& [key, process] : processes_) {
    node.attempts.push_back({key, process.startedAt, {}, process.silent, process.endpoints});
  }
  for (const auto& [key, exit] : exits_) {
    node.attempts.push_back({key, exit.startedAt, exit});
  }
  Report found{.kind = Report::Kind::found, .node = std::move(node)};
  for (const auto& [key, target] : boundTo_) {
    if (target->processes_.contains(key) || target->exits_.contains(key)) {
      found.bound[key] = target->info_.name;
    }
  }
  report(std::move(found));
}

std::size_t SimNode::deliverableReports() const {
  const auto barrier = std::ranges::find_if(reports_, &Report::isOrdered);
  return barrier == reports_.end() ? reports_.size() : barrier - reports_.begin() + 1;
}

void SimNode::deliverReport(std::size_t index) {
  Report report = std::move(reports_.at(index));
  reports_.erase(reports_.begin() + static_cast<std::ptrdiff_t>(index));
  const auto& [key, startedAt, exit, silent, endpoints] = report.attempt;
  for (const auto& [pod, node] : report.bound) {
    sink_->attemptBound(pod, node);
    // The engine has never heard of that node.
    if (const Pod* live = sink_->state().livePod(pod); live && live->booking.node == kUnbound) {
      report.node.attempts.push_back({pod});
    }
    tell(witnesses_, &Witness::betweenCommands);
  }
  if (isOfKubernetes()) {
    sink_->attemptBound(key, info_.name);
    tell(witnesses_, &Witness::betweenCommands);
  }
  switch (report.kind) {
    case Report::Kind::bound:
      break;
    case Report::Kind::waits:
      sink_->attemptWaits(key, wait());
      break;
    case Report::Kind::found:
      linkKnown_ = report.link == link_;
      silentSince_.reset();
      sink_->nodeFound(*this, report.node);
      break;
    case Report::Kind::unreachable:
      silentSince_ = silentSince_.value_or(clock_.steady());
      sink_->nodeUnreachable(info_.name);
      break;
    case Report::Kind::silent:
      sink_->attemptSilent(key, silent);
      break;
    case Report::Kind::endpoints:
      sink_->endpointsChanged(key, endpoints);
      break;
    case Report::Kind::started:
      sink_->attemptStarted(key, *startedAt);
      break;
    case Report::Kind::ended:
      sink_->attemptEnded(*this, key, *exit);
      break;
  }
}

bool SimNode::repeatReport(std::size_t index) {
  if (reports_.at(index).isOrdered()) {
    return false;
  }
  reports_.push_back(Report(reports_[index]));
  return true;
}

bool SimNode::loseReport(std::size_t index) {
  if (reports_.at(index).isOrdered()) {
    return false;
  }
  reports_.erase(reports_.begin() + static_cast<std::ptrdiff_t>(index));
  reportNode();
  return true;
}

}  // namespace rota::sim
