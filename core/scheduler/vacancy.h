#pragma once

#include "core/scheduler/fit.h"
#include "core/state.h"

namespace rota {

/// The nodes and the quota as one job finds them: without what is booked, or reserved for others.
class Vacancy {
 public:
  /// The job may use what the reservations in `ignored` keep.
  Vacancy(const State& state, const Job& job, std::vector<ReservationId> ignored = {})
      : state_(state), job_(job), ignored_(std::move(ignored)) {}

  Space of(const Node& node) const;
  SpaceOf spaces() const {
    return [this](const Node& node) { return of(node); };
  }

  /// What counts against the quota.
  Resources quotaUsed() const;
  bool hasQuota() const;

  /// Whatever the quota.
  std::optional<Pods> fit(const NodeOrder& order) const;

 private:
  const State& state_;
  const Job& job_;
  std::vector<ReservationId> ignored_;
};

/// Whether the job is no larger than its queue's whole quota.
bool fitsQuota(const State& state, const Job& job);

/// Where a gang would go if the open nodes were idle. It takes those that will be so first.
std::optional<Pods> fitOnIdleNodes(const State& state, const Job& job);

}  // namespace rota
