#pragma once

#include "core/scheduler/news.h"
#include "core/scheduler/policy.h"
#include "core/scheduler/vacancy.h"
#include "core/transaction.h"

namespace rota {

/// Goes through the waiting jobs once: first those with a reservation, then the others in order.
class Pass {
 public:
  Pass(Transaction& txn, const News& news, std::map<JobId, bool>& feasible)
      : txn_(txn), state_(txn.state()), policies_(state_), news_(news), feasible_(feasible) {}

  /// Whether run() may do something for a job that has just begun to wait, if all others are stuck.
  bool mayHelp(const Job& job) const;

  /// False if a policy held back a job that fits.
  bool run();

  // For policies.

  const State& state() const { return state_; }
  const Policies& policies() const { return policies_; }
  Micros now() const { return txn_.clock(); }
  void emit(JobId job, Event::Body body) { txn_.emit(job, std::move(body)); }
  std::vector<ReservationId> reservations() const;

  /// Whether its whole quota and the open nodes, if idle, could hold it.
  bool isFeasible(const Job& job);
  void giveUpOn(JobId job) { feasible_[job] = false; }

  /// The first job before `place` that waits without a reservation, is feasible and not
  /// preemptible, and passes the test. Only of `queue`, unless that is empty.
  const Job* firstBefore(Place place, const std::function<bool(const Job&)>& test,
                         std::string_view queue = "");

 private:
  enum class Step { nothingLeft, heldBack, placed, reserved };

  // holders.cpp
  bool serveHolders();  // Says whether anything changed.
  void serve(const Reservation& held);
  std::optional<Pods> reservedPodsIfFree(const Reservation& held) const;
  bool isClearing(const Reservation& held) const;  // Its room may yet come free by itself.

  Step serveNext();
  std::optional<Step> tryJob(const Job& job);  // Nothing if it does not fit.

  /// Until when other jobs may use a reservation's nodes. It comes sooner as jobs there end early.
  Micros endOfGap(ReservationId id) const;
  Opening openingFor(const LaneId& lane) const;
  Vacancy vacancyFor(const Job& job) const;
  std::optional<Eviction> evictionFor(const Job& job, const Vacancy& vacancy) const;

  void place(const Job& job, Pods pods, std::optional<ReservationId> reservation = {});
  void preempt(JobId job, Eviction eviction);

  Transaction& txn_;
  const State& state_;
  Policies policies_;
  const News& news_;
  std::map<JobId, bool>& feasible_;

  mutable std::pair<ReservationId, Micros> gap_;

  /// The last job of each lane that did not fit. It will not until room is given back.
  std::map<LaneId, Turn> stuckAt_;
};

}  // namespace rota
