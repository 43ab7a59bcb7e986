#include "core/retention.h"

#include <algorithm>

#include "core/job.h"

namespace rota {
namespace {

// Bounds how long one command holds up the loop.
constexpr std::size_t kMostJobsPruned = 50'000;

// Events outlast their age by at most this part of it.
constexpr Micros kSnapshotsPerAge = 10;

void planEvents(const History& history, const Inventory& inventory, const Cluster& cluster,
                Micros now, PrunePlan& plan) {
  const auto& [age, size] = cluster.retention.events;
  const std::vector<Inventory::Cut> cuts = inventory.cuts();
  std::size_t first = 0;
  while (first + 1 < cuts.size() &&
         ((age && cuts[first + 1].time <= now - *age) || (size && cuts[first].bytesKept > *size))) {
    ++first;
  }
  // From now on nothing could stand in for it, so it has to be readable.
  if (first > 0 && history.snapshotAtOrBefore(cuts[first].position)) {
    plan.start = cuts[first].position;
  }
  // One event is what pruning itself leaves.
  plan.wantsSnapshot = age && cuts.back().time <= now - *age / kSnapshotsPerAge &&
                       cluster.position > cuts.back().position + 1;
}

std::array<std::string, 2> environmentsOf(const Submission& job) {
  return {job.inheritedSecret, job.givenSecret};
}

struct KeptNeeds {
  Shared<Submission> submission;
  std::vector<JobId> unmet;
  bool finished = false;
};

KeptNeeds keptNeedsOf(const Job& job) {
  return {job.submission, unmetDependenciesOf(job), job.state == JobState::finished};
}

class ArchivePlanner {
 public:
  ArchivePlanner(const History& history, const Snapshot& state, PrunePlan& plan)
      : history_(history), state_(state), plan_(plan) {}

  void run(const Inventory& inventory, Micros now) {
    choose(cutoff(inventory, now));
    if (plan_.jobs.empty()) {
      return;
    }
    const auto spareForKept = [this](const Job& job) {
      if (!plan_.jobs.contains(job.id)) {
        spareFor(job);
      }
      return true;
    };
    state_.jobs.scan(0, spareForKept);
    history_.scanArchive(0, spareForKept);
  }

 private:
  Micros cutoff(const Inventory& inventory, Micros now) const {
    const KeepLimit& limit = state_.cluster.retention.archive;
    std::vector<EndedItem> items;
    if (limit.size) {
      history_.scanArchive(0, [&](const Job& job) {
        if (state_.jobs.find(job.id) == nullptr) {
          items.push_back(
              {job.endedAt.value_or(0),
               std::ssize(job.pack()) + (specOf(job).array ? inventory.bytesOfTasks(job.id) : 0)});
        }
        return true;
      });
    }
    return cutoffFor(limit, now, std::move(items));
  }

  void choose(Micros cutoff) {
    history_.scanArchive(0, [&](const Job& job) {
      if (job.endedAt < cutoff && state_.jobs.find(job.id) == nullptr) {
        const Submission& submission = *job.submission;
        plan_.jobs[job.id] = {{submission.owner, submission.requestKey, job.id},
                              submission.spec.array.has_value()};
        for (const std::string& environment : environmentsOf(submission)) {
          plan_.environments.insert(environment);
        }
        chosen_[job.id] = keptNeedsOf(job);
      }
      plan_.leavesMore = plan_.jobs.size() == kMostJobsPruned;
      return job.submittedAt < cutoff && !plan_.leavesMore;
    });
    plan_.environments.erase("");
  }

  /// A retry takes a dependency that is gone for one that has finished, unless the job has waited
  /// for it in vain. So all others stay.
  void spareFor(const Job& kept) {
    std::vector<KeptNeeds> spared{keptNeedsOf(kept)};
    while (!spared.empty()) {
      const KeptNeeds needs = std::move(spared.back());
      spared.pop_back();
      for (const std::string& environment : environmentsOf(*needs.submission)) {
        plan_.environments.erase(environment);
      }
      for (const JobId id : needs.submission->spec.after) {
        const auto dependency = chosen_.find(id);
        if (dependency != chosen_.end() &&
            (!dependency->second.finished || std::ranges::count(needs.unmet, id) > 0)) {
          plan_.jobs.erase(id);
          spared.push_back(std::move(chosen_.extract(dependency).mapped()));
        }
      }
    }
  }

  const History& history_;
  const Snapshot& state_;
  PrunePlan& plan_;
  std::map<JobId, KeptNeeds> chosen_;
};

}  // namespace

Micros cutoffFor(const KeepLimit& limit, Micros now, std::vector<EndedItem> items,
                 std::int64_t otherBytes) {
  Micros cutoff = limit.age ? now - *limit.age : INT64_MIN;
  if (limit.size) {
    std::ranges::sort(items, std::greater(), &EndedItem::endedAt);
    for (std::int64_t bytes = otherBytes; const EndedItem& item : items) {
      bytes += item.bytes;
      if (bytes > *limit.size) {
        cutoff = std::max(cutoff, item.endedAt + 1);
        break;
      }
    }
  }
  return std::min(cutoff, now - kAlwaysKept);
}

PrunePlan planPruning(const History& history, const Inventory& inventory, const Snapshot& state,
                      Micros now) {
  PrunePlan plan;
  if (state.cluster.retention.events != KeepLimit()) {
    planEvents(history, inventory, state.cluster, now, plan);
  }
  if (state.cluster.retention.archive != KeepLimit()) {
    ArchivePlanner(history, state, plan).run(inventory, now);
  }
  return plan;
}

void NewUses::observe(const Event& event) {
  Shared<Submission> job;
  if (const auto* submitted = std::get_if<JobSubmitted>(&event.body)) {
    job = submitted->submission;
  } else if (const auto* retried = std::get_if<JobRetried>(&event.body)) {
    job = retried->archived->submission;
    jobs_.insert(retried->archived->id);
  }
  if (job) {
    jobs_.insert(job->spec.after.begin(), job->spec.after.end());
    environments_.insert({job->inheritedSecret, job->givenSecret});
  }
}

void NewUses::spare(PrunePlan& plan) const {
  // What such a job needs in turn is for the next plan to find.
  if (std::ranges::any_of(jobs_, [&plan](JobId id) { return plan.jobs.contains(id); })) {
    plan.jobs.clear();
    plan.environments.clear();
  }
  for (const std::string& environment : environments_) {
    plan.environments.erase(environment);
  }
}

}  // namespace rota
