#include "plugins/kubernetes/sessions/sessions.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/wording.h"
#include "plugins/kubernetes/client/answers.h"
#include "plugins/kubernetes/sessions/port_session.h"
#include "plugins/kubernetes/sessions/socket_session.h"
#include "plugins/local/common/posix.h"
#include "rpc/server/event_loop.h"

namespace rota::kube {
namespace {

/// The first that can close the input alone. Kubernetes has had it since 1.30.
constexpr const char* kStreamProtocol = "v5.channel.k8s.io";

constexpr char kStdinChannel = 0;
constexpr char kStdoutChannel = 1;
constexpr char kStderrChannel = 2;
constexpr char kStatusChannel = 3;
constexpr char kResizeChannel = 4;
constexpr char kCloseChannel = '\xff';

/// A shell runs the command, and marks its output with its own pid and the exit code. Kubernetes
/// can neither signal a command nor give it a variable, and reports success when it loses the node.
/// containerd never ends a session that has unread input, so the shell then reads it all.
/// The arguments: TERM, rows, columns, whether there is no input, and the command.
constexpr std::string_view kPidMark = "rota-pid ";
constexpr std::string_view kExitMark = "\036rota-exit ";
constexpr const char* kRunCommand = R"sh([ -z "$1" ] || export TERM="$1"
[ -z "$2" ] || stty rows "$2" cols "$3" 2>/dev/null
[ $# -gt 4 ] || set -- "$@" "${SHELL:-$(command -v bash || echo /bin/sh)}"
exec 3>&2 2>/dev/null
trap : INT QUIT TERM USR1 USR2
(exec 2>&3 3>&-; [ -z "$4" ] || exec </dev/null; shift 4; echo "rota-pid $$"; exec "$@")
printf '\036rota-exit %s %s.' $$ $? >&3
[ -t 0 ] || cat >/dev/null || while read -r _; do :; done)sh";

/// The arguments: the pid, which as a rule leads a process group, and the signals.
constexpr const char* kSendSignals =
    R"(pid=$1; shift; for name do kill "-$name" "-$pid" || kill "-$name" "$pid"; done)";

std::string streamsQuery(bool isTerminal) {
  return isTerminal ? "&stdin=1&stdout=1&tty=1" : "&stdin=1&stdout=1&stderr=1";
}

std::string execPath(const Api& api, const LivePod& pod, const std::vector<std::string>& words) {
  std::string path = podPath(api, pod.name) + "/exec?container=" + escaped(pod.container);
  for (const std::string& word : words) {
    path += "&command=" + escaped(word);
  }
  return path;
}

std::string problemOfClose(const Response& response) {
  return response.ok() ? "Kubernetes closed the session without a result" : response.message;
}

/// What exec and attach share.
class StreamSession : public SocketSession {
 protected:
  StreamSession(EventLoop& loop, bool isTerminal)
      : SocketSession(loop, isTerminal), isTerminal_(isTerminal) {}

  /// An exit code, or else why there is none.
  virtual void onResult(std::optional<int> exitCode, const std::string& problem) = 0;

  void resize(WindowSize size) {
    write(kResizeChannel, Json{{"Width", size.columns}, {"Height", size.rows}}.dump());
  }

  void control(const SessionInput& input) override {
    if (input.resize && isTerminal_) {
      resize(*input.resize);
    }
    if (input.end) {
      closeInput();
    }
  }

  /// Nothing may follow: a server that has closed would answer with a reset, and drop the output
  /// that it has not yet sent. A terminal has no end but a hang-up.
  void closeInput() {
    if (!isTerminal_ && !std::exchange(dropsData_, true)) {
      write(kCloseChannel, {&kStdinChannel, 1});
    }
  }

  void onMessage(char channel, std::string_view bytes) override {
    if (channel == kStdoutChannel || channel == kStderrChannel) {
      (channel == kStdoutChannel ? output_.out : output_.err) += bytes;
    } else if (channel == kStatusChannel && !bytes.empty()) {
      takeStatus(Json::parse(bytes, nullptr, false));
    }
  }

  void onClose(const Response& response) override { end(std::nullopt, problemOfClose(response)); }

  const bool isTerminal_;

 private:
  void takeStatus(const Json& status) {
    if (textIn(status, {"status"}) == "Success") {
      onResult(0, "");
      return;
    }
    const auto causes = "/details/causes"_json_pointer;
    for (const Json& cause : status.contains(causes) ? status[causes] : Json()) {
      const auto code = local::leadingNumber(textIn(cause, {"message"}));
      if (code && textIn(cause, {"reason"}) == "ExitCode") {
        onResult(static_cast<int>(*code), "");
        return;
      }
    }
    onResult(std::nullopt, "Kubernetes says: " + textIn(status, {"message"}));
  }
};

class CommandSession final : public StreamSession {
 public:
  CommandSession(EventLoop& loop, Api& api, LivePod pod, const SessionRequest& request)
      : StreamSession(loop, request.terminal.has_value()),
        api_(api),
        pod_(std::move(pod)),
        command_(request.command),
        holdsInput_(request.noInput && !request.terminal) {
    const std::optional<WindowSize>& size = request.terminal;
    std::vector<std::string> words{"/bin/sh",
                                   "-c",
                                   kRunCommand,
                                   "rota",
                                   size ? request.term : "",
                                   size ? concat(size->rows) : "",
                                   size ? concat(size->columns) : "",
                                   holdsInput_ ? "none" : ""};
    words.insert(words.end(), command_.begin(), command_.end());
    run(words);
  }
  CommandSession(const CommandSession&) = delete;
  CommandSession& operator=(const CommandSession&) = delete;

  // Kubernetes would leave the command running.
  ~CommandSession() override {
    if (!pid_.empty() && !exitCode_) {
      api_.openAndLeave(signalPath({"HUP", "CONT"}), kStreamProtocol);
    }
  }

 private:
  void run(const std::vector<std::string>& words) {
    open(api_, execPath(api_, pod_, words) + streamsQuery(isTerminal_), kStreamProtocol);
  }

  std::string signalPath(std::vector<std::string> words) const {
    words.insert(words.begin(), {"/bin/sh", "-c", kSendSignals, "rota", pid_});
    return execPath(api_, pod_, words) + "&stdout=1";
  }

  void control(const SessionInput& input) override {
    if (!holdsInput_ || pid_.empty()) {
      StreamSession::control(input);
    }
    if (!input.signal.empty() && !pid_.empty()) {
      signals_[input.signal] =
          api_.openSocket(signalPath({input.signal}), kStreamProtocol,
                          {[](std::string_view /*bytes*/) {}, [](const Response& /*how*/) {}});
    }
  }

  void onMessage(char channel, std::string_view bytes) override {
    if (channel == kStatusChannel) {
      StreamSession::onMessage(channel, bytes);
      return;
    }
    marked() += std::exchange(held_, {});
    StreamSession::onMessage(channel, bytes);
    if (!hasStarted()) {
      takePid();
    }
    if (!pid_.empty() && !exitCode_) {
      takeExitCode();
    }
  }

  std::string& marked() { return isTerminal_ ? output_.out : output_.err; }

  void takeExitCode() {
    constexpr std::size_t kLongestCode = 3;
    const std::string mark = concat(kExitMark, pid_, " ");
    std::string& text = marked();
    const std::size_t whole = text.rfind(mark);
    const std::size_t at = whole != std::string::npos ? whole : text.rfind(mark.front());
    if (at == std::string::npos) {
      return;
    }
    const std::string rest = text.substr(at, mark.size() + kLongestCode + 1);
    if (const std::size_t stop = rest.find('.'); whole == at && stop != std::string::npos) {
      exitCode_ = static_cast<int>(local::leadingNumber(rest.substr(mark.size())).value_or(1));
      text.erase(at, stop + 1);
      closeInput();
    } else if (whole == at ? rest.size() <= mark.size() + kLongestCode : mark.starts_with(rest)) {
      held_ = rest;
      text.erase(at);
    }
  }

  void takePid() {
    std::string& out = output_.out;
    const std::size_t mark = out.find(kPidMark);
    const std::size_t lineEnd = out.find('\n', mark);
    if (lineEnd != std::string::npos) {
      // To kill, a group of 1 means every process.
      const std::int64_t pid = local::leadingNumber(out.substr(mark + kPidMark.size())).value_or(0);
      pid_ = pid > 1 ? concat(pid) : "";
      out.erase(mark, lineEnd + 1 - mark);
    }
    // An image's /bin/sh may be anything.
    if (lineEnd != std::string::npos || out.size() + output_.err.size() > BUFSIZ) {
      start();
    }
  }

  void onResult(std::optional<int> exitCode, const std::string& problem) override {
    // The image has no shell. The command has not run, and no input has been sent.
    if (!hasStarted() && !command_.empty() && exitCode != 0) {
      output_ = {};
      run(command_);
      start();
      return;
    }
    marked() += std::exchange(held_, {});
    if (exitCode_) {
      end(exitCode_);
      return;
    }
    if (exitCode == 0 && (!pid_.empty() || !hasStarted())) {
      end(std::nullopt, "Kubernetes has lost the connection to the pod");
      return;
    }
    exitCode_ = exitCode;
    const bool isMissing = problem.find("no such file") != std::string::npos ||
                           problem.find("executable file not found") != std::string::npos;
    end(isMissing ? 127 : exitCode, problem);
  }

  Api& api_;
  LivePod pod_;
  std::vector<std::string> command_;

  /// Until the exit's mark, which keeps the shell alive. Once it has ended, the node closes the
  /// connection, and the API server's next ping resets it, with the output that is still on its
  /// way.
  bool holdsInput_;

  std::string pid_;
  std::string held_;  // Output that may be the beginning of the exit's mark.
  std::optional<int> exitCode_;
  std::map<std::string, std::unique_ptr<WebSocket>> signals_;
};

/// Kubernetes cannot say where in the log an attachment begins, so all offsets are 0. A program on
/// pipes is only fed, and its output is read in the log. One on a terminal waits for its size, and
/// gets that once the client has dealt with `attachedAt`.
class AttachedSession final : public StreamSession {
 public:
  AttachedSession(EventLoop& loop, Api& api, const LivePod& pod, const SessionRequest& request)
      : StreamSession(loop, request.terminal.has_value()),
        api_(api),
        path_(concat(podPath(api, pod.name), "/attach?container=", escaped(pod.container))),
        size_(request.terminal) {
    open(api, path_ + streamsQuery(isTerminal_), kStreamProtocol);
  }

  void receive(std::function<void(SessionOutput)> done) override {
    if (hasStarted() && !output_.attachedAt && size_) {
      resize(*std::exchange(size_, std::nullopt));
    }
    StreamSession::receive(std::move(done));
  }

 private:
  void control(const SessionInput& input) override {
    if (size_ && input.resize) {
      size_ = input.resize;
    } else {
      StreamSession::control(input);
    }
  }

  void onMessage(char channel, std::string_view bytes) override {
    if (!hasStarted()) {
      output_.attachedAt.emplace();
      start();
    }
    if (isTerminal_ && channel != kStatusChannel && !bytes.empty()) {
      confirming_ = false;
    }
    if (isTerminal_ || channel == kStatusChannel) {
      StreamSession::onMessage(channel, bytes);
    }
  }

  void onClose(const Response& response) override {
    confirming_ = false;
    onResult(std::nullopt, problemOfClose(response));
  }

  void onResult(std::optional<int> exitCode, const std::string& problem) override {
    // The API server reports success when it loses the node, too. A second try tells which it was.
    if (exitCode == 0 && !std::exchange(confirming_, true)) {
      open(api_, path_ + (isTerminal_ ? streamsQuery(true) : "&stdout=1"), kStreamProtocol);
      return;
    }
    const auto says = [&problem](const char* words) {
      return problem.find(words) != std::string::npos;
    };
    // As the kubelet and the runtimes say that the program had ended already.
    constexpr std::array kEndings{"not found", "does not exist", "CONTAINER_EXITED",
                                  "not created or running"};
    const bool hadEnded = confirming_ ? !says("dial") : std::ranges::any_of(kEndings, says);
    end(hadEnded ? 0 : exitCode, hadEnded ? "" : problem);
  }

  Api& api_;
  std::string path_;
  bool confirming_ = false;
  std::optional<WindowSize> size_;  // Until it is sent.
};

}  // namespace

std::unique_ptr<PodSession> openPodSession(EventLoop& loop, Api& api, const LivePod& pod,
                                           const SessionRequest& request) {
  if (request.port) {
    return openPortSession(loop, api, pod, *request.port);
  }
  if (request.attach) {
    return std::make_unique<AttachedSession>(loop, api, pod, request);
  }
  return std::make_unique<CommandSession>(loop, api, pod, request);
}

std::unique_ptr<PodSession> sessionWithProblem(EventLoop& loop, std::string problem) {
  auto session = std::make_unique<SocketSession>(loop, false);
  session->end(std::nullopt, std::move(problem));
  return session;
}

}  // namespace rota::kube
