#include "plugins/local/shim/session.h"

#include <sys/wait.h>

#include "plugins/local/shim/waiting.h"

namespace rota::local {
namespace {

/// What waits for a slow client. A terminal's is small, so that Ctrl-C soon shows its effect.
constexpr std::size_t kPipeBacklog = std::size_t{256} << 10;
constexpr std::size_t kTerminalBacklog = std::size_t{32} << 10;

}  // namespace

int exitCodeOf(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Session::Session(Channel& daemon, Guests& guests, const SessionRequest& request)
    : daemon_(daemon),
      ownStreams_(std::in_place, request.terminal ? InputKind::terminal : InputKind::pipe,
                  request.terminal.value_or(WindowSize()), guests.pod().account().uid()),
      streams_(*ownStreams_) {
  Program::Command command{request.command, streams_.ends()};
  if (command.words.empty()) {
    const std::string shell = guests.pod().variable("SHELL").value_or("");
    command.words = {shell.empty() ? "/bin/sh" : shell};
  }
  if (request.terminal && !request.term.empty()) {
    command.env = {{"TERM", request.term}};
  }
  program_ = &guest_.emplace(guests.start(std::move(command)));
  streams_.closeEnds();
}

Session::Session(Channel& daemon, const Program& first, Streams& streams)
    : daemon_(daemon), streams_(streams), program_(&first) {
  output_.attachedAt = streams.offsets();
}

Session::~Session() {
  if (guest_ && program_ != nullptr) {
    program_->signal(SIGHUP);
    program_->signal(SIGCONT);
  }
}

bool Session::hasRoomForOutput() const {
  return output_.out.size() + output_.err.size() <
         (streams_.isTerminal() ? kTerminalBacklog : kPipeBacklog);
}

void Session::take(const ShimCall& call) {
  outputWanted_ = outputWanted_ || call.receive;
  if (!call.input || ended_) {
    return;
  }
  streams_.give(*call.input);
  takenOwed_ = takenOwed_ || !call.input->data.empty();
  if (!call.input->signal.empty() && program_ != nullptr) {
    program_->signal(signalNamed(call.input->signal));
  }
}

void Session::show(Streams::Name stream, std::string_view bytes) {
  (stream == Streams::kOut ? output_.out : output_.err) += bytes;
}

void Session::watch(std::vector<pollfd>& sources) const {
  if (!ownStreams_ || ended_) {
    return;
  }
  sources.push_back({streams_.sink(), POLLOUT, 0});
  if (hasRoomForOutput()) {
    sources.push_back({streams_.source(Streams::kOut), POLLIN, 0});
    sources.push_back({streams_.source(Streams::kErr), POLLIN, 0});
  }
}

void Session::advance() {
  if (ended_) {
    return;
  }
  streams_.flush();
  if (takenOwed_ && streams_.sink() < 0) {
    takenOwed_ = false;
    daemon_.send(ShimReply{.taken = true}.pack());
  }
  if (ownStreams_ && hasRoomForOutput()) {
    show(Streams::kOut, streams_.read(Streams::kOut));
    show(Streams::kErr, streams_.read(Streams::kErr));
  }
  if (outputWanted_ && output_ != SessionOutput()) {
    outputWanted_ = false;
    daemon_.send(ShimReply{.output = std::exchange(output_, {})}.pack());
  }
}

void Session::reaped(pid_t pid, int status, const std::string& problem) {
  if (!guest_ || ended_ || guest_->pid() != pid) {
    return;
  }
  streams_.drain([this](Streams::Name stream, std::string_view bytes) { show(stream, bytes); });
  guest_->takeStartResult();
  if (const auto failure = guest_->failure()) {
    end(failure->code, failure->message);
  } else {
    end(exitCodeOf(status), WIFSIGNALED(status) ? problem : "");
  }
}

void Session::end(std::optional<int> exitCode, const std::string& problem) {
  forgetProgram();
  ended_ = true;
  output_.exitCode = exitCode;
  output_.problem = problem;
  daemon_.send(ShimReply{.output = std::exchange(output_, {})}.pack());
}

}  // namespace rota::local
