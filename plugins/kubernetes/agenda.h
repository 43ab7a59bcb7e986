#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "rpc/server/event_loop.h"

namespace rota::kube {

/// The pause after so many failures in a row.
inline Micros pauseAfterFailures(std::uint32_t failures) {
  constexpr std::uint32_t kMostDoublings = 7;
  return (kSecond / 8) << std::min(failures, kMostDoublings);
}

/// Visits each key from the loop, once for any number of requests, at the earliest time asked for.
template <typename Key>
class Agenda {
 public:
  Agenda(EventLoop& loop, std::function<void(const Key&)> visit)
      : visit_(std::move(visit)), clock_(loop, [this] { visitDue(); }) {}

  const Clock& clock() const { return clock_; }
  Micros now() const { return clock_.steady(); }

  void add(const Key& key) { add(key, now()); }

  void add(const Key& key, Micros when) {
    const auto [entry, isNew] = times_.emplace(key, when);
    if (!isNew && entry->second <= when) {
      return;
    }
    order_.erase({std::exchange(entry->second, when), key});
    order_.emplace(when, key);
    setAlarm();
  }

  void remove(const Key& key) {
    if (const auto entry = times_.extract(key)) {
      order_.erase({entry.mapped(), key});
    }
  }

  /// While it is paused, visits wait.
  void pause(bool paused) {
    paused_ = paused;
    setAlarm();
  }

 private:
  void visitDue() {
    // What a visit asks for at once is due too, since the alarm's steps are whole milliseconds.
    while (!paused_ && !order_.empty() && order_.begin()->first <= now()) {
      const Key key = order_.begin()->second;
      remove(key);
      visit_(key);
    }
    setAlarm();
  }

  void setAlarm() {
    clock_.wakeAt(paused_ || order_.empty() ? std::nullopt : std::optional(order_.begin()->first));
  }

  std::function<void(const Key&)> visit_;
  std::map<Key, Micros> times_;
  std::set<std::pair<Micros, Key>> order_;
  bool paused_ = true;
  LoopClock clock_;
};

}  // namespace rota::kube
