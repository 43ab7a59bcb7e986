#pragma once

#include <map>

#include "core/schema/launch.h"

namespace rota::local {

/// Launches that wait for their turn. Jobs take turns, so that one with thousands of pods holds up
/// no other.
class StartQueue {
 public:
  const std::map<AttemptKey, Launch>& waiting() const { return waiting_; }

  void add(const Launch& launch) { waiting_.try_emplace(launch.key, launch); }
  void remove(const AttemptKey& key) { waiting_.erase(key); }

  /// There must be one.
  Launch takeNext() {
    auto next = waiting_.lower_bound({.epoch = last_.epoch, .job = last_.job + 1});
    next = next == waiting_.end() ? waiting_.begin() : next;
    last_ = next->first;
    return std::move(waiting_.extract(next).mapped());
  }

 private:
  std::map<AttemptKey, Launch> waiting_;
  AttemptKey last_;
};

}  // namespace rota::local
