#include "tools/replay/what_if/baseline.h"

#include <algorithm>

#include "core/scheduler/ports.h"
#include "core/scheduler/vacancy.h"
#include "core/spec.h"

namespace rota::what_if {
namespace {

class BaselinePass {
 public:
  BaselinePass(Transaction& txn, const Workload& workload, const Ends& ends)
      : txn_(txn), state_(txn.state()), workload_(workload), ends_(ends) {
    for (const auto& [name, node] : state_.cluster.nodes) {
      if (const Room& room = state_.index.capacity.room(name); room.open) {
        names_.push_back(name);
        now_.push_back(&room);
      }
    }
  }

  /// Starts jobs in order, and returns the first that does not fit. One that the idle nodes could
  /// not hold, or that is over its quota, holds up nobody.
  std::optional<JobId> startInOrder() {
    for (bool started = true; std::exchange(started, false);) {
      for (const std::set<Turn>* group : groups()) {
        const Job& job = state_.job(group->begin()->job);
        if (!Vacancy(state_, job).hasQuota()) {
          continue;
        }
        if (auto pods = firstFit(job, now_)) {
          start(job, std::move(*pods));
          started = true;
          break;
        }
        if (fitOnIdleNodes(state_, job)) {
          return job.id;
        }
      }
    }
    return std::nullopt;
  }

  /// Starts each job that fits, unless it would delay `blocked`.
  void fillGaps(std::optional<JobId> blocked) {
    // What is free only shrinks, so once a job has found no room, none of its shape will.
    std::vector<std::pair<Turn, std::size_t>> queue;
    std::vector<Fate> fates;
    for (const std::set<Turn>* group : groups()) {
      if (firstFit(state_.job(group->begin()->job), now_)) {
        for (const Turn& turn : *group) {
          queue.emplace_back(turn, fates.size());
        }
        fates.emplace_back();
      }
    }
    std::ranges::sort(queue);
    const Micros shadow = blocked && !queue.empty() ? reserveFor(state_.job(*blocked)) : kNever;
    for (const auto& [turn, shape] : queue) {
      while (!fates[shape].noRoom && tryToStart(state_.job(turn.job), shadow, fates[shape])) {
      }
    }
  }

 private:
  using Spaces = std::vector<const Space*>;  // As in `names_`.

  struct Fate {
    bool noRoom = false;
    bool noSpareRoom = false;
  };

  /// The waiting jobs by shape, from the shape whose first job is first.
  std::vector<const std::set<Turn>*> groups() const {
    std::vector<const std::set<Turn>*> groups;
    for (const auto& [id, lane] : state_.index.waiting.lanes()) {
      for (const auto& [shape, turns] : lane.groups()) {
        groups.push_back(&turns);
      }
    }
    std::ranges::sort(groups, {}, [](const auto* turns) { return *turns->begin(); });
    return groups;
  }

  std::size_t indexOf(const std::string& node) const {
    const auto found = std::ranges::lower_bound(names_, node);
    return found != names_.end() && *found == node ? found - names_.begin() : names_.size();
  }

  /// Most tries fail, and counting is quicker than fitting.
  static bool mayHold(const Spaces& spaces, const JobSpec& spec) {
    const Resources pod = needOf(spec).pod;
    std::int64_t left = podCount(spec);
    for (auto space = spaces.begin(); space != spaces.end() && left > 0; ++space) {
      left -= holds((*space)->free, pod) ? timesFitting((*space)->free, pod, left) : 0;
    }
    return left == 0;
  }

  std::optional<Pods> firstFit(const Job& job, const Spaces& spaces) const {
    const NodeOrder order = [&](const Resources& need, const std::string* after) {
      std::size_t next = after == nullptr ? 0 : after - names_.data() + 1;
      while (next < names_.size() && !holds(spaces[next]->free, need)) {
        ++next;
      }
      return next < names_.size() ? &names_[next] : nullptr;
    };
    if (!mayHold(spaces, specOf(job))) {
      return std::nullopt;
    }
    return fit(askOf(state_.cluster, job), state_.cluster, order,
               [&](const Node& node) { return *spaces[indexOf(node.name)]; });
  }

  static Spaces viewOf(const std::vector<Space>& spaces) {
    Spaces view;
    view.reserve(spaces.size());
    for (const Space& space : spaces) {
      view.push_back(&space);
    }
    return view;
  }

  /// Says when the job would first fit, and sets `spare_` to what it would then leave.
  Micros reserveFor(const Job& job) {
    for (const Space* space : now_) {
      spare_.push_back(*space);
    }
    const Spaces future = viewOf(spare_);
    for (auto next = ends_.begin(); next != ends_.end();) {
      const Micros time = next->first;
      for (; next != ends_.end() && next->first == time; ++next) {
        for (const Pod& pod : gangOf(state_.job(next->second.first), next->second.second).pods) {
          takeSpare(pod.booking, -1);
        }
      }
      if (const auto pods = firstFit(job, future)) {
        for (const Placement& pod : *pods) {
          takeSpare(pod.booking, 1);
        }
        return time;
      }
    }
    return kNever;
  }

  void takeSpare(const Booking& booking, int sign) {
    if (const std::size_t node = indexOf(booking.node); node < spare_.size()) {
      spare_[node].take(booking, sign);
    }
  }

  std::optional<Pods> fitInSpare(const Job& job) const {
    const Resources pod = needOf(specOf(job)).pod;
    std::vector<Space> both;
    both.reserve(now_.size());
    for (std::size_t node = 0; node < now_.size(); ++node) {
      Resources least = now_[node]->free;
      lowerTo(least, spare_[node].free);
      both.push_back(holds(least, pod) ? *now_[node] : noSpace());
      both.back().free = least;
    }
    return firstFit(job, viewOf(both));
  }

  bool tryToStart(const Job& job, Micros shadow, Fate& fate) {
    if (!wantsRoom(job)) {
      return false;
    }
    const bool outlasts =
        txn_.clock() + workload_.jobs[job.id - 1].lengths.at(nextTaskOf(job)) > shadow;
    bool& hopeless = outlasts ? fate.noSpareRoom : fate.noRoom;
    std::optional<Pods> pods;
    if (!hopeless && Vacancy(state_, job).hasQuota()) {
      pods = outlasts ? fitInSpare(job) : firstFit(job, now_);
    }
    hopeless = !pods;
    if (!pods) {
      return false;
    }
    for (std::size_t rank = 0; outlasts && rank < pods->size(); ++rank) {
      takeSpare((*pods)[rank].booking, 1);
    }
    start(job, std::move(*pods));
    return true;
  }

  void start(const Job& job, Pods pods) {
    const TaskId task = nextTaskOf(job);
    choosePorts(state_, specOf(job), pods);
    txn_.emit(job.id,
              GangPlaced{task, state_.cluster.epoch, nextAttempt(job, task), std::move(pods)});
  }

  Transaction& txn_;
  const State& state_;
  const Workload& workload_;
  const Ends& ends_;
  std::vector<std::string> names_;  // Of the open nodes.
  Spaces now_;
  std::vector<Space> spare_;
};

}  // namespace

std::optional<Baseline> baselineNamed(std::string_view name) {
  const std::map<std::string_view, Baseline> names{
      {"fifo", Baseline::fifo}, {"greedy", Baseline::greedy}, {"easy", Baseline::easy}};
  return names.contains(name) ? std::optional(names.at(name)) : std::nullopt;
}

void runBaseline(Baseline baseline, Transaction& txn, const Workload& workload, const Ends& ends) {
  if (txn.state().index.waiting.lanes().empty()) {
    return;
  }
  BaselinePass pass(txn, workload, ends);
  const auto blocked = pass.startInOrder();
  if (blocked && baseline != Baseline::fifo) {
    pass.fillGaps(baseline == Baseline::easy ? blocked : std::nullopt);
  }
}

}  // namespace rota::what_if
