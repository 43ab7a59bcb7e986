#include "core/scheduler/restart.h"

#include <algorithm>

#include "core/job.h"
#include "core/kubernetes.h"
#include "core/lifecycle.h"
#include "core/node.h"
#include "core/retry_policy.h"
#include "core/scheduler/vacancy.h"
#include "core/spec.h"

namespace rota {
namespace {

/// Nodes stand idle for no longer than this.
constexpr Micros kShortBackoff = 10 * kSecond;

class Restart {
 public:
  Restart(const State& state, const Job& job, const NodeOrder& order)
      : state_(state), job_(job), gang_(gangOf(job, 0)), order_(order) {}

  std::optional<Pods> plan(Micros now) const {
    const auto rank = culpritOf(specOf(job_), gang_);
    if (!rank || gang_.pods[*rank].reason == Reason::timeLimit ||
        gang_.stopReason == Reason::startDeadline) {
      return std::nullopt;
    }
    const std::string& failedNode = gang_.pods[*rank].booking.node;
    bool suspect = std::ranges::count(gang_.failedOn, failedNode) > 0;
    Micros backoff = gang_.phase == GangPhase::backoff ? gang_.readyClock - now : 0;
    if (gang_.phase == GangPhase::stopping) {
      const Event::Body fate = fateOf(job_, gang_, now);
      const auto* again = std::get_if<GangRequeued>(&fate);
      backoff = again == nullptr ? kNever : again->backoff;
      suspect = again != nullptr && suspectOf(gang_, *again);
    }
    if (backoff > kShortBackoff) {
      return std::nullopt;
    }
    // What took its room may be something that Rota cannot see, and so be there still.
    suspect = suspect || gang_.pods[*rank].reason == Reason::outraced;
    auto pods = suspect ? replacing(failedNode) : std::nullopt;
    return pods ? pods : replacing("");
  }

 private:
  /// The same places, but for the pods on `suspect` and on nodes that take no work.
  std::optional<Pods> replacing(const std::string& suspect) const {
    Pods pods;
    Pods vacated;  // Kept, and not held now.
    std::vector<std::size_t> moved;
    const Node* anyKept = nullptr;
    for (const Pod& pod : gang_.pods) {
      const Node& node = state_.node(pod.booking.node);
      pods.push_back({pod.role, pod.index, pod.booking});
      if (!isOpen(node) || node.name == suspect) {
        moved.push_back(pods.size() - 1);
        continue;
      }
      anyKept = &node;
      if (!isLive(pod)) {
        vacated.push_back(pods.back());
      }
    }
    // A reservation of nodes waits for this job to end, and it has not.
    std::vector<ReservationId> ignored = state_.reservationsOf(job_.id);
    const Vacancy forMoved(state_, job_, ignored);
    if (state_.index.nodeReservation) {
      ignored.push_back(*state_.index.nodeReservation);
    }
    const Ask ask = askOf(state_.cluster, job_);
    if (!fitsAsPlaced(ask, state_.cluster, vacated, Vacancy(state_, job_, ignored).spaces())) {
      return std::nullopt;
    }
    if (!moved.empty()) {
      std::multimap<std::string_view, const Booking*> kept;
      for (const Placement& pod : vacated) {
        kept.emplace(pod.booking.node, &pod.booking);
      }
      const auto spaceOf = [&](const Node& node) {
        Space space = node.name == suspect ? noSpace() : forMoved.of(node);
        for (auto [entry, end] = kept.equal_range(node.name); entry != end; ++entry) {
          space.take(*entry->second);
        }
        return space;
      };
      const JobSpec part = specFor(pods, moved, anyKept);
      const auto places = fit({part, ask.owner, ask.gpuType, ask.needs, ask.tolerations},
                              state_.cluster, order_, spaceOf);
      if (!places) {
        return std::nullopt;
      }
      for (std::size_t i = 0; i < moved.size(); ++i) {
        pods[moved[i]].booking = (*places)[i].booking;
      }
    }
    return fitsAsPlaced(ask, state_.cluster, pods, idleSpace) ? std::optional(pods) : std::nullopt;
  }

  /// A gang of the moved pods alone, which must stay with the others.
  JobSpec specFor(const Pods& pods, const std::vector<std::size_t>& moved, const Node* kept) const {
    JobSpec spec = specOf(job_);
    for (Role& role : spec.roles) {
      role.replicas =
          std::ranges::count_if(moved, [&](auto rank) { return pods[rank].role == role.name; });
    }
    std::erase_if(spec.endpoints, [&](const EndpointSpec& endpoint) {
      return std::ranges::none_of(moved, [&](auto rank) {
        return pods[rank].role == endpoint.role && pods[rank].index == 0;
      });
    });
    const std::string* domain = kept == nullptr ? nullptr : labelOf(*kept, spec.within);
    if (domain != nullptr) {
      spec.nodeSelector.push_back({spec.within, *domain});
    }
    return spec;
  }

  const State& state_;
  const Job& job_;
  const Gang& gang_;
  const NodeOrder& order_;
};

}  // namespace

void keepRoomForRestart(Transaction& txn, JobId id, const NodeOrder& order) {
  const State& state = txn.state();
  const Job& job = state.job(id);
  if (onlyGangOf(job) == nullptr || specOf(job).preemptible || onlyGangOf(job)->delegated ||
      isDelegated(state.cluster, specOf(job))) {
    return;
  }
  const bool active = !isHeld(job.state) && job.state != JobState::unapproved;
  auto pods = active ? Restart(state, job, order).plan(txn.clock()) : std::nullopt;
  const std::vector<ReservationId> held = state.reservationsOf(id);
  if (pods && !held.empty() && state.reservation(held.front()).pods == *pods) {
    return;
  }
  dropReservations(txn, id);
  if (pods) {
    txn.emit(id, RoomReserved{ReservationKind::restart, std::move(*pods)});
  }
}

}  // namespace rota
