#include "rpc/server/event_loop.h"

#include <kj/async.h>
#include <kj/debug.h>

#include <chrono>
#include <list>
#include <mutex>

#include "rpc/server/uv_handle.h"

namespace rota {
namespace {

/// So that a busy connection leaves time for timers, syncs and launchers.
constexpr std::uint64_t kNanosBetweenPolls = 500'000;
constexpr unsigned kTurnsBetweenLooks = 16;

class UvLoop {
 public:
  UvLoop() { checkUv(uv_loop_init(&loop_)); }
  UvLoop(const UvLoop&) = delete;
  UvLoop& operator=(const UvLoop&) = delete;
  ~UvLoop() {
    while (uv_run(&loop_, UV_RUN_DEFAULT) != 0) {
    }
    uv_loop_close(&loop_);
  }
  uv_loop_t* get() { return &loop_; }

 private:
  uv_loop_t loop_{};
};

template <typename SomeClock>
Micros now() {
  using std::chrono::microseconds;
  return std::chrono::duration_cast<microseconds>(SomeClock::now().time_since_epoch()).count();
}

}  // namespace

/// libuv drives. While KJ has work, an idle handle does it and keeps libuv from sleeping.
class EventLoop::Impl final : public kj::EventPort {
 public:
  bool wait() override { KJ_UNIMPLEMENTED("a daemon never blocks on a promise"); }
  bool poll() override { return false; }

  void setRunnable(bool runnable) override {
    if (runnable) {
      uv_idle_start(idle.get(), [](uv_idle_t* handle) {
        kj::EventLoop& promises = ownerOf<Impl>(handle).kjLoop;
        const std::uint64_t end = uv_hrtime() + kNanosBetweenPolls;
        do {
          promises.run(kTurnsBetweenLooks);
        } while (promises.isRunnable() && uv_hrtime() < end);
      });
    } else {
      uv_idle_stop(idle.get());
    }
  }

  static void runPosted(uv_async_t* handle) {
    Impl& self = ownerOf<Impl>(handle);
    std::vector<std::function<void()>> tasks;
    {
      const std::scoped_lock lock(self.mutex);
      tasks.swap(self.posted);
    }
    for (const auto& task : tasks) {
      task();
    }
  }

  static void endTurn(uv_prepare_t* handle) {
    Impl& self = ownerOf<Impl>(handle);
    const auto busy =
        static_cast<Micros>((uv_hrtime() - uv_metrics_idle_time(handle->loop)) / 1000);
    if (const auto before = std::exchange(self.busySoFar, busy)) {
      self.turnObserver(busy - *before);
    }
  }

  struct Signal {
    std::function<void()> handler;
    UvHandle<uv_signal_t> handle{};
  };

  UvLoop uvLoop;
  UvHandle<uv_idle_t> idle = makeHandle(this, uv_idle_init, uvLoop.get());
  UvHandle<uv_async_t> wakeup = makeHandle(this, uv_async_init, uvLoop.get(), runPosted);
  UvHandle<uv_prepare_t> turns = makeHandle(this, uv_prepare_init, uvLoop.get());
  std::function<void(Micros)> turnObserver;
  std::optional<Micros> busySoFar;  // Without it, this turn is not timed.
  std::list<Signal> signals;
  kj::EventLoop kjLoop{*this};
  kj::WaitScope scope{kjLoop};
  std::mutex mutex;
  std::vector<std::function<void()>> posted;
};

EventLoop::EventLoop() : impl_(std::make_unique<Impl>()) {}
EventLoop::~EventLoop() = default;

uv_loop_s* EventLoop::uv() const { return impl_->uvLoop.get(); }

void EventLoop::run() noexcept {
  impl_->busySoFar.reset();
  uv_run(uv(), UV_RUN_DEFAULT);
}

void EventLoop::stop() { uv_stop(uv()); }

void EventLoop::post(std::function<void()> task) {
  {
    const std::scoped_lock lock(impl_->mutex);
    impl_->posted.push_back(std::move(task));
  }
  uv_async_send(impl_->wakeup.get());
}

void EventLoop::offload(std::function<void()> work, std::function<void()> done) {
  struct Task {
    std::function<void()> work;
    std::function<void()> done;
    uv_work_t request{};
  };
  auto* task = new Task{std::move(work), std::move(done)};
  task->request.data = task;
  checkUv(uv_queue_work(
      uv(), &task->request, [](uv_work_t* request) { ownerOf<Task>(request).work(); },
      [](uv_work_t* request, int /*status*/) {
        std::unique_ptr<Task>(&ownerOf<Task>(request))->done();
      }));
}

void EventLoop::onSignal(int signal, std::function<void()> handler) {
  Impl::Signal& entry =
      impl_->signals.emplace_back(Impl::Signal{[this, handler = std::move(handler)] {
        // libuv does not count a wait as idle if a signal interrupts it.
        impl_->busySoFar.reset();
        handler();
      }});
  entry.handle = makeHandle(&entry, uv_signal_init, uv());
  checkUv(uv_signal_start(
      entry.handle.get(),
      [](uv_signal_t* handle, int /*signal*/) { ownerOf<Impl::Signal>(handle).handler(); },
      signal));
}

void EventLoop::timeTurns(std::function<void(Micros)> observer) {
  impl_->turnObserver = std::move(observer);
  checkUv(uv_loop_configure(uv(), UV_METRICS_IDLE_TIME));
  checkUv(uv_prepare_start(impl_->turns.get(), Impl::endTurn));
}

struct LoopClock::Alarm {
  std::function<void()> wake;
  UvHandle<uv_timer_t> timer{};
  std::optional<Micros> when{};
};

LoopClock::LoopClock(EventLoop& loop, std::function<void()> wake)
    : alarm_(std::make_unique<Alarm>(Alarm{std::move(wake)})) {
  alarm_->timer = makeHandle(alarm_.get(), uv_timer_init, loop.uv());
}

LoopClock::~LoopClock() = default;

Micros LoopClock::wall() const { return now<std::chrono::system_clock>(); }
Micros LoopClock::steady() const { return now<std::chrono::steady_clock>(); }

void LoopClock::wakeAt(std::optional<Micros> when) {
  if (std::exchange(alarm_->when, when) == when) {
    return;
  }
  uv_timer_t* timer = alarm_->timer.get();
  if (!when) {
    uv_timer_stop(timer);
    return;
  }
  constexpr Micros kMillisecond = 1000;
  uv_update_time(timer->loop);
  const auto ring = [](uv_timer_t* handle) {
    auto& alarm = ownerOf<Alarm>(handle);
    alarm.when.reset();
    alarm.wake();
  };
  uv_timer_start(timer, ring, std::max<Micros>(*when - steady(), 0) / kMillisecond + 1, 0);
}

}  // namespace rota
