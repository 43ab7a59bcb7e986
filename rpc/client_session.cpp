#include "rpc/client_session.h"

#include <kj/async-unix.h>
#include <poll.h>

#include <algorithm>
#include <list>

#include "core/schema/launch.codec.h"
#include "rpc/client.h"
#include "rpc/session_calls.h"

namespace rota {

struct ClientSession::Impl final : kj::TaskSet::ErrorHandler {
  Impl(std::shared_ptr<kj::AsyncIoContext> context, wire::Session::Client opened)
      : io(std::move(context)), session(std::move(opened)) {}

  void taskFailed(kj::Exception&& exception) override {
    error.emplace(std::move(exception));
    wake();
  }

  void wake() {
    hasNews = true;
    if (waker.get() != nullptr) {
      waker->fulfill();
    }
  }

  void sleep(std::span<const int> descriptors) {
    using Observer = kj::UnixEventPort::FdObserver;
    std::list<Observer> observers;
    auto [woken, fulfiller] = kj::newPromiseAndFulfiller<void>();
    waker = std::move(fulfiller);
    for (const int fd : descriptors) {
      Observer& observer = observers.emplace_back(io->unixEventPort, fd, Observer::OBSERVE_READ);
      woken = woken.exclusiveJoin(observer.whenBecomesReadable());
    }
    woken.wait(io->waitScope);
  }

  std::shared_ptr<kj::AsyncIoContext> io;
  wire::Session::Client session;
  bool hasRoom = true;
  bool receiving = false;
  bool hasNews = false;
  std::optional<SessionOutput> output;
  std::optional<kj::Exception> error;
  kj::Own<kj::PromiseFulfiller<void>> waker;
  kj::TaskSet calls{*this};
};

ClientSession makeClientSession(std::shared_ptr<kj::AsyncIoContext> io,
                                wire::Session::Client session) {
  return ClientSession(std::make_unique<ClientSession::Impl>(std::move(io), std::move(session)));
}

ClientSession::ClientSession(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
ClientSession::ClientSession(ClientSession&&) noexcept = default;

ClientSession::~ClientSession() {
  if (impl_) {
    const auto io = impl_->io;
    impl_.reset();
    // Sends the hang-up. While an exception unwinds, KJ would print a failure and not throw it.
    if (std::uncaught_exceptions() == 0) {
      io->waitScope.poll();
    }
  }
}

bool ClientSession::hasRoom() const { return impl_->hasRoom; }

void ClientSession::send(const SessionInput& input) {
  auto call = impl_->session.sendRequest();
  encode(input, call.initInput());
  const bool hasData = !input.data.empty();
  impl_->hasRoom = impl_->hasRoom && !hasData;
  impl_->calls.add(call.send().then([self = impl_.get(), hasData](auto&& /*reply*/) {
    if (hasData) {
      self->hasRoom = true;
      self->wake();
    }
  }));
}

std::optional<SessionOutput> ClientSession::wait(std::span<const int> descriptors) {
  Impl& self = *impl_;
  // Only now, so that nothing piles up in the connection while the caller is busy.
  if (!self.output && !std::exchange(self.receiving, true)) {
    self.calls.add(self.session.receiveRequest().send().then([&self](auto&& reply) {
      self.receiving = false;
      self.output = decode(reply.getOutput());
      self.wake();
    }));
  }
  self.io->waitScope.poll();
  // A regular file cannot be observed, and is always ready.
  const auto isReady = [](int fd) {
    pollfd source{fd, POLLIN, 0};
    return poll(&source, 1, 0) > 0;
  };
  if (!self.hasNews && !self.error && std::ranges::none_of(descriptors, isReady)) {
    self.sleep(descriptors);
  }
  self.hasNews = false;
  if (self.output || !self.error) {
    return std::exchange(self.output, std::nullopt);
  }
  if (self.error->getType() == kj::Exception::Type::DISCONNECTED) {
    throw Unreachable("the controller went away, which has hung up the session", true);
  }
  throw std::runtime_error(std::string("the controller could not answer: ") +
                           self.error->getDescription().cStr());
}

}  // namespace rota
