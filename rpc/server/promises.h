#pragma once

// The engine's callbacks, as promises.

#include <kj/async.h>

#include <map>

#include "core/engine.h"

namespace rota {

/// A promise, and a copyable function that fulfils it. Either may outlive the other.
template <typename T>
auto promiseAndCallback() {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<T>();
  auto shared = std::make_shared<kj::Own<kj::PromiseFulfiller<T>>>(std::move(fulfiller));
  return std::pair(std::move(promise),
                   [shared](auto... value) { (*shared)->fulfill(std::move(value)...); });
}

/// KJ would hand an exception to the client and go on with a half-made change. This ends the
/// process.
template <typename Command>
auto runCommand(Command&& command) noexcept {  // NOLINT(bugprone-exception-escape)
  return command();
}

/// Resolves once all events so far are on disk.
kj::Promise<void> synced(Engine& engine);

/// Lets calls wait for events, at a cost only to the events of the job that they wait for.
class EventWaiters {
 public:
  /// Sees the event's job as it is just after that event. Null if it had ended before.
  using Test = std::function<bool(const Job*)>;

  /// Must last as long as the engine takes commands.
  explicit EventWaiters(Engine& engine);

  /// Resolves at the next event, of `job` or of anything, that passes `test`. That is before the
  /// event is synced.
  kj::Promise<void> next(std::optional<JobId> job, Test test = {});

 private:
  class Waiter;
  void notify(std::optional<JobId> key, const Job* job);

  std::multimap<std::optional<JobId>, Waiter*> waiters_;
};

}  // namespace rota
