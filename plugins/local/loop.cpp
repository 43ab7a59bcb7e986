#include "plugins/local/loop.h"

#include <uv.h>

#include <system_error>
#include <utility>

namespace rota::local {
namespace {

void check(int result) {
  if (result < 0) {
    throw std::system_error(-result, std::generic_category(), "cannot use the event loop");
  }
}

}  // namespace

struct LoopHandle::State {
  uv_any_handle any{};
  std::function<void()> callback;

  template <typename Handle, typename... Ignored>
  static void call(Handle* handle, Ignored... /*details*/) {
    static_cast<State*>(handle->data)->callback();
  }
};

LoopHandle::LoopHandle(std::function<void()> callback)
    : state_(new State{.callback = std::move(callback)}) {
  state_->any.handle.data = state_;
}

LoopHandle::~LoopHandle() {
  if (state_->any.handle.loop == nullptr) {
    delete state_;
  } else {
    uv_close(&state_->any.handle,
             [](uv_handle_t* handle) { delete static_cast<State*>(handle->data); });
  }
}

Poll::Poll(uv_loop_s* loop, int fd, std::function<void()> ready) : LoopHandle(std::move(ready)) {
  check(uv_poll_init(loop, &state_->any.poll, fd));
  alsoWhenWritable(false);
}

void Poll::alsoWhenWritable(bool wanted) {
  check(uv_poll_start(&state_->any.poll, UV_READABLE | (wanted ? UV_WRITABLE : 0),
                      State::call<uv_poll_t, int, int>));
}

Timer::Timer(uv_loop_s* loop, std::function<void()> due) : LoopHandle(std::move(due)) {
  check(uv_timer_init(loop, &state_->any.timer));
}

void Timer::start(std::chrono::milliseconds delay) {
  check(uv_timer_start(&state_->any.timer, State::call<uv_timer_t>, delay.count(), 0));
}

Deferred::Deferred(uv_loop_s* loop)
    : LoopHandle([this] {
        for (const auto& call : std::exchange(calls_, {})) {
          call();
        }
      }) {
  check(uv_async_init(loop, &state_->any.async, State::call<uv_async_t>));
}

void Deferred::post(std::function<void()> call) {
  calls_.push_back(std::move(call));
  uv_async_send(&state_->any.async);
}

}  // namespace rota::local
