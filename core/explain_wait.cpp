#include "core/explain_wait.h"

#include <algorithm>

#include "core/explain_kubernetes.h"
#include "core/feasibility.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/scheduler/forecast.h"
#include "core/scheduler/vacancy.h"
#include "core/shortage.h"
#include "core/spec.h"
#include "core/wording.h"
#include "core/workers.h"

namespace rota {
namespace {

constexpr std::size_t kMostListed = 5;
constexpr std::size_t kMostHoldersCounted = 200;
constexpr std::array kAmounts{&Resources::gpu, &Resources::cpu, &Resources::memory};

/// Why a job that could run on the open nodes does not.
class Wait {
 public:
  Wait(const State& state, const Job& job)
      : state_(state),
        job_(job),
        spec_(askedOf(job)),
        ask_(askOf(state.cluster, job)),
        need_(gangResources(spec_)),
        held_(state.reservationsOf(job.id)),
        vacancy_(state, job, held_) {}

  Explanation cause() {
    if (!held_.empty() && state_.reservation(held_.front()).kind == ReservationKind::preemption) {
      return {.reason = "Preempting", .message = "it waits for preemptible jobs to stop"};
    }
    if (!vacancy_.hasQuota()) {
      return ofQuota();
    }
    if (isDelegated(state_.cluster, spec_) && hasTooManyPending(state_, job_)) {
      return {.reason = "Pending",
              .message = concat("as many pods of ", job_.submission->owner,
                                " wait for a node in Kubernetes as queue ", spec_.queue,
                                " allows: ", state_.queue(spec_.queue).rules.kubernetes.maxPending),
              .hint = "An admin can raise the queue's `kubernetes.maxPending`."};
    }
    if (isDelegated(state_.cluster, spec_)) {
      return {.reason = "Turn", .message = "it has quota, but a job before it waits"};
    }
    const auto booked = [this](const Node& node) {
      return static_cast<const Space&>(state_.index.capacity.room(node.name));
    };
    const auto pods = fit(ask_, state_.cluster, state_.index.capacity.fullestFirst(), booked);
    if (!pods) {
      return {.reason = "Resources", .message = whatIsLacking()};
    }
    for (const Placement& pod : *pods) {
      for (const auto& [id, rank] : state_.index.capacity.room(pod.booking.node).reservedPods) {
        if (std::ranges::count(held_, id) == 0) {
          return ofReserved(state_.reservation(id));
        }
      }
    }
    return {.reason = "Turn", .message = "there is room for it, but a job before it waits"};
  }

  void addDetails(Explanation& why, Micros now) const {
    if (why.reason == "Resources" || why.reason == "Quota") {
      listHolders(why);
      listUnfitNodes(state_, ask_, why);
    }
    if (!held_.empty() && awaitsTurn(state_.reservation(held_.front()))) {
      why.details.push_back(whatIsReserved(state_.reservation(held_.front())));
    }
    why.position = positionOf(state_, job_);
    if (why.hint.empty() && why.position != 1U) {
      why.hint = concat("`rota priority ", job_.id, " N` moves it up.");
    }
    if (const auto start = expectedStartOf(state_, job_, now)) {
      why.expectedStart = state_.cluster.time + (std::max(*start, now) - state_.cluster.clock);
    }
  }

 private:
  Explanation ofQuota() {
    const Quota& quota = state_.queue(spec_.queue).rules.quota;
    const QueueTally& tally = state_.index.queues.at(spec_.queue);
    const Resources left = withinQuota(need_, quota, vacancy_.quotaUsed());
    kind_ = shortage(left, need_);
    Explanation why{.reason = "Quota", .hint = "A job that is --preemptible needs no quota."};
    if (kind_) {
      why.message = concat(kind_->lackOf(need_), ", the quota of queue ", spec_.queue, " has ",
                           kind_->amountIn(left), " left");
      if (allows(quota, tally.used, need_)) {
        why.message += " that is not reserved for another job";
      }
    }
    return why;
  }

  Explanation ofReserved(const Reservation& other) const {
    Explanation why{.reason = "Reserved",
                    .message = concat("the free room is reserved for job ", other.job)};
    if (other.kind == ReservationKind::restart) {
      why.message += ", which is restarting";
    } else if (other.readyClock) {
      why.hint = "With a time limit that ends before that job starts, it could run now.";
    }
    return why;
  }

  /// What one pod of the role could get of the node's GPUs: whole ones, or a part of one.
  std::int64_t gpusFor(const Role& role, const Node& node, const Room& room) const {
    std::int64_t whole = 0;
    std::int64_t part = 0;
    for (const auto& [number, type] : node.info.gpus) {
      const std::int64_t free =
          isGpuOfType(type, ask_.gpuTypeOf(role)) ? kWhole - room.bookedOf(number) : 0;
      whole += free == kWhole ? kWhole : 0;
      part = std::max(part, free);
    }
    return resourcesOf(role).gpu < kWhole ? part : whole;
  }

  /// Visits the open nodes that the job may use and that have `least` free, until `visit` returns
  /// false. It may raise `least`.
  template <typename Visit>
  void forNodesWith(const Resources& least, Visit visit) const {
    const NodeOrder order = state_.index.capacity.emptiestFirst();
    for (const auto* name = order(least, nullptr); name != nullptr; name = order(least, name)) {
      const Node& node = state_.node(*name);
      if (mayUse(ask_, node) && !visit(node, state_.index.capacity.room(*name))) {
        return;
      }
    }
  }

  /// What the job's nodes have free together. An amount that is enough is counted no further.
  Resources freeInAll() const {
    Resources total;
    for (const auto amount : kAmounts) {
      Resources some;
      some.*amount = 1;
      forNodesWith(some, [&](const Node& /*node*/, const Room& room) {
        total.*amount += room.free.*amount;
        return total.*amount < need_.*amount;
      });
    }
    forNodesWith({}, [&](const Node& /*node*/, const Room& room) {
      add(total, atLeastZero({.custom = room.free.custom}), 1);
      return !holds(total, {.custom = need_.custom});
    });
    return total;
  }

  /// The same for the most that one node has of each, for a pod of the role.
  Resources freeOnOne(const Role& role) const {
    const Resources& need = resourcesOf(role);
    Resources most;
    for (const auto amount : kAmounts) {
      Resources more;
      more.*amount = 1;
      forNodesWith(more, [&](const Node& node, const Room& room) {
        const std::int64_t free = amount == &Resources::gpu
                                      ? std::min(gpusFor(role, node, room), room.free.gpu)
                                      : room.free.*amount;
        most.*amount = std::max(most.*amount, free);
        more.*amount = most.*amount + 1;
        return most.*amount < need.*amount;
      });
    }
    forNodesWith({}, [&](const Node& /*node*/, const Room& room) {
      raiseTo(most, atLeastZero({.custom = room.free.custom}));
      return !holds(most, {.custom = need.custom});
    });
    return most;
  }

  std::string whatIsLacking() {
    const Resources total = freeInAll();
    kind_ = shortage(state_.cluster, spec_, total, need_);
    if (kind_) {
      return concat(kind_->lackOf(need_), ", with ", kind_->amountIn(total), " free");
    }
    for (const Role& role : spec_.roles) {
      const Resources& need = resourcesOf(role);
      const Resources most = freeOnOne(role);
      kind_ = shortage(state_.cluster, spec_, most, need);
      if (kind_) {
        const bool ofGpus = kind_->name == "gpu";
        const std::string_view type = ofGpus ? ask_.gpuTypeOf(role) : "";
        return concat(kind_->lackOf(need), type.empty() ? "" : " of type ", type, " on one ",
                      ofGpus && need.gpu < kWhole ? "device" : "node", ", the most free on one is ",
                      kind_->amountIn(most));
      }
    }
    const auto withoutPorts = [this](const Node& node) {
      const Room& room = state_.index.capacity.room(node.name);
      return Space{room.free, room.bookedGpus, room.pods};
    };
    if (fit(ask_, state_.cluster, state_.index.capacity.fullestFirst(), withoutPorts)) {
      return "the ports that it needs are booked on each node that has room";
    }
    const auto withoutCount = [this](const Node& node) {
      const Room& room = state_.index.capacity.room(node.name);
      return Space{room.free, room.bookedGpus};
    };
    if (fit(ask_, state_.cluster, state_.index.capacity.fullestFirst(), withoutCount)) {
      return "each node that has room runs as many pods as it may";
    }
    return concat("it needs ", formatResources(need_), ", and what is free is on the wrong nodes",
                  spec_.within.empty() ? "" : ", or not within one ", spec_.within);
  }

  static std::string whatIsReserved(const Reservation& held) {
    std::set<std::string> nodes;
    for (const Placement& pod : held.pods) {
      nodes.insert(pod.booking.node);
    }
    if (nodes.empty()) {
      return "quota is reserved for it as it comes free";
    }
    return concat("room on ",
                  nodes.size() > kMostListed ? counted(nodes.size(), "node") : joined(nodes),
                  " is reserved for it as it comes free");
  }

  /// What the job holds that this one lacks, of quota or else on the nodes that this one may use.
  Resources heldBy(const Job& other, bool ofQuota) const {
    Resources held;
    for (const auto& [task, gang] : other.gangs) {
      for (const Pod& pod : gang.pods) {
        if (holdsBookings(gang) && isLive(pod) && isLacked(pod.booking.resources) &&
            (ofQuota || isUsable(state_.node(pod.booking.node)))) {
          add(held, pod.booking.resources, 1);
        }
      }
    }
    return held;
  }

  bool isLacked(const Resources& held) const { return !kind_ || kind_->of(held) > 0; }

  bool isUsable(const Node& node) const {
    return state_.index.capacity.room(node.name).open && mayUse(ask_, node);
  }

  /// It stops at the node where they become too many to count.
  std::set<JobId> findHolders(bool ofQuota) const {
    std::set<JobId> holders;
    for (const auto& [name, node] : state_.cluster.nodes) {
      if (holders.size() > kMostHoldersCounted) {
        break;
      }
      if (!ofQuota && !isUsable(node)) {
        continue;
      }
      for (const AttemptKey& key : state_.index.capacity.room(name).attempts) {
        if (holders.contains(key.job)) {
          continue;
        }
        const Job& other = state_.job(key.job);
        if (!isPool(other) &&
            (!ofQuota || (specOf(other).queue == spec_.queue && !specOf(other).preemptible)) &&
            isLacked(findLivePod(other, key)->booking.resources)) {
          holders.insert(key.job);
        }
      }
    }
    return holders;
  }

  void listHolders(Explanation& why) const {
    const bool ofQuota = why.reason == "Quota";
    const std::set<JobId> holders = findHolders(ofQuota);
    std::size_t listed = 0;
    for (const JobId id : holders) {
      if (listed++ == kMostListed) {
        why.details.push_back(concat("and ",
                                     holders.size() > kMostHoldersCounted ? "at least " : "",
                                     counted(holders.size() - kMostListed, "more job")));
        break;
      }
      const Job& holder = state_.job(id);
      why.details.push_back(concat("job ", id, " (", specOf(holder).name, ") of ",
                                   holder.submission->owner, " holds ",
                                   formatResources(heldBy(holder, ofQuota))));
    }
  }

  const State& state_;
  const Job& job_;
  const JobSpec& spec_;
  Ask ask_;
  Resources need_;
  std::vector<ReservationId> held_;
  Vacancy vacancy_;
  std::optional<Kind> kind_;  // What is lacking, once cause() has found it.
};

}  // namespace

Explanation explainNoRoom(const State& state, const Job& job, std::optional<Micros> now) {
  const JobSpec& spec = askedOf(job);
  const bool delegated = isDelegated(state.cluster, spec);
  if (auto why = explainKubernetesAway(state.cluster, spec)) {
    return *why;
  }
  if (auto why = delegated ? std::nullopt : explainInfeasible(state, job)) {
    return *why;
  }
  const Resources need = gangResources(spec);
  const Resources quota = withinQuota(need, state.queue(spec.queue).rules.quota, {});
  if (const auto kind = spec.preemptible ? std::nullopt : shortage(quota, need)) {
    return {
        .reason = "Infeasible",
        .message = concat(kind->lackOf(need), ", the whole quota of queue ", spec.queue, " is ",
                          kind->amountIn(quota)),
        .hint = concat("`rota update ", job.id,
                       " queue=NAME` moves it, and a job that is --preemptible needs no quota.")};
  }
  if (auto why = delegated ? std::nullopt : explainClosedNodes(state, job)) {
    return *why;
  }
  Wait wait(state, job);
  Explanation why = wait.cause();
  if (now) {
    wait.addDetails(why, *now);
  }
  return why;
}

Explanation explainUnapproved(const State& state, const Job& job) {
  const Queue& queue = state.queue(specOf(job).queue);
  const std::string& owner = job.submission->owner;
  const auto claimed = state.index.claimedGpus.find({queue.name, owner});
  const std::int64_t others = claimed == state.index.claimedGpus.end() ? 0 : claimed->second;
  const std::int64_t allowance = queue.rules.gpusPerUser.value_or(0);
  Explanation why{
      .reason = "Allowance",
      .message = concat(
          "it asks for gpu ", formatThousandths(job.claimedGpus),
          others > 0 ? concat(", other jobs of ", owner, " for ", formatThousandths(others)) : "",
          ", and queue ", queue.name, " allows a user ", formatThousandths(allowance)),
      .hint =
          concat("An admin can `rota approve ", job.id, "`",
                 job.claimedGpus <= allowance ? ", or it is queued when enough of those have ended."
                                              : ".")};
  if (specOf(job).array) {
    why.details.emplace_back(
        "An array counts all tasks that may run at once; 0-99%4 makes that four.");
  }
  if (!queue.rules.admins.empty()) {
    why.details.push_back("the queue's admins: " + joined(queue.rules.admins));
  }
  return why;
}

}  // namespace rota
