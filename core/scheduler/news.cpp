#include "core/scheduler/news.h"

#include "core/events.h"
#include "core/job.h"
#include "core/spec.h"
#include "core/workers.h"

namespace rota {
namespace {

/// Looking at more would cost more than it saves.
constexpr std::size_t kMostChangedNodes = 256;

/// A pod takes whole GPUs, or a part of one.
Resources forOnePod(const Node& node, const Space& space) {
  std::int64_t whole = 0;
  std::int64_t part = 0;
  for (const Gpu& gpu : node.info.gpus) {
    const std::int64_t free = kWhole - space.bookedOf(gpu.number);
    whole += free == kWhole ? kWhole : 0;
    part = std::max(part, free);
  }
  Resources most = space.free;
  most.gpu = std::min(most.gpu, std::max(whole, part));
  return most;
}

}  // namespace

void News::observe(const State& state, const Event& event) {
  everything_ = everything_ || isA<ControllerStarted, ClusterConfigured, QueueConfigured>(event);
  if (const std::string* node = nodeOf(event)) {
    nodes_.insert(*node);
  }
  const Job* job = event.job ? state.jobs.find(*event.job) : nullptr;
  if (job == nullptr || isPool(*job) ||
      isA<AttemptStarted, AttemptWaiting, GangStopping, EndpointAdded, EndpointChanged>(event)) {
    return;
  }
  const JobSpec& spec = specOf(*job);
  if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
    const std::uint32_t rank = rankOf(spec, ended->role, ended->index).value_or(0);
    nodes_.insert(gangOf(*job, ended->task).pods.at(rank).booking.node);
    queues_.insert(spec.queue);
  } else if (const auto* reserved = std::get_if<RoomReserved>(&event.body)) {
    std::set<std::string>& nodes = reservedNodes_[event.position];
    for (const Placement& pod : reserved->pods) {
      nodes.insert(pod.booking.node);
    }
  } else if (const auto* placed = std::get_if<GangPlaced>(&event.body)) {
    if (placed->reservation) {
      endReservation(*job, *placed->reservation);
    }
    if (isService(spec)) {
      lanes_.insert(LaneId::of(*job->submission));
    }
  } else {
    if (const auto* dropped = std::get_if<ReservationDropped>(&event.body)) {
      endReservation(*job, dropped->reservation);
    }
    // The end of a task lets another wait only in an array with a limit on how many run.
    if (!isA<GangEnded>(event) || (spec.array && spec.array->parallel)) {
      lanes_.insert(LaneId::of(*job->submission));
    }
  }
}

void News::endReservation(const Job& job, ReservationId id) {
  queues_.insert(specOf(job).queue);
  if (auto known = reservedNodes_.extract(id)) {
    nodes_.merge(known.mapped());
  } else {
    everything_ = true;  // It was made before this start of the controller.
  }
}

void News::clear() {
  everything_ = false;
  nodes_.clear();
  queues_.clear();
  lanes_.clear();
}

bool News::confines(const State& state, const LaneId& lane) const {
  return !everything_ && nodes_.size() <= kMostChangedNodes && !lanes_.contains(lane) &&
         (lane.preemptible || !queues_.contains(lane.queue) ||
          state.queue(lane.queue).rules.quota == Quota());
}

News::PodRoom News::podRoom(const State& state) const {
  PodRoom most;
  if (nodes_.size() > kMostChangedNodes) {
    return most;
  }
  for (const std::string& name : nodes_) {
    const Room& room = state.index.capacity.room(name);
    if (!room.open) {
      continue;
    }
    const Node& node = state.node(name);
    Space space = static_cast<const Space&>(room);
    raiseTo(most.free, forOnePod(node, space));
    for (const auto& [id, rank] : room.reservedPods) {
      space.take(state.reservation(id).pods.at(rank).booking);
    }
    if (room.borrowed != Resources()) {
      for (const AttemptKey& key : room.attempts) {
        const Job& job = state.job(key.job);
        if (specOf(job).preemptible) {
          space.take(state.livePod(key)->booking, -1);
        }
      }
    }
    raiseTo(most.unreserved, forOnePod(node, space));
  }
  return most;
}

}  // namespace rota
