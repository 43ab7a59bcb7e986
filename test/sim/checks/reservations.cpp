#include <algorithm>

#include "core/spec.h"
#include "test/sim/checks/check.h"
#include "test/sim/checks/exhaustive_fit.h"

namespace rota::sim {
namespace {

/// No job is overtaken unless some job has a reservation, nothing delays a reservation's holder,
/// and a restart moves no pod off a good node.
class Reservations final : public Check {
 public:
  explicit Reservations(const Context& context) : Check(context) {
    coverage_.expect(kGapFilled);
    coverage_.expect(kNodeReplaced);
  }

  void stored(const Event& event) override {
    const auto* reserved = as<RoomReserved>(event);
    if (reserved != nullptr && reserved->kind == ReservationKind::nodes) {
      latecomers_.clear();
    } else if (reserved != nullptr && reserved->kind == ReservationKind::restart) {
      requireGoodNodesKept(*event.job, *reserved);
    }
    const auto* placed = as<GangPlaced>(event);
    if (placed == nullptr || placed->reservation || placed->pods.front().booking.node == kUnbound ||
        ledger_.jobs.at(*event.job).spec().preemptible) {
      return;
    }
    const auto held = std::ranges::find(ledger_.reservations, ReservationKind::nodes,
                                        [](const auto& entry) { return entry.second.kind; });
    if (held != ledger_.reservations.end()) {
      requireNoDelay(event, *placed, held->second);
    } else if (ledger_.hasPolicy("backfill") || ledger_.hasPolicy("fifo")) {
      requireNobodyOvertaken(*event.job);
    }
  }

  void settled() override {
    require(ledger_.reservations.empty(), "a reservation outlasts all work");
  }

 private:
  static constexpr const char* kGapFilled = "a short job fills a gap";
  static constexpr const char* kNodeReplaced = "a restart replaces one node and keeps another";

  void requireNobodyOvertaken(JobId placed) const {
    ExhaustiveFit idle(ledger_, ExhaustiveFit::Nodes::idle);
    for (const JobId id : ledger_.unfinished) {
      const Ledger::Entry& job = ledger_.jobs.at(id);
      require(!surelyPrecedes(ledger_, job, ledger_.jobs.at(placed)) || !ledger_.wantsRoom(job) ||
                  job.spec().preemptible || ledger_.isDelegated(job.spec()) ||
                  ledger_.holdsReservation(id) || !ledger_.hasQuota(id, true) ||
                  !idle.fits(*job.asked),
              "job ", placed, " overtakes job ", id, ", and no job has a reservation");
    }
  }

  /// Once the jobs that ran when it was made have ended, the holder must fit beside the later ones.
  void requireNoDelay(const Event& event, const GangPlaced& placed, const Reservation& held) {
    const JobSpec& spec = ledger_.jobs.at(*event.job).spec();
    if (held.readyClock && spec.timeLimit &&
        event.clock + *spec.timeLimit + spec.stop.grace <= *held.readyClock) {
      coverage_.count(kGapFilled);
      return;
    }
    std::erase_if(latecomers_,
                  [this](const auto& entry) { return !ledger_.booked.contains(entry.first); });
    for (const auto& [role, index, booking] : placed.pods) {
      latecomers_[{placed.epoch, *event.job, placed.task, role, index, placed.attempt}] = booking;
    }
    std::map<std::string, Space> left;
    const auto take = [&](const Booking& booking) {
      Space& space =
          left.try_emplace(booking.node, Space{ledger_.nodes.at(booking.node).info.capacity})
              .first->second;
      const bool fits = holds(space.free, booking.resources);
      space.take(booking);
      return fits && std::ranges::all_of(booking.gpus,
                                         [&](auto gpu) { return space.bookedOf(gpu) <= kWhole; });
    };
    for (const auto& [key, booking] : latecomers_) {
      take(booking);
    }
    for (const Placement& pod : held.pods) {
      require(take(pod.booking), "job ", *event.job, " takes what is reserved for job ", held.job);
    }
  }

  void requireGoodNodesKept(JobId id, const RoomReserved& reserved) {
    const std::vector<AttemptKey>& pods = ledger_.jobs.at(id).tasks.at(0).pods;
    std::set<std::string> left;
    bool kept = false;
    for (std::size_t rank = 0; rank < pods.size(); ++rank) {
      const Booking& before = ledger_.attempts.at(pods[rank]).booking;
      kept = kept || reserved.pods.at(rank).booking == before;
      if (reserved.pods.at(rank).booking != before && ledger_.nodes.at(before.node).isOpen()) {
        left.insert(before.node);
      }
    }
    require(left.size() <= 1, "job ", id,
            " restarts away from more nodes than the one that failed");
    if (kept && !left.empty()) {
      coverage_.count(kNodeReplaced);
    }
  }

  std::map<AttemptKey, Booking> latecomers_;  // Placed since the reservation of nodes was made.
};

}  // namespace

std::unique_ptr<Check> checkReservations(const Check::Context& context) {
  return std::make_unique<Reservations>(context);
}

}  // namespace rota::sim
