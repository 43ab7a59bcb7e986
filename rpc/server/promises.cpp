#include "rpc/server/promises.h"

namespace rota {

kj::Promise<void> synced(Engine& engine) {
  auto [promise, fulfil] = promiseAndCallback<void>();
  engine.afterSync(std::move(fulfil));
  return std::move(promise);
}

/// Lives as long as its promise, so a call that is cancelled leaves nothing behind.
class EventWaiters::Waiter {
 public:
  Waiter(kj::PromiseFulfiller<void>& fulfiller, EventWaiters& owner, std::optional<JobId> job,
         Test test)
      : fulfiller_(fulfiller),
        owner_(owner),
        entry_(owner.waiters_.emplace(job, this)),
        test_(std::move(test)) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() { owner_.waiters_.erase(entry_); }

  void offer(const Job* job) {
    if (fulfiller_.isWaiting() && (!test_ || test_(job))) {
      fulfiller_.fulfill();
    }
  }

 private:
  kj::PromiseFulfiller<void>& fulfiller_;
  EventWaiters& owner_;
  decltype(waiters_)::iterator entry_;
  Test test_;
};

EventWaiters::EventWaiters(Engine& engine) {
  engine.observe([this](const Event& event, const Job* job) {
    notify(std::nullopt, job);
    if (event.job) {
      notify(event.job, job);
    }
  });
}

kj::Promise<void> EventWaiters::next(std::optional<JobId> job, Test test) {
  return kj::newAdaptedPromise<void, Waiter>(*this, job, std::move(test));
}

void EventWaiters::notify(std::optional<JobId> key, const Job* job) {
  for (auto [entry, end] = waiters_.equal_range(key); entry != end; ++entry) {
    entry->second->offer(job);
  }
}

}  // namespace rota
