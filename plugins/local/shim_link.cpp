#include "plugins/local/shim_link.h"

#include <deque>

namespace rota::local {
namespace {

/// Reached only by a caller that goes on sending to a shim that is suspended.
constexpr std::size_t kMostUnsent = std::size_t{8} << 20;

class ShimSession final : public PodSession {
 public:
  explicit ShimSession(uv_loop_s* loop) : timer_(loop, [this] { callBack(); }) {}

  void open(uv_loop_s* loop, const Path& socket, const SessionRequest& request) {
    link_.emplace(loop, socket, [this](std::optional<ShimReply> reply) {
      take(std::move(reply).value_or(ShimReply{.output = problem("the pod has ended")}));
    });
    link_->send({.open = request});
  }

  void fail(std::string why) { take({.output = problem(std::move(why))}); }

  void send(const SessionInput& input, std::function<void()> taken) override {
    if (link_ && link_->unsent() > kMostUnsent) {
      fail("the pod's shim does not answer");
    }
    if (link_ && !end_) {
      link_->send({.input = input});
    }
    if (end_ || input.data.empty()) {
      post(std::move(taken));
    } else {
      taken_ = std::move(taken);
    }
  }

  void receive(std::function<void(SessionOutput)> done) override {
    done_ = std::move(done);
    if (!outputs_.empty() || end_) {
      handOver();
    } else if (link_) {
      link_->send({.receive = true});
    }
  }

 private:
  static SessionOutput problem(std::string why) { return {.problem = std::move(why)}; }

  void take(ShimReply reply) {
    if (end_) {
      return;
    }
    if (reply.output) {
      if (reply.output->exitCode || !reply.output->problem.empty()) {
        end_ = {.exitCode = reply.output->exitCode, .problem = reply.output->problem};
        post([] {});  // Closes the link, even if the caller never asks for the end.
      }
      outputs_.push_back(std::move(*reply.output));
      handOver();
    }
    if (taken_ && (reply.taken || end_)) {
      post(std::exchange(taken_, nullptr));
    }
  }

  void handOver() {
    if (!done_) {
      return;
    }
    SessionOutput output = end_.value_or(SessionOutput());
    if (!outputs_.empty()) {
      output = std::move(outputs_.front());
      outputs_.pop_front();
    }
    post([done = std::exchange(done_, nullptr), output = std::move(output)]() mutable {
      done(std::move(output));
    });
  }

  void post(std::function<void()> call) {
    calls_.push_back(std::move(call));
    timer_.start({});
  }

  /// One at a time and last of all, since it may destroy this.
  void callBack() {
    if (end_) {
      link_.reset();
    }
    const std::function<void()> call = std::move(calls_.front());
    calls_.pop_front();
    if (!calls_.empty()) {
      timer_.start({});
    }
    call();
  }

  std::optional<ShimLink> link_;
  std::deque<SessionOutput> outputs_;
  std::optional<SessionOutput> end_;
  std::function<void()> taken_;
  std::function<void(SessionOutput)> done_;
  std::deque<std::function<void()>> calls_;
  Timer timer_;
};

}  // namespace

ShimLink::ShimLink(uv_loop_s* loop, const Path& socket, Replied replied)
    : replied_(std::move(replied)), channel_(connectTo(socket)) {
  poll_.emplace(loop, channel_.fd(), [this] { advance(); });
}

void ShimLink::send(const ShimCall& call) {
  channel_.send(call.pack());
  watchForRoom();
}

void ShimLink::advance() {
  channel_.flush();
  while (const auto record = channel_.receive()) {
    replied_(ShimReply::unpack(*record));
  }
  if (channel_.hasEnded()) {
    poll_.reset();
    replied_(std::nullopt);
  }
  watchForRoom();
}

void ShimLink::watchForRoom() {
  if (poll_) {
    poll_->alsoWhenWritable(channel_.unsent() > 0);
  }
}

std::unique_ptr<PodSession> openShimSession(uv_loop_s* loop, const Path& socket,
                                            const SessionRequest& request) {
  auto session = std::make_unique<ShimSession>(loop);
  session->open(loop, socket, request);
  return session;
}

std::unique_ptr<PodSession> failedSession(uv_loop_s* loop, std::string problem) {
  auto session = std::make_unique<ShimSession>(loop);
  session->fail(std::move(problem));
  return session;
}

}  // namespace rota::local
