#include "core/silences.h"

namespace rota {
namespace {

const Gang* placedGang(const State& state, const GangId& id) {
  const Job* job = state.jobs.find(id.first);
  const Gang* gang = job == nullptr ? nullptr : findGang(*job, id.second);
  return gang != nullptr && gang->phase == GangPhase::placed ? gang : nullptr;
}

}  // namespace

void Silences::set(const State& state, const AttemptKey& key, bool silent) {
  if (state.livePod(key) == nullptr || !specOf(state.job(key.job)).stallLimit) {
    return;
  }
  const GangId gang{key.job, key.task};
  if (silent) {
    silentPods_[gang].emplace(key.role, key.index);
    quieter_.insert(gang);
  } else {
    erase(gang, key.role, key.index);
    heard_.insert(gang);
  }
}

bool Silences::erase(const GangId& gang, const std::string& role, std::uint32_t index) {
  const auto pods = silentPods_.find(gang);
  if (pods == silentPods_.end() || pods->second.erase({role, index}) == 0) {
    return false;
  }
  if (pods->second.empty()) {
    silentPods_.erase(pods);
  }
  return true;
}

void Silences::forget(const State& state, const std::string& node) {
  if (state.cluster.nodes.contains(node)) {
    for (const AttemptKey& key : state.index.capacity.room(node).attempts) {
      erase({key.job, key.task}, key.role, key.index);
    }
  }
}

void Silences::observe(const State& state, const Event& event) {
  if (std::holds_alternative<ControllerStarted>(event.body)) {
    startClock_ = event.clock;
  }
  if (!event.job) {
    return;
  }
  if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
    const GangId id{*event.job, ended->task};
    const bool wasSilent = erase(id, ended->role, ended->index);
    const Gang* gang = placedGang(state, id);
    if (gang == nullptr || gang->livePods == 0) {
      lastEnd_.erase(id);
    } else if (specOf(state.job(id.first)).stallLimit) {
      quieter_.insert(id);
      if (!wasSilent) {
        lastEnd_[id] = event.clock;
      }
    }
  } else if (const auto* started = std::get_if<AttemptStarted>(&event.body);
             started != nullptr && !silentPods_.empty()) {
    quieter_.emplace(*event.job, started->task);
  }
}

std::optional<Micros> Silences::nextDeadline() const {
  return postponed_.empty() ? std::nullopt : std::optional(postponed_.begin()->first);
}

void Silences::wake(Micros now) {
  while (!postponed_.empty() && postponed_.begin()->first <= now) {
    quieter_.insert(postponed_.extract(postponed_.begin()).value().second);
  }
}

void Silences::judge(Transaction& txn) {
  for (const GangId& id : std::exchange(heard_, {})) {
    const Gang* gang = placedGang(txn.state(), id);
    if (gang != nullptr && gang->stalled) {
      txn.emit(id.first, GangStalled{id.second, false});
    }
  }
  for (const GangId& id : std::exchange(quieter_, {})) {
    const Gang* gang = placedGang(txn.state(), id);
    const auto silent = silentPods_.find(id);
    if (gang == nullptr || !isRunning(*gang) || gang->stalled || silent == silentPods_.end() ||
        silent->second.size() < gang->livePods) {
      continue;
    }
    const JobSpec& spec = specOf(txn.state().job(id.first));
    const auto ended = lastEnd_.find(id);
    const Micros due =
        (ended != lastEnd_.end() ? ended->second : startClock_) + spec.stallLimit.value_or(0);
    if (gang->livePods < gang->pods.size() && txn.clock() < due) {
      postponed_.emplace(due, id);
    } else if (spec.onStall == StallAction::warn) {
      txn.emit(id.first, GangStalled{id.second, true});
    } else {
      txn.emit(id.first, GangStopping{id.second, Reason::stalled});
    }
  }
}

}  // namespace rota
