#include "rpc/server/acceptor.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <utility>

namespace rota {
namespace {

constexpr Timer::Duration kPauseAfterFailure{100};

}  // namespace

Acceptor::Acceptor(uv_loop_t* loop, kj::AutoCloseFd socket,
                   std::function<void(kj::AutoCloseFd)> take)
    : socket_(std::move(socket)),
      take_(std::move(take)),
      poll_(makeHandle(this, uv_poll_init, loop, socket_.get())),
      pause_(loop, [this] { listen(); }) {
  listen();
}

void Acceptor::hold(bool held) {
  if (std::exchange(held_, held) != held) {
    listen();
  }
}

void Acceptor::listen() {
  if (held_) {
    uv_poll_stop(poll_.get());
    return;
  }
  uv_poll_start(poll_.get(), UV_READABLE, [](uv_poll_t* handle, int /*status*/, int /*events*/) {
    ownerOf<Acceptor>(handle).accept();
  });
}

void Acceptor::accept() {
  kj::AutoCloseFd fd(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (fd.get() >= 0) {
    take_(std::move(fd));
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    spdlog::warn("cannot accept a connection: {}", std::generic_category().message(errno));
    uv_poll_stop(poll_.get());
    pause_.after(kPauseAfterFailure);
  }
}

}  // namespace rota
