#pragma once

#include "core/schema/events.h"
#include "core/state.h"

namespace rota {

/// What has changed since a pass left every waiting job stuck. Such a job can start now only if it
/// has more quota, or with a pod on a node that has more room. So one exit costs a look at one
/// node.
class News {
 public:
  /// Just after the event is applied.
  void observe(const State& state, const Event& event);

  /// Every job that waits is stuck again.
  void clear();

  /// Whether the lane's jobs can start only with a pod on a node that has changed.
  bool confines(const State& state, const LaneId& lane) const;

  struct PodRoom {
    Resources unreserved;  // With what preemptible jobs hold.
    Resources free;        // With what is reserved.
  };

  /// The most that one pod could get on a node that has changed.
  PodRoom podRoom(const State& state) const;

 private:
  void endReservation(const Job& job, ReservationId id);

  bool everything_ = true;
  std::set<std::string> nodes_;
  std::set<std::string> queues_;
  std::set<LaneId> lanes_;
  std::map<ReservationId, std::set<std::string>> reservedNodes_;
};

}  // namespace rota
