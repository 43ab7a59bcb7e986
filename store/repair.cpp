#include "store/repair.h"

#include <fcntl.h>

#include "core/apply.h"
#include "core/intake.h"
#include "core/job.h"
#include "core/task_ranges.h"
#include "store/creation.h"
#include "store/errors.h"
#include "store/file.h"
#include "store/keys.h"
#include "store/restore.h"
#include "store/salvage.h"
#include "store/sync_mark.h"

namespace rota::store {
namespace {

constexpr std::size_t kBytesPerCommit = 4U << 20U;

template <typename Read>
auto ifWhole(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Corruption&) {
    return std::nullopt;
  }
}

template <typename Record>
std::optional<Record> unpackIfWhole(std::string_view bytes) {
  return ifWhole([bytes] { return unpackStored<Record>(bytes, "it cannot be read"); });
}

void extend(std::vector<Repair::Span>& spans, Position first, Position last) {
  if (!spans.empty() && spans.back().last + 1 == first) {
    spans.back().last = last;
  } else if (first <= last) {
    spans.push_back({first, last});
  }
}

/// The new log is the last stretch of events that follows, unbroken, from a snapshot or from
/// nothing.
class Repairer {
 public:
  Repairer(const Layout& damaged, const Salvage& salvage,
           const std::function<void(const Event&)>& setAside)
      : damaged_(damaged),
        snapshots_(damaged.snapshots()),
        salvage_(salvage),
        setAside_(setAside) {}

  Repair run(const std::filesystem::path& target) {
    std::string hmacKey;
    salvage_.scanSecrets(kHmacKey, [&](auto /*key*/, std::string_view value) { hmacKey = value; });
    createStore(target, hmacKey, [this](const Layout& layout, Database& database) {
      output_ = &database;
      followAllStretches();
      if (found_.end == 0) {
        scanEvents(setAside_);
        throw Corruption(
            "no state can be saved: neither the first event nor a snapshot can be read");
      }
      copySecrets();
      copyLog(layout);
      accountForJobs();
      accountForSecrets();
      database.commit();
      // Before the store has its name: started without the mark, it would use ids again.
      markForRestore(layout, restore_);
    });
    File(target, O_RDONLY).sync();
    found_.badFiles = salvage_.badFiles();
    return found_;
  }

 private:
  void write(const Batch& batch) {
    for (const ArchivedGang& task : batch.endedTasks) {
      arrays_.insert(task.job);
    }
    output_->stage(batch);
    if (output_->stagedBytes() >= kBytesPerCommit) {
      output_->commit();
    }
  }

  void scanEvents(const std::function<void(Event&&)>& visit) const {
    salvage_.scan(kEvents, [&visit](auto /*key*/, std::string_view bytes) {
      if (auto event = unpackIfWhole<Event>(bytes)) {
        visit(std::move(*event));
      }
    });
  }

  std::optional<State> stateAt(Position position) const {
    if (position == 0) {
      return State();
    }
    return std::filesystem::exists(snapshots_.pathOf(position))
               ? ifWhole([&] { return State(snapshots_.read(position)); })
               : std::nullopt;
  }

  /// Adds what the event does to the archive to `batch`.
  void follow(State& state, const Event& event, Batch& batch) const {
    Departures departures;
    apply(state, event, departures);
    std::ranges::move(departures.jobs, std::back_inserter(batch.endedJobs));
    std::ranges::move(departures.tasks, std::back_inserter(batch.endedTasks));
    if (const auto* pruned = std::get_if<JobsPruned>(&event.body)) {
      for (const JobId job : pruned->jobs) {
        batch.prunedJobs.push_back({{"", "", job}, arrays_.contains(job)});
      }
    }
  }

  /// Finds the last. The earlier ones can still tell how their jobs ended.
  void followAllStretches() {
    std::optional<State> state;
    Position start = 0;
    Batch batch;
    scanEvents([&](const Event& event) {
      if (const auto* pruned = std::get_if<EventsPruned>(&event.body)) {
        prunedThrough_ = pruned->through;
      }
      if (!state || state->cluster.position + 1 != event.position) {
        start = event.position - 1;
        state = stateAt(start);
        batch = {};
      }
      if (!state || !ifWhole([&] {
            follow(*state, event, batch);
            return true;
          })) {
        state.reset();
      } else if (!event.continued) {
        write(std::exchange(batch, {}));
        found_.start = start;
        found_.end = event.position;
      }
    });
    for (const Position position : snapshots_.positions()) {
      if (position > found_.end && stateAt(position)) {
        found_.start = found_.end = position;
      }
    }
  }

  void copySecrets() {
    salvage_.scanSecrets(kSecrets, [this](std::string_view reference, std::string_view content) {
      write({.secrets = {{std::string(reference), std::string(content), true}}});
    });
  }

  /// Of jobs from before the new log. Its own events then put right what they touch.
  void copyArchive(const State& start) {
    salvage_.scan(kArchivedJobs, [&](std::string_view key, std::string_view bytes) {
      const JobId id = decodeNumber(key);
      seen_.insert(id);
      auto job = unpackIfWhole<Job>(bytes);
      if (job && id <= start.cluster.lastJob && start.jobs.find(id) == nullptr) {
        write({.endedJobs = {Shared(std::move(*job))}});
      }
    });
    salvage_.scan(kArchivedTasks, [&](std::string_view key, std::string_view bytes) {
      const JobId id = decodeNumber(key);
      const Job* job = start.jobs.find(id);
      const auto gang = unpackIfWhole<Gang>(bytes);
      if (gang && id <= start.cluster.lastJob &&
          (job == nullptr || contains(job->finishedTasks, gang->task) ||
           contains(job->failedTasks, gang->task))) {
        write({.endedTasks = {{id, *gang}}});
      }
    });
  }

  void copyLog(const Layout& layout) {
    state_ = stateAt(found_.start).value();
    lastEarlierJob_ = state_.cluster.lastJob;
    copyArchive(state_);
    write({.start = found_.start});
    const SnapshotFiles kept(layout.snapshots());
    const auto keepSnapshot = [&] {
      const Position position = state_.cluster.position;
      if (position > 0 && std::filesystem::exists(snapshots_.pathOf(position))) {
        kept.write(state_.snapshot(), [] { return true; });
      }
    };
    keepSnapshot();

    Position pruned = prunedThrough_;
    salvage_.scan(kStartKey, [&](auto /*key*/, auto bytes) {
      pruned = std::max(pruned, decodeNumber(bytes));
    });
    Position last = pruned;
    scanEvents([&](Event&& event) {
      const Position position = event.position;
      if (position > pruned) {
        extend(found_.unreadable, std::exchange(last, position) + 1, position - 1);
      }
      if (position > found_.start && position <= found_.end) {
        copyEvent(std::move(event));
        keepSnapshot();
      } else if (position > pruned) {
        setAside(event);
      }
    });
    const auto mark = SyncMark::read(damaged_);
    const std::vector<Position> snapshots = snapshots_.positions();
    found_.knowsEnd = mark.has_value();
    extend(found_.unreadable, last + 1,
           std::max(mark ? mark->position : 0, snapshots.empty() ? 0 : snapshots.back()));
  }

  void copyEvent(Event event) {
    Batch batch;
    follow(state_, event, batch);
    for (const PrunedJob& job : batch.prunedJobs) {
      pruned_.insert(job.request.job);
    }
    if (std::holds_alternative<InsightStored>(event.body)) {
      insights_.insert(event.job.value_or(0));
    } else if (const auto* configured = std::get_if<QueueConfigured>(&event.body)) {
      queues_[configured->queue.environmentSecret] = configured->queue.name;
    } else if (const auto* created = std::get_if<AuthorityCreated>(&event.body)) {
      authorities_.insert(created->secret);
    }
    batch.events.push_back(std::move(event));
    write(batch);
  }

  void setAside(const Event& event) {
    extend(found_.unusable, event.position, event.position);
    setAside_(event);
    if (const auto* started = std::get_if<ControllerStarted>(&event.body)) {
      restore_.lastEpoch = std::max(restore_.lastEpoch, started->epoch);
    }
    if (event.job) {
      seen_.insert(*event.job);
      if (event.position > found_.end) {
        found_.rewoundJobs.insert(*event.job);
      }
    }
  }

  /// Returns whether it was missing. `blank` then stands in, since a launch would fail on it.
  bool replaceIfMissing(const std::string& reference, std::string blank) {
    if (!reference.empty() && !output_->secret(reference) && blanks_.insert(reference).second) {
      write({.secrets = {{reference, std::move(blank), true}}});
    }
    return blanks_.contains(reference);
  }

  void accountForJobs() {
    salvage_.scan(kRequests, [this](auto /*key*/, auto job) { seen_.insert(decodeNumber(job)); });
    salvage_.scan(kJobEvents,
                  [this](auto key, auto /*value*/) { seen_.insert(decodeNumber(key)); });
    restore_.lastJob = seen_.empty() ? 0 : *seen_.rbegin();
    found_.lostJobs = seen_;
    std::erase_if(found_.lostJobs, [this](JobId job) { return pruned_.contains(job); });
    output_->commit();
    const auto keep = [this](const Job& job) {
      const Submission& submission = *job.submission;
      found_.lostJobs.erase(job.id);
      seen_.insert(job.id);
      if (!submission.requestKey.empty()) {
        write({.requestKeys = {{submission.owner, submission.requestKey, job.id}}});
      }
      const bool lacksInherited = replaceIfMissing(submission.inheritedSecret, Inherited().pack());
      if ((replaceIfMissing(submission.givenSecret, GivenEnvironment().pack()) || lacksInherited) &&
          job.state != JobState::finished) {
        found_.jobsWithoutEnvironment.insert(job.id);
      }
      return true;
    };
    output_->scanArchive(0, keep);
    state_.jobs.scan(0, keep);
    std::erase_if(found_.rewoundJobs, [this](JobId job) { return found_.lostJobs.contains(job); });

    // A table that is missing leaves no other trace.
    if (found_.start > 0) {
      seen_.insert(pruned_.begin(), pruned_.end());
      seen_.insert(lastEarlierJob_ + 1);
      for (JobId before = 0; const JobId job : seen_) {
        extend(found_.absentJobs, before + 1, std::min(job - 1, lastEarlierJob_));
        before = job;
      }
    }
  }

  void accountForSecrets() {
    const Cluster& cluster = state_.cluster;
    std::vector<std::string>& lost = found_.lostSecrets;
    authorities_.insert(cluster.authoritySecret);
    for (const std::string& reference : authorities_) {
      if (replaceIfMissing(reference, "") && reference == cluster.authoritySecret) {
        lost.emplace_back("the certificate authority, and so every credential");
      }
    }
    for (const auto& [name, queue] : cluster.queues) {
      queues_[queue.environmentSecret] = name;
    }
    for (const auto& [reference, name] : queues_) {
      if (replaceIfMissing(reference, QueueEnvironment().pack()) &&
          cluster.queues.at(name).environmentSecret == reference) {
        lost.push_back(concat("the environment of queue ", name));
      }
    }
    for (const auto& [reference, secret] : cluster.secrets) {
      if (replaceIfMissing(reference, "")) {
        lost.push_back(
            concat("the secret ", secret.name, secret.owner.empty() ? "" : " of ", secret.owner));
      }
    }
    for (const JobId job : insights_) {
      if (!pruned_.contains(job) && replaceIfMissing(insightReference(job), "")) {
        lost.push_back(concat("the insight of job ", job));
      }
    }
    // Or the same content, stored again, would be taken for a blank that has its reference.
    if (!blanks_.empty()) {
      output_->setHmacKey(randomHmacKey());
    }
  }

  const Layout& damaged_;
  SnapshotFiles snapshots_;
  const Salvage& salvage_;
  const std::function<void(const Event&)>& setAside_;
  Database* output_ = nullptr;

  Repair found_;
  Restore restore_;
  Position prunedThrough_ = 0;
  JobId lastEarlierJob_ = 0;
  State state_;
  std::set<JobId> seen_;  // Named by any record that is not copied as an event.
  std::set<JobId> pruned_;
  std::set<JobId> arrays_;
  std::set<JobId> insights_;
  std::set<std::string> authorities_;
  std::map<std::string, std::string> queues_;  // By the references of their environments.
  std::set<std::string> blanks_;
};

}  // namespace
}  // namespace rota::store

namespace rota {

Repair repairStore(const std::filesystem::path& home, const std::filesystem::path& target,
                   const std::function<void(const Event&)>& setAside) {
  const store::Layout damaged = store::Layout::ofHome(home);
  requireStore(home);
  // A newer format is still refused. One that cannot be read is most likely this one.
  if (std::filesystem::exists(damaged.format())) {
    store::ifWhole([&damaged] { return store::checkFormat(damaged); });
  }
  const store::Salvage salvage(damaged, target / "scratch");
  return store::Repairer(damaged, salvage, setAside).run(target);
}

}  // namespace rota
