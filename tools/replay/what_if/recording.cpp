#include "tools/replay/what_if/recording.h"

#include <algorithm>

#include "core/apply.h"
#include "core/events.h"
#include "core/job.h"
#include "core/kubernetes.h"
#include "core/replay.h"
#include "core/service.h"
#include "core/task_ranges.h"

namespace rota::what_if {
namespace {

struct SeenGang {
  Micros arrived = 0;
  GangRun run;
  Micros length = 0;
  std::optional<Micros> placedAt{};
};

struct SeenJob {
  Micros arrived = 0;
  Submission submission{};  // As it was first placed.
  std::map<TaskId, SeenGang> gangs{};
};

/// Without all that would make it start, stop or bring other jobs in ways that the log has told.
Submission asPlaced(const Job& job) {
  Submission submission{job.submission->owner, specOf(job)};
  submission.pool = job.submission->pool;
  JobSpec& spec = submission.spec;
  spec.priority = job.priority;
  spec.suspend = false;
  spec.onEnd.clear();
  spec.deadline.reset();
  return submission;
}

class Recorder {
 public:
  /// The jobs that are under way count as arriving now, with what is left of them.
  explicit Recorder(State start) : state_(std::move(start)) {
    const Micros now = state_.cluster.clock;
    for (const auto& [name, node] : state_.cluster.nodes) {
      seeNode(node);
    }
    state_.jobs.scan(0, [&](const Job& job) {
      SeenJob& seen = jobs_[job.id] = {now};
      for (const auto& [task, gang] : job.gangs) {
        if (holdsBookings(gang)) {
          seen.submission = asPlaced(job);
          seen.gangs[task] = {now, {now, now}, 0, now};
        }
      }
      return true;
    });
  }

  void see(const Event& event) {
    Departures departures;
    apply(state_, event, departures);
    if (const std::string* node = nodeOf(event)) {
      seeNode(state_.node(*node));
    }
    if (const Job* job = event.job ? state_.jobs.find(*event.job) : nullptr) {
      seeJob(event, *job, jobs_[job->id]);
    }
  }

  Recording finish() && {
    Workload& workload = recording_.workload;
    workload.scheduler = state_.cluster.scheduler;
    workload.queues = state_.cluster.queues;
    for (auto& [name, queue] : workload.queues) {
      queue.rules.gpusPerUser.reset();
      queue.rules.onEnd.clear();
      queue.rules.kubernetes.placement = placement::kRota;
    }
    for (auto& [name, node] : nodes_) {
      // Or a gang that is put off past a node's loss would drop out of the figures.
      if (node.turns.size() % 2 == 0) {
        node.turns.push_back(state_.cluster.clock);
      }
      workload.nodes.push_back(std::move(node));
    }
    for (auto& [id, job] : jobs_) {
      line(id, job);
    }
    std::ranges::stable_sort(line_, {}, [](const auto& entry) { return entry.second.arrived; });
    for (auto& [id, job] : line_) {
      admit(id, std::move(job));
    }
    return std::move(recording_);
  }

 private:
  void seeNode(const Node& node) {
    if (node.name == kUnbound) {
      return;
    }
    Machine& machine = nodes_.try_emplace(node.name, Machine{node.info, {}}).first->second;
    machine.info = node.info;
    machine.info.healthProblem.clear();
    if (machine.info.kubernetes) {
      machine.info.kubernetes->cordoned = false;
    }
    if (isInService(node) != (machine.turns.size() % 2 == 1)) {
      machine.turns.push_back(state_.cluster.clock);
    }
  }

  void seeJob(const Event& event, const Job& job, SeenJob& seen) {
    // Time that people held a job back is no scheduler's doing.
    if (isA<JobSubmitted, JobScaled, BookingsWanted>(event) ||
        (seen.gangs.empty() && isA<JobResumed, JobApproved, JobRetried>(event))) {
      seen.arrived = event.clock;
    } else if (const auto* placed = std::get_if<GangPlaced>(&event.body)) {
      if (seen.gangs.empty()) {
        seen.submission = asPlaced(job);
      }
      const SeenGang first{seen.arrived, {event.clock, event.clock}};
      seen.gangs.try_emplace(placed->task, first).first->second.placedAt = event.clock;
    } else if (const auto* ended = std::get_if<GangEnded>(&event.body)) {
      close(seen.gangs.at(ended->task));
    } else if (const auto* requeued = std::get_if<GangRequeued>(&event.body)) {
      SeenGang& gang = seen.gangs.at(requeued->task);
      if (requeued->reason == Reason::preempted && !isService(specOf(job))) {
        preempted_[{job.id, requeued->task}] += event.clock - gang.placedAt.value_or(event.clock);
        gang.placedAt.reset();
      }
      close(gang);
    }
  }

  void close(SeenGang& gang) const {
    if (const auto since = std::exchange(gang.placedAt, std::nullopt)) {
      gang.run.lastStart = gang.length == 0 ? *since : gang.run.lastStart;
      gang.length += state_.cluster.clock - *since;
    }
  }

  void line(JobId id, SeenJob& job) {
    for (auto& [task, gang] : job.gangs) {
      close(gang);
      // If all its attempts were cut short, they are all that is known.
      if (const auto cut = preempted_.find({id, task});
          gang.length == 0 && cut != preempted_.end()) {
        gang.length = cut->second;
      }
    }
    const JobSpec& spec = job.submission.spec;
    for (const JobId dependency : spec.after) {
      if (const auto seen = jobs_.find(dependency); seen != jobs_.end()) {
        job.arrived = std::max(job.arrived, seen->second.arrived);
      }
    }
    if (job.submission.pool) {
      return;  // It books nothing.
    }
    if (job.gangs.empty()) {
      ++recording_.leftOut;
    } else if (isService(spec)) {
      for (const auto& [task, gang] : job.gangs) {
        Submission pod{job.submission.owner, specOfOnePod(spec, roleOfTask(spec, task))};
        pod.spec.roles.front().daemon = false;
        line_.emplace_back(id, SeenJob{gang.arrived, std::move(pod), {{0, gang}}});
      }
    } else {
      line_.emplace_back(id, SeenJob{job.arrived, job.submission, std::move(job.gangs)});
    }
  }

  void admit(JobId recordedId, SeenJob job) {
    std::vector<Arrival>& jobs = recording_.workload.jobs;
    const JobId id = jobs.size() + 1;
    JobSpec& spec = job.submission.spec;
    for (const JobId dependency : std::exchange(spec.after, {})) {
      if (const auto known = ids_.find(dependency); known != ids_.end()) {
        spec.after.push_back(known->second);
      }
    }
    ids_[recordedId] = id;
    std::map<TaskId, Micros> lengths;
    TaskRanges tasks;
    for (const auto& [task, gang] : job.gangs) {
      lengths[task] = gang.length;
      insert(tasks, task);
      recording_.runs[{id, task}] = gang.run;
      if (spec.timeLimit) {
        spec.timeLimit = std::max(*spec.timeLimit, gang.length - spec.stop.grace);
      }
    }
    if (spec.array) {
      spec.array->tasks.clear();
      for (const TaskRange& range : tasks) {
        spec.array->tasks.push_back(range);
      }
    }
    jobs.push_back({job.arrived, Shared(std::move(job.submission)), std::move(lengths)});
  }

  State state_;
  std::map<std::string, Machine> nodes_;
  std::map<JobId, SeenJob> jobs_;
  std::map<GangId, Micros> preempted_;
  std::vector<std::pair<JobId, SeenJob>> line_;
  std::map<JobId, JobId> ids_;  // From the log's to the workload's.
  Recording recording_;
};

}  // namespace

Recording recordingOf(const History& history) {
  Recorder recorder(replay(history, history.start()).state);
  history.scanEvents(0, std::nullopt, [&recorder](const Event& event) {
    recorder.see(event);
    return true;
  });
  return std::move(recorder).finish();
}

}  // namespace rota::what_if
