#include "plugins/kubernetes/tools/pod_endpoints.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/wording.h"
#include "plugins/kubernetes/agenda.h"
#include "plugins/kubernetes/json_view.h"
#include "plugins/kubernetes/sessions/sessions.h"
#include "plugins/kubernetes/tools/layout.h"
#include "plugins/kubernetes/tools/marks.h"
#include "plugins/local/common/endpoint_reports.h"
#include "plugins/local/common/frames.h"
#include "plugins/local/common/posix.h"
#include "plugins/local/common/protocol.h"
#include "rpc/server/event_loop.h"

namespace rota::kube {
namespace {

/// Only the image knows its sshd's port. Prints it in hex, once that listens. An sshd that has
/// gained rights hides its sockets; then any listener counts, unless it may be the node's.
constexpr const char* kAwaitListener = R"sh(
while :; do
  held=$(for process in /proc/[0-9]*; do
    read -r name <$process/comm && [ "$name" = sshd ] && { ls -l $process/fd || echo hidden; }
  done 2>/dev/null)
  for table in /proc/net/tcp /proc/net/tcp6; do
    [ ! -r $table ] || while read -r slot place peer state queues timer resent uid idle inode rest; do
      [ "$state" = 0A ] || continue
      case $0$held in own-network*hidden* | *"socket:[$inode]"*) echo "${place##*:}" && exit ;; esac
    done <$table
  done
  sleep 0.1 || sleep 1 || exit
done)sh";

/// Calls its task after pauses that grow.
class PatientAlarm {
 public:
  PatientAlarm(EventLoop& loop, std::function<void()> task) : clock_(loop, std::move(task)) {}

  void set() { clock_.wakeAt(clock_.steady() + pauseAfterFailures(++failures_)); }
  void succeeded() { failures_ = 0; }
  bool hasFailed() const { return failures_ > 0; }

 private:
  LoopClock clock_;
  std::uint32_t failures_ = 0;
};

struct PodPlace {
  EventLoop& loop;
  Api& api;
  LivePod live;
  std::function<void()> changed;
};

std::string whyEnded(const SessionOutput& last, const std::string& program,
                     const std::string& errors) {
  return !last.problem.empty()
             ? last.problem
             : concat(program, " has ended with code ", *last.exitCode, errors.empty() ? "" : ": ",
                      errors.substr(0, errors.find('\n')));
}

/// One exec of `rota-pod link`, which takes PodAccess records and gives each change of the reports.
class ToolsLink {
 public:
  explicit ToolsLink(const PodPlace& place)
      : place_(place), retry_(place.loop, [this] { open(); }) {
    open();
  }

  void serve(PodAccess access) {
    if (access != access_) {
      access_ = std::move(access);
      isStale_ = true;
      send();
    }
  }

  /// Nothing until the pod has answered, or the link has failed.
  const std::optional<std::vector<EndpointReport>>& reports() const { return reports_; }

 private:
  void open() {
    session_ = openPodSession(place_.loop, place_.api, place_.live,
                              {.key = place_.live.key, .command = {kPodProgram, "link"}});
    frames_ = {};
    errors_.clear();
    isSending_ = false;
    isStale_ = !access_.endpoints.empty();
    send();
    receive();
  }

  void send() {
    if (session_ && isStale_ && !isSending_) {
      isStale_ = false;
      isSending_ = true;
      session_->send({.data = local::framed(access_.pack())}, [this] {
        isSending_ = false;
        send();
      });
    }
  }

  void receive() {
    session_->receive([this](SessionOutput output) {
      constexpr std::size_t kLongestErrors = 512;
      errors_ += output.err.substr(0, kLongestErrors - errors_.size());
      if (!take(output.out)) {
        output.exitCode = 1;
        output.problem = "the pod's tools sent what is no report";
      }
      if (output.exitCode || !output.problem.empty()) {
        fail(output);
      } else {
        receive();
      }
    });
  }

  bool take(std::string_view bytes) {
    frames_.add(bytes);
    try {
      while (const auto record = frames_.next()) {
        reports_ = local::reportsFor(access_, local::reportsIn(*record));
        retry_.succeeded();
        place_.changed();
      }
    } catch (const std::exception&) {
      return false;
    }
    return frames_.held() <= local::kLongestReports;
  }

  /// Endpoints stay open without the API server, and a pod's own end is no news of them.
  void fail(const SessionOutput& last) {
    if (!reports_ || (last.exitCode && retry_.hasFailed())) {
      reports_ = local::refuseAll(access_, whyEnded(last, "rota-pod", errors_));
      place_.changed();
    }
    session_.reset();
    retry_.set();
  }

  const PodPlace& place_;
  PatientAlarm retry_;
  PodAccess access_;
  std::optional<std::vector<EndpointReport>> reports_;
  local::FrameReader frames_;
  std::string errors_;
  bool isStale_ = false;
  bool isSending_ = false;
  std::unique_ptr<PodSession> session_;
};

/// Learns when a manifest's own sshd listens. It is the pod's program, so it then does to the end.
class OwnSshd {
 public:
  OwnSshd(const PodPlace& place, bool hostNetwork)
      : place_(place),
        network_(hostNetwork ? "host-network" : "own-network"),
        retry_(place.loop, [this] { open(); }) {
    open();
  }

  const std::optional<EndpointReport>& report() const { return report_; }

 private:
  void open() {
    session_ = openPodSession(
        place_.loop, place_.api, place_.live,
        {.key = place_.live.key, .command = {"/bin/sh", "-c", kAwaitListener, network_}});
    said_.clear();
    receive();
  }

  void receive() {
    session_->receive([this](const SessionOutput& output) {
      constexpr std::size_t kDigits = 4;
      said_ += output.out.substr(0, kDigits - said_.size());
      if (!output.exitCode && output.problem.empty()) {
        receive();
        return;
      }
      const auto port = static_cast<std::uint16_t>(std::strtoul(said_.c_str(), nullptr, 16));
      report_ = {.accepting = port != 0, .port = port};
      if (port == 0) {
        report_->problem = "cannot see whether its sshd listens: " + whyEnded(output, "sh", "");
        retry_.set();
      }
      place_.changed();
      session_.reset();
    });
  }

  const PodPlace& place_;
  const char* network_;
  PatientAlarm retry_;
  std::optional<EndpointReport> report_;
  std::string said_;
  std::unique_ptr<PodSession> session_;
};

class EndpointsOfPod final : public PodEndpoints {
 public:
  EndpointsOfPod(EventLoop& loop, Api& api, const LivePod& live, JsonView pod, Changed changed)
      : place_{loop, api, live, [this] { update_.wakeAt(update_.steady()); }},
        changed_(std::move(changed)),
        update_(loop, [this] { update(); }),
        askAgain_(loop,
                  [this] {
                    asking_.reset();
                    place_.changed();
                  }),
        probed_(pod["metadata"]["annotations"][kProbedAnnotation].text()),
        ownSshd_(pod["metadata"]["annotations"][kOwnSshdAnnotation].text()),
        hostNetwork_(pod["spec"]["hostNetwork"].isTrue()),
        hasTools_(pod["spec"]["initContainers"].itemWith("name", kToolsName)),
        rights_(
            pod["spec"]["containers"].itemWith("name", live.container)["securityContext"].dump()) {
    read(pod);
  }

  void serve(const PodAccess& access, const std::string& toolsImage) override {
    access_ = access;
    toolsImage_ = toolsImage;
    place_.changed();
  }

  void podChanged(const Json& pod) override { read(JsonView(pod)); }

 private:
  void read(JsonView pod) {
    const JsonView status = pod["status"];
    isReady_ =
        status["containerStatuses"].itemWith("name", place_.live.container)["ready"].isTrue();
    if (pod["spec"]["ephemeralContainers"].itemWith("name", kToolsName)) {
      areToolsAsked_ = true;
      takeToolsState(status["ephemeralContainerStatuses"].itemWith("name", kToolsName)["state"]);
    }
    place_.changed();
  }

  void takeToolsState(JsonView state) {
    const JsonView ended = state["terminated"];
    const JsonView cause = ended ? ended : state["waiting"];
    hasTools_ = ended["exitCode"].number() == 0;
    const std::string& message = cause["message"].text();
    toolsProblem_ = message.empty() && !ended
                        ? ""
                        : concat("Rota's tools have not come: ", cause["reason"].text(),
                                 message.empty() ? "" : ": ", message);
  }

  bool isOwnSshd(const EndpointSpec& spec) const {
    return spec.kind == EndpointKind::ssh && !ownSshd_.empty();
  }

  void update() {
    PodAccess ofTools = access_;
    ofTools.address = place_.live.ip;
    std::erase_if(ofTools.endpoints, [this](const EndpointSpec& spec) {
      return spec.name == probed_ || isOwnSshd(spec);
    });
    if (!ofTools.endpoints.empty() && hasTools_) {
      (link_ ? *link_ : link_.emplace(place_)).serve(std::move(ofTools));
    } else if (!ofTools.endpoints.empty()) {
      askForTools();
    }
    if (ownSshd_ == "true" && !sshd_ && !access_.endpoints.empty()) {
      sshd_.emplace(place_, hostNetwork_);
    }
    // After a restart, an early word would call pending what is running.
    if ((link_ && !link_->reports()) || (sshd_ && !sshd_->report())) {
      return;
    }
    std::vector<EndpointReport> reports;
    for (const EndpointSpec& spec : access_.endpoints) {
      EndpointReport& report = reports.emplace_back(reportOf(spec));
      report.name = spec.name;
      report.host = place_.live.ip;
    }
    if (reports != told_) {
      told_ = reports;
      Changed(changed_).operator()(reports);  // It may destroy this object.
    }
  }

  EndpointReport reportOf(const EndpointSpec& spec) const {
    if (spec.name == probed_) {
      const std::uint16_t port = spec.port.value_or(0);
      return {.accepting = isReady_,
              .port = port,
              .problem = isReady_ ? "" : concat("nothing listens on port ", port)};
    }
    if (isOwnSshd(spec)) {
      return sshd_ ? *sshd_->report()
                   : EndpointReport{.problem =
                                        "the job brings its own sshd, and this pod runs "
                                        "none; use `rota exec`"};
    }
    if (!link_) {
      return {.problem = toolsProblem_};
    }
    const auto report = std::ranges::find(*link_->reports(), spec.name, &EndpointReport::name);
    return report == link_->reports()->end() ? EndpointReport() : *report;
  }

  /// An ephemeral container copies them into the volume that each pod has for that.
  void askForTools() {
    if (areToolsAsked_ || asking_) {
      return;
    }
    if (toolsImage_.empty()) {
      toolsProblem_ = "it needs Rota's tools, and the config file names no `kubernetes.toolsImage`";
      return;
    }
    Json patch;
    patch["spec"]["ephemeralContainers"].push_back(
        {{"name", kToolsName},
         {"image", toolsImage_},
         {"command", Json::array({kPodProgram, "install"})},
         {"terminationMessagePolicy", "FallbackToLogsOnError"},
         {"securityContext", Json::parse(rights_)},
         {"volumeMounts", Json::array({{{"name", kToolsName}, {"mountPath", kToolsTarget}}})}});
    asking_ = place_.api.send(
        {"PATCH", podPath(place_.api, place_.live.name) + "/ephemeralcontainers", patch.dump(),
         "application/strategic-merge-patch+json"},
        [this](const Response& response) {
          if (!response.ok() && !areToolsAsked_) {
            toolsProblem_ = "cannot add Rota's tools to the pod: " + response.message;
            askAgain_.set();
            place_.changed();
          }
        });
  }

  PodPlace place_;
  Changed changed_;
  LoopClock update_;
  PatientAlarm askAgain_;

  // From the pod.
  std::string probed_;
  std::string ownSshd_;
  bool hostNetwork_;
  bool hasTools_;
  std::string rights_;  // The main container's securityContext.
  bool isReady_ = false;
  bool areToolsAsked_ = false;
  std::string toolsProblem_;

  PodAccess access_;
  std::string toolsImage_;
  std::vector<EndpointReport> told_;
  Subscription asking_;
  std::optional<ToolsLink> link_;
  std::optional<OwnSshd> sshd_;
};

}  // namespace

std::unique_ptr<PodEndpoints> PodEndpoints::create(EventLoop& loop, Api& api, const LivePod& live,
                                                   const Json& pod, Changed changed) {
  return std::make_unique<EndpointsOfPod>(loop, api, live, JsonView(pod), std::move(changed));
}

void takeToolsReport(const std::string& terminationMessage, Exit& exit) {
  constexpr std::size_t kLongestMessage = 1000;
  const bool byItself = exit.cause == ExitCause::exited || exit.cause == ExitCause::signaled;
  std::string loss;
  for (const std::string_view line : local::split(terminationMessage, '\n')) {
    const auto after = [&line](std::string_view mark) {
      return line.starts_with(mark)
                 ? std::optional(std::string(line.substr(mark.size(), kLongestMessage)))
                 : std::nullopt;
    };
    if (const auto why = after(kStartFailedMark); why && byItself && exit.code != 0) {
      exit.cause = ExitCause::startFailed;
      exit.message = *why;
    } else if (const auto lost = after(kDataLostMark)) {
      loss = *lost;
    } else if (const auto code = after(kWarnedMark);
               code && byItself && exit.code && concat(*exit.code) == *code) {
      exit.cause = ExitCause::timeLimit;
      exit.message = "it did not handle its time warning";
    }
  }
  if (!loss.empty() && exit.cause != ExitCause::startFailed) {
    exit.dataLost = true;
    exit.message = loss;
  }
}

}  // namespace rota::kube
