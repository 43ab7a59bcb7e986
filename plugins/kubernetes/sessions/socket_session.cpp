#include "plugins/kubernetes/sessions/socket_session.h"

#include <algorithm>

#include "rpc/server/event_loop.h"

namespace rota::kube {
namespace {

/// What waits for a slow client. A terminal's is small, so that Ctrl-C soon shows its effect.
constexpr std::size_t kPipeBacklog = std::size_t{256} << 10;
constexpr std::size_t kTerminalBacklog = std::size_t{32} << 10;

}  // namespace

SocketSession::SocketSession(EventLoop& loop, bool isTerminal)
    : backlog_(isTerminal ? kTerminalBacklog : kPipeBacklog),
      soon_(loop.uv(), [this] { advance(); }) {}

SocketSession::~SocketSession() { *gone_ = true; }

void SocketSession::send(const SessionInput& input, std::function<void()> taken) {
  // A signal must not wait behind data that the program does not read.
  const bool overtakes = input.data.empty() && !input.end;
  inputs_.insert(overtakes ? firstWithData() : inputs_.end(), {input, std::move(taken)});
  soon_.start({});
}

void SocketSession::receive(std::function<void(SessionOutput)> done) {
  receiver_ = std::move(done);
  soon_.start({});
}

void SocketSession::end(std::optional<int> exitCode, std::string problem) {
  if (std::exchange(ended_, true)) {
    return;
  }
  socket_.reset();
  writing_ = false;
  output_.exitCode = exitCode;
  output_.problem = std::move(problem);
  start();
}

void SocketSession::open(Api& api, const std::string& path, const std::string& protocol) {
  const auto message = [this](std::string_view bytes) {
    if (!bytes.empty()) {
      onMessage(bytes.front(), bytes.substr(1));
      pauseIfFull();
      soon_.start({});
    }
  };
  paused_ = false;
  writing_ = false;
  socket_ =
      api.openSocket(path, protocol, {message, [this](const Response& how) { onClose(how); }});
}

void SocketSession::write(char channel, std::string_view bytes) {
  if (socket_) {
    socket_->send(channel + std::string(bytes), nullptr);
  }
}

void SocketSession::start() {
  started_ = true;
  soon_.start({});
}

std::deque<SocketSession::Input>::iterator SocketSession::firstWithData() {
  return std::ranges::find_if(inputs_, [](const Input& one) { return !one.input.data.empty(); });
}

void SocketSession::pauseIfFull() {
  paused_ = output_.out.size() + output_.err.size() >= backlog_;
  if (socket_) {
    socket_->pause(paused_);
  }
}

void SocketSession::advance() {
  const auto gone = gone_;
  while (started_ && !inputs_.empty()) {
    SessionInput& input = inputs_.front().input;
    if (!ended_ && !input.data.empty() && (writing_ || !dropsData_)) {
      if (!std::exchange(writing_, true)) {
        socket_->send('\0' + input.data, [this] {
          writing_ = false;
          firstWithData()->input.data.clear();
          soon_.start({});
        });
      }
      break;
    }
    if (!ended_) {
      control(input);
    }
    const auto taken = std::move(inputs_.front().taken);
    inputs_.pop_front();
    if (taken) {
      taken();
    }
    if (*gone) {
      return;
    }
  }
  if (started_ && receiver_ && output_ != SessionOutput()) {
    // The end is given to each later call too.
    SessionOutput next{.exitCode = output_.exitCode, .problem = output_.problem};
    std::swap(next, output_);
    pauseIfFull();
    std::exchange(receiver_, nullptr)(std::move(next));
  }
}

}  // namespace rota::kube
