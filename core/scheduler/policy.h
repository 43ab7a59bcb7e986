#pragma once

#include "core/job.h"
#include "core/scheduler/fit.h"
#include "core/state.h"

namespace rota {

class Pass;
class Vacancy;

/// Where a job would run once its victims have stopped.
struct Eviction {
  std::vector<GangId> victims;
  Pods pods;
};

/// One rule of the scheduler. It overrides what it has a say in, and keeps no state of its own.
/// Each is a file in policies/, and a line in policy.cpp.
class Policy {
 public:
  enum class Verdict {
    place,
    wait,        // Nothing more is placed in this pass.
    reconsider,  // The policy has made a reservation.
  };

  virtual ~Policy() = default;

  /// Among jobs of one priority, those of the user with the lowest standing go first.
  virtual double standingOf(const State& /*state*/, const std::string& /*user*/) const { return 0; }

  /// The order in which pods try nodes.
  virtual NodeOrder nodeOrder(const Capacity& /*capacity*/) const { return {}; }

  /// May give the pods other places in the vacancy, just before they are placed.
  virtual void improve(const State& /*state*/, const Job& /*job*/, const Vacancy& /*vacancy*/,
                       Pods& /*pods*/) const {}

  /// May drop or move reservations, once, as the pass begins.
  virtual void review(Pass& /*pass*/) const {}

  /// The job can be placed, and none before it can.
  virtual Verdict beforePlacing(Pass& /*pass*/, const Job& /*job*/) const { return Verdict::place; }

  /// Whether makeRoom() can clear a node of preemptible jobs, which may then use reserved room.
  virtual bool preempts() const { return false; }
  virtual std::optional<Eviction> makeRoom(const State& /*state*/, const Ask& /*ask*/,
                                           const SpaceOf& /*spaceOf*/) const {
    return std::nullopt;
  }
};

const Policy& fairSharePolicy();
const Policy& backfillPolicy();
const Policy& fifoPolicy();
const Policy& gatherPolicy();
const Policy& packMixPolicy();
const Policy& packPolicy();
const Policy& spreadPolicy();
const Policy& preemptPolicy();

/// A job's place in the order of all that wait.
struct Place {
  bool preemptible = false;
  std::int64_t minusPriority = 0;
  double standing = 0;
  Position age = 0;
  JobId job = 0;
  auto operator<=>(const Place&) const = default;
};

/// The policies in force.
class Policies {
 public:
  explicit Policies(const State& state);

  const std::vector<const Policy*>& all() const { return policies_; }
  const NodeOrder& nodeOrder() const { return nodeOrder_; }
  bool preempts() const;

  Place placeOf(const LaneId& lane, const Turn& turn) const;
  Place placeOf(const Job& job) const;

 private:
  const State& state_;
  std::vector<const Policy*> policies_;
  NodeOrder nodeOrder_;
};

std::optional<std::string> problemWithPolicies(const std::vector<std::string>& names);

}  // namespace rota
