#include "plugins/local/attempts.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "plugins/local/common/pod_cgroups.h"
#include "plugins/local/common/protocol.h"
#include "plugins/this_machine.h"

namespace rota::local {
namespace {

/// Requests that no shim has claimed yet. More would only be in the way of another job's.
constexpr std::size_t kMostUnclaimed = 16;

Exit lost(std::string why) { return {.cause = ExitCause::lost, .message = std::move(why)}; }

std::mt19937_64 seededGenerator() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device()};
  return std::mt19937_64(seed);
}

}  // namespace

Attempts::Attempts(uv_loop_s* loop, Settings settings, Health& health, Listener listener)
    : loop_(loop),
      settings_(std::move(settings)),
      health_(health),
      listener_(std::move(listener)),
      tags_(seededGenerator()),
      hostfiles_(settings_.layout),
      sweeper_(loop,
               [this](const std::string& name) {
                 if (Attempt* attempt = find(name)) {
                   finishSwept(*attempt);
                 }
               }),
      watcher_(
          loop,
          [this](const std::string& name) {
            if (const auto entry = attempts_.find(name); entry != attempts_.end()) {
              refresh(entry->second);
            }
          },
          [this] {
            for (auto& [name, attempt] : attempts_) {
              refresh(attempt);
            }
          }),
      zygote_(loop, settings_.shim, settings_.layout.root(),
              [this](const std::string& name, const std::string& why) {
                withdraw(attempts_.at(name), lost(why));
              }) {
  watcher_.add(settings_.layout.records());
}

void Attempts::start(const Launch& launch) {
  if ((starts_.waiting().empty() && zygote_.unsettled() < kMostUnclaimed) ||
      attempts_.contains(attemptName(launch.key))) {
    startNow(launch);
  } else {
    starts_.add(launch);
  }
}

void Attempts::startWaiting() {
  while (!starts_.waiting().empty() && zygote_.unsettled() < kMostUnclaimed) {
    startNow(starts_.takeNext());
  }
}

void Attempts::startNow(const Launch& launch) {
  Attempt& attempt = findOrOffer(launch.key);
  const AttemptRecord& record = attempt.record;
  if (record.exit) {
    listener_.ended(launch.key, *record.exit);
  } else if (record.startedAt) {
    listener_.started(launch.key, *record.startedAt);
  } else if (launch.booking.boot != settings_.boot) {
    withdraw(attempt, lost("the node has rebooted since the attempt was placed"));
  } else if (!attempt.whyUnrecorded.empty()) {
    end(attempt, lost(attempt.whyUnrecorded));
  } else if (record.shim || attempt.request || attempt.launch) {
    return;
  } else if (health_.hasCommand()) {
    checkBeforeLaunch(attempt, launch);
  } else {
    requestShim(attempt, launch);
  }
}

void Attempts::stop(const AttemptKey& key, Reason reason) {
  starts_.remove(key);
  Attempt& attempt = findOrOffer(key);
  if (attempt.record.exit) {
    listener_.ended(key, *attempt.record.exit);
    return;
  }
  if (attempt.stopReason == Reason::none) {
    attempt.stopReason = reason;
  }
  withdraw(attempt, {.cause = ExitCause::stopped});
  if (!abandonReview(attempt, reason) && attempt.shim) {
    queueSignal(attempt.shim, stopRequestSignal(), static_cast<int>(reason),
                addresseeOf(attempt.record.offer.tag));
  }
}

void Attempts::forget(const AttemptKey& key) {
  const std::string name = attemptName(key);
  const Attempt* attempt = find(name);
  if (attempt == nullptr || !attempt->record.exit) {
    return;
  }
  if (!retire(key)) {
    unmarked_.insert(key);
  }
  attempts_.erase(name);
}

void Attempts::adoptAll() {
  for (const auto& entry : std::filesystem::directory_iterator(settings_.layout.records())) {
    find(entry.path().filename());
  }
  if (!std::exchange(adopted_, true)) {
    removeLeftovers();
  }
}

/// Those of an earlier boot. A pod's folder may hold keys.
void Attempts::removeLeftovers() const {
  std::set<Path> inUse;
  for (const auto& [name, attempt] : attempts_) {
    if (!attempt.record.exit) {
      inUse.insert(
          {settings_.layout.pods() / name, settings_.layout.socket(attempt.record.offer.tag)});
    }
  }
  for (const Path& directory : {settings_.layout.pods(), settings_.layout.sockets()}) {
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
      if (!inUse.contains(entry.path())) {
        removeTree(entry.path());
      }
    }
  }
}

std::vector<FoundAttempt> Attempts::list() const {
  std::vector<FoundAttempt> found;
  for (const auto& [name, attempt] : attempts_) {
    // An earlier launcher's offer that could not be withdrawn has not started, and may be repeated.
    const AttemptRecord& record = attempt.record;
    if (attempt.launch || attempt.request || record.shim || record.exit) {
      found.push_back({record.offer.key, record.startedAt, record.exit,
                       record.silent && !record.exit && !attempt.failure, attempt.endpoints});
    }
  }
  for (const auto& [key, launch] : starts_.waiting()) {
    if (!attempts_.contains(attemptName(key))) {
      found.push_back({key});
    }
  }
  return found;
}

std::vector<AttemptKey> Attempts::keys() const {
  std::vector<AttemptKey> keys;
  keys.reserve(attempts_.size());
  for (const auto& [name, attempt] : attempts_) {
    keys.push_back(attempt.record.offer.key);
  }
  return keys;
}

std::vector<RunningAttempt> Attempts::running() const {
  std::vector<RunningAttempt> running;
  for (const auto& [name, attempt] : attempts_) {
    if (attempt.shim && attempt.record.startedAt) {
      running.push_back(
          {attempt.record.offer, *attempt.record.shim, attempt.record.earlierCpuTime});
    }
  }
  return running;
}

/// In memory, or else on disk.
Attempts::Attempt* Attempts::find(const std::string& name) {
  if (const auto entry = attempts_.find(name); entry != attempts_.end()) {
    return &entry->second;
  }
  const Path path = settings_.layout.record(name);
  const auto file = RecordFile::open(path);
  if (!file) {
    return nullptr;
  }
  const auto record = file->adopt(settings_.boot);
  if (!record) {
    unlink(path.c_str());
    return nullptr;
  }
  if (record->offer.boot != settings_.boot && !record->exit) {
    PodCgroups(record->offer).remove();
    retire(record->offer.key);
    return nullptr;
  }
  Attempt& attempt = attempts_.emplace(name, Attempt{*record}).first->second;
  if (needsReview(attempt, *record)) {
    attempt.record.exit.reset();
    refresh(attempt);
  } else {
    followShim(attempt);
    readEndpoints(attempt);
  }
  return &attempt;
}

Attempts::Attempt& Attempts::findOrOffer(const AttemptKey& key) {
  const std::string name = attemptName(key);
  if (Attempt* known = find(name)) {
    return *known;
  }
  Attempt& attempt = attempts_[name];
  // A tag is large, so that as a limit it limits nothing, and below "unlimited".
  attempt.record.offer = {key, settings_.boot, settings_.cgroups, tags_() >> 2 | 1ULL << 62};
  if (unmarked_.contains(key) || access(settings_.layout.tombstone(key).c_str(), F_OK) == 0) {
    attempt.whyUnrecorded = "it has ended before, and cannot run again";
    return attempt;
  }
  try {
    RecordFile::create(settings_.layout.record(name), attempt.record.offer);
  } catch (const std::system_error& error) {
    spdlog::warn("attempt {} cannot be recorded: {}", name, error.what());
    attempt.whyUnrecorded = error.what();
  }
  return attempt;
}

void Attempts::requestShim(Attempt& attempt, const Launch& launch) {
  try {
    makeDirectory(settings_.layout.job(launch.key.job), Layout::kPassable);
    ShimRequest request{launch, hostfiles_.provide(launch), settings_.outputLimit,
                        settings_.shim.parent_path() / "rota-endpoints"};
    request.launch.hostfile = {};
    attempt.request = zygote_.send(attemptName(launch.key), launch.owner, request.pack());
  } catch (const std::system_error& error) {
    spdlog::warn("attempt {} cannot start: {}", attemptName(launch.key), error.what());
    withdraw(attempt, lost(error.what()));
  }
}

void Attempts::refresh(Attempt& attempt) {
  AttemptRecord& record = attempt.record;
  const auto file = record.exit || attempt.failure ? std::nullopt : fileOf(attempt);
  const auto now = file ? file->read() : std::nullopt;
  if (!now) {
    return;
  }
  const bool newlyClaimed = now->shim && !record.shim;
  record.shim = now->shim;
  record.listens = now->listens;
  record.earlierCpuTime = now->earlierCpuTime;
  if (now->startedAt && !record.startedAt) {
    record.startedAt = now->startedAt;
    listener_.started(record.offer.key, *now->startedAt);
  }
  if (now->silent != record.silent && !now->exit) {
    record.silent = now->silent;
    listener_.silent(record.offer.key, now->silent);
  }
  if (now->exit && needsReview(attempt, *now)) {
    checkAfterFailure(attempt, *now->exit);
  } else if (now->exit) {
    end(attempt, *now->exit);
  } else {
    if (newlyClaimed) {
      followShim(attempt);
    }
    sendAccess(attempt);
    readEndpoints(attempt);
  }
}

void Attempts::followShim(Attempt& attempt) {
  if (!attempt.record.shim || attempt.record.exit) {
    return;
  }
  release(attempt);
  attempt.shim = openProcess(*attempt.record.shim);
  if (attempt.shim) {
    attempt.shimEnd =
        std::make_unique<Poll>(loop_, attempt.shim.get(), [this, &attempt] { loseShim(attempt); });
  } else {
    loseShim(attempt);
  }
}

void Attempts::loseShim(Attempt& attempt) {
  release(attempt);
  refresh(attempt);
  if (!attempt.record.exit && !attempt.failure) {
    const std::string name = attemptName(attempt.record.offer.key);
    spdlog::warn("the shim of attempt {} has died; killing what is left of the pod", name);
    sweeper_.add(name, attempt.record.offer);
  }
}

/// Ends the attempt with `exit`, unless a shim has claimed it.
void Attempts::withdraw(Attempt& attempt, const Exit& exit) {
  if (attempt.record.shim || attempt.record.exit) {
    return;
  }
  if (const auto file = fileOf(attempt); file && !file->append({.withdrawal = exit})) {
    // To go on could let the attempt run unseen.
    throwErrno("write the record of attempt", attemptName(attempt.record.offer.key));
  }
  refresh(attempt);
  if (!attempt.record.shim && !attempt.record.exit) {
    end(attempt, exit);
  }
}

void Attempts::finishSwept(Attempt& attempt) {
  Exit exit = lost("its shim was killed");
  exit.startedAt = attempt.record.startedAt;
  exit.endedAt = wallMicros();
  // If this fails, the next launcher sweeps again and finds the same.
  if (const auto file = fileOf(attempt)) {
    std::ignore = file->append({.exit = exit});
  }
  unlink(settings_.layout.stopFile(attempt.record.offer.key).c_str());
  unlink(settings_.layout.socket(attempt.record.offer.tag).c_str());
  removeTree(settings_.layout.pod(attempt.record.offer.key));
  end(attempt, exit);
}

/// Drops whatever the attempt was waiting for.
void Attempts::release(Attempt& attempt) {
  zygote_.settle(std::exchange(attempt.request, std::nullopt).value_or(0));
  if (!starts_.waiting().empty()) {
    nextStarts_.start({});
  }
  attempt.launch.reset();
  attempt.failure.reset();
  attempt.link.reset();
  attempt.shimEnd.reset();
  attempt.shim.reset();
}

void Attempts::end(Attempt& attempt, const Exit& exit) {
  release(attempt);
  attempt.access.reset();
  attempt.endpoints.clear();
  attempt.record.exit = exit;
  listener_.ended(attempt.record.offer.key, exit);
}

/// Turns the record into an empty tombstone. Returns whether there is one now.
bool Attempts::retire(const AttemptKey& key) const {
  const Path record = settings_.layout.record(attemptName(key));
  const Path tombstone = settings_.layout.tombstone(key);
  try {
    makeDirectory(tombstone.parent_path(), Layout::kPassable);
    if ((rename(record.c_str(), tombstone.c_str()) != 0 && errno != ENOENT) ||
        !openFile(tombstone, O_WRONLY | O_CREAT | O_TRUNC)) {
      throwErrno("make", tombstone);
    }
  } catch (const std::system_error& error) {
    spdlog::warn("attempt {} may be reported again: {}", attemptName(key), error.what());
    return false;
  }
  return true;
}

std::optional<RecordFile> Attempts::fileOf(const Attempt& attempt) const {
  if (!attempt.whyUnrecorded.empty()) {
    return std::nullopt;
  }
  return RecordFile::open(settings_.layout.record(attemptName(attempt.record.offer.key)));
}

}  // namespace rota::local
