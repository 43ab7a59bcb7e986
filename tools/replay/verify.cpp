#include "tools/replay/verify.h"

#include <algorithm>
#include <utility>

#include "core/apply.h"
#include "core/audit.h"
#include "core/intake.h"
#include "core/invariant.h"
#include "core/promises.h"
#include "core/replay.h"
#include "core/wording.h"
#include "store/stored_history.h"

namespace rota {
namespace {

// An audit costs as much as its subject is large, so a large one is audited less often: after one
// event for every so many pods or jobs. That keeps the total linear in the log.
constexpr std::size_t kPodsPerEvent = 64;
constexpr std::size_t kJobsPerEvent = 4;

std::size_t weightOf(const Job& job) {
  std::size_t weight = job.waitingFor.size() + job.waitingTasks.size() + job.finishedTasks.size() +
                       job.failedTasks.size();
  for (const auto& [task, gang] : job.gangs) {
    weight += gang.pods.size();
  }
  return weight;
}

/// Audits jobs and the whole state as they become due.
class Auditor {
 public:
  void saw(const Event& event) {
    if (event.job) {
      changed_.push_back(*event.job);
    }
  }

  void afterCommand(const State& state) {
    for (const JobId id : std::exchange(changed_, {})) {
      auditIfDue(id, state.jobs.find(id));
    }
    if (state.cluster.position >= stateDue_) {
      audit(state);
      std::size_t weight = state.cluster.nodes.size();
      state.jobs.scan(0, [&](const Job& job) {
        weight += 1 + weightOf(job);
        return true;
      });
      stateDue_ = state.cluster.position + weight / kJobsPerEvent;
    }
  }

 private:
  void auditIfDue(JobId id, const Job* job) {
    const auto pause = eventsUntilDue_.find(id);
    if (pause != eventsUntilDue_.end()) {
      if (job == nullptr || --pause->second == 0) {
        eventsUntilDue_.erase(pause);
      }
    } else if (job != nullptr) {
      audit(*job);
      if (const std::size_t events = weightOf(*job) / kPodsPerEvent; events > 0) {
        eventsUntilDue_[id] = events;
      }
    }
  }

  std::vector<JobId> changed_;
  std::map<JobId, std::size_t> eventsUntilDue_;
  Position stateDue_ = 0;
};

/// What the archive must hold of jobs, or of tasks. A hash stands for each record, to save memory.
class ExpectedArchive {
 public:
  using Key = std::pair<JobId, std::optional<TaskId>>;

  void add(Key key, Position position, const std::string& record) {
    entries_.push_back({key, position, std::hash<std::string>()(record)});
  }

  /// After the last add(). A job that was retried has ended more than once. Of the jobs up to
  /// `lastEarlierJob`, the archive may hold more.
  void keepLatest(const std::set<JobId>& pruned, JobId lastEarlierJob) {
    lastEarlierJob_ = lastEarlierJob;
    std::erase_if(entries_, [&](const Entry& entry) { return pruned.contains(entry.key.first); });
    std::ranges::sort(entries_, [](const Entry& a, const Entry& b) {
      return std::tie(a.key, b.position) < std::tie(b.key, a.position);
    });
    entries_.erase(std::ranges::unique(entries_, {}, &Entry::key).begin(), entries_.end());
  }

  /// For each stored record, in order.
  void match(Key key, const std::string& record) {
    if (matched_ == entries_.size() || key < entries_[matched_].key) {
      if (key.first <= lastEarlierJob_) {
        ++earlier_;
        return;
      }
      throw Corruption(concat("the archive holds ", nameOf(key), ", which the log never ends"));
    }
    const Entry& entry = entries_[matched_++];
    if (entry.key != key) {
      fail("lacks ", entry);
    }
    if (entry.hash != std::hash<std::string>()(record)) {
      fail("disagrees with the log about ", entry);
    }
  }

  /// Returns the number of records.
  std::size_t requireAllMatched() const {
    if (matched_ < entries_.size()) {
      fail("lacks ", entries_[matched_]);
    }
    return matched_ + earlier_;
  }

 private:
  struct Entry {
    Key key;
    Position position;
    std::size_t hash;
  };

  static std::string nameOf(const Key& key) {
    return concat(key.second ? concat("task ", *key.second, " of ") : "", "job ", key.first);
  }

  [[noreturn]] static void fail(const char* fault, const Entry& entry) {
    throw Corruption(concat("the archive ", fault, nameOf(entry.key), ", which ended at position ",
                            entry.position));
  }

  std::vector<Entry> entries_;
  std::size_t matched_ = 0;
  std::size_t earlier_ = 0;
  JobId lastEarlierJob_ = 0;
};

class Verifier {
 public:
  explicit Verifier(const Source& source)
      : source_(source),
        store_(source.store()),
        snapshots_(store_ != nullptr ? store_->snapshotPositions() : std::vector<Position>()),
        state_(replay(source, source.start()).state),
        lastEarlierJob_(state_.cluster.lastJob),
        promises_(lastEarlierJob_) {}

  Verified run() {
    noteLatestSnapshot();
    source_.scanEvents(0, std::nullopt, [this](const Event& event) {
      step(event);
      return true;
    });
    checkAt(source_.end(), [this] {
      invariant(!midCommand_, "the log ends in the middle of a command");
      audit(state_);
    });
    Verified found{.events = state_.cluster.position - source_.start(),
                   .digest = digestOf(state_.snapshot())};
    if (store_ != nullptr) {
      if (!unstored_.empty()) {
        throw Corruption(unstored_.begin()->second);
      }
      compareArchive();
      store_->verifyChecksums();
      found.snapshots = snapshots_.size();
      found.archivedJobs = jobs_.requireAllMatched();
      found.archivedTasks = tasks_.requireAllMatched();
    }
    return found;
  }

 private:
  static void checkAt(Position position, const auto& check) {
    try {
      check();
    } catch (const Corruption& cause) {
      throw Corruption(concat("at position ", position, ": ", cause.what()));
    }
  }

  void step(const Event& event) {
    Departures departures;
    checkAt(event.position, [&] { promises_.before(state_, event); });
    apply(state_, event, departures);
    midCommand_ = event.continued;
    auditor_.saw(event);
    checkAt(event.position, [&] {
      promises_.after(state_, event, departures);
      if (store_ != nullptr) {
        std::visit([&](const auto& body) { checkStored(event, body); }, event.body);
      }
      for (const Shared<Job>& job : departures.jobs) {
        audit(*job);
        jobs_.add({job->id, std::nullopt}, event.position, job->pack());
      }
      for (const auto& [job, gang] : departures.tasks) {
        tasks_.add({job, gang.task}, event.position, gang.pack());
      }
      if (!event.continued) {
        auditor_.afterCommand(state_);
      }
    });
    if (std::ranges::binary_search(snapshots_, event.position)) {
      compareSnapshot(event.position);
    } else if (event.position == latest_.position &&
               digestOf(state_.snapshot()) != latest_.digest) {
      throw Corruption(
          concat("the latest snapshot, at position ", event.position, ", disagrees with the log"));
    }
    state_.jobs.settle();
  }

  // What an event refers to must have been stored with it.
  void checkStored(const Event& /*event*/, const auto& /*other*/) {}

  void checkStored(const Event& event, const JobSubmitted& submitted) {
    const Submission& submission = *submitted.submission;
    unlessPruned(event,
                 submission.requestKey.empty() ||
                     store_->jobOfRequest(submission.owner, submission.requestKey) == event.job,
                 "the job's request key is not stored");
    for (const std::string& reference : {submission.inheritedSecret, submission.givenSecret}) {
      unlessPruned(event, hasSecret(reference), "the job's environment is not stored");
    }
  }

  void checkStored(const Event& /*event*/, const JobsPruned& pruned) {
    for (const JobId job : pruned.jobs) {
      pruned_.insert(job);
      unstored_.erase(job);
    }
  }

  void checkStored(const Event& /*event*/, const QueueConfigured& configured) {
    invariant(hasSecret(configured.queue.environmentSecret),
              "the queue's environment is not stored");
  }

  void checkStored(const Event& /*event*/, const AuthorityCreated& created) {
    invariant(hasSecret(created.secret), "the certificate authority is not stored");
  }

  void checkStored(const Event& event, const InsightStored& /*stored*/) {
    unlessPruned(event, hasSecret(insightReference(*event.job)), "the job's insight is not stored");
  }

  void unlessPruned(const Event& event, bool holds, const char* fault) {
    if (!holds) {
      unstored_.try_emplace(*event.job, concat("at position ", event.position, ": ", fault));
    }
  }

  bool hasSecret(const std::string& reference) {
    if (!reference.empty() && !secrets_.contains(reference) && store_->secret(reference)) {
      secrets_.insert(reference);
    }
    return reference.empty() || secrets_.contains(reference);
  }

  /// Before the replay, during which a running controller may replace it.
  void noteLatestSnapshot() {
    if (const auto latest = store_ != nullptr ? store_->latestSnapshot() : std::nullopt) {
      latest_ = {latest->cluster.position, digestOf(*latest)};
    }
  }

  void compareSnapshot(Position position) const {
    const auto stored = store_->snapshotAtOrBefore(position);
    if (!stored || digestOf(*stored) != digestOf(state_.snapshot())) {
      throw Corruption(concat("the snapshot at position ", position, " disagrees with the log"));
    }
  }

  void compareArchive() {
    jobs_.keepLatest(pruned_, lastEarlierJob_);
    store_->scanArchive(0, [this](const Job& job) {
      jobs_.match({job.id, std::nullopt}, job.pack());
      return true;
    });
    tasks_.keepLatest(pruned_, lastEarlierJob_);
    store_->scanArchivedTasks(
        [this](JobId job, const Gang& gang) { tasks_.match({job, gang.task}, gang.pack()); });
  }

  const Source& source_;
  const StoredHistory* store_;
  std::vector<Position> snapshots_;
  struct {
    Position position = 0;
    std::string digest;
  } latest_;
  State state_;
  JobId lastEarlierJob_;
  bool midCommand_ = false;
  Auditor auditor_;
  PromiseCheck promises_;
  ExpectedArchive jobs_;
  ExpectedArchive tasks_;
  std::set<std::string> secrets_;
  std::set<JobId> pruned_;
  std::map<JobId, std::string> unstored_;  // Faults, unless the job is pruned later.
};

}  // namespace

Verified verify(const Source& source) { return Verifier(source).run(); }

}  // namespace rota
