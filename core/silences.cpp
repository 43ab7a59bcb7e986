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

void Silences::erase(const GangId& gang, const std::string& role, std::uint32_t index) {
  const auto pods = silentPods_.find(gang);
  if (pods != silentPods_.end() && pods->second.erase({role, index}) > 0 && pods->second.empty()) {
    silentPods_.erase(pods);
  }
}

void Silences::forget(const State& state, const std::string& node) {
  if (state.cluster.nodes.contains(node)) {
    for (const AttemptKey& key : state.index.capacity.room(node).attempts) {
      erase({key.job, key.task}, key.role, key.index);
    }
  }
}

void Silences::observe(const Event& event) {
  if (silentPods_.empty() || !event.job) {
    return;
  }
  if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
    erase({*event.job, ended->task}, ended->role, ended->index);
    quieter_.emplace(*event.job, ended->task);
  } else if (const auto* started = std::get_if<AttemptStarted>(&event.body)) {
    quieter_.emplace(*event.job, started->task);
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
    if (specOf(txn.state().job(id.first)).onStall == StallAction::warn) {
      txn.emit(id.first, GangStalled{id.second, true});
    } else {
      txn.emit(id.first, GangStopping{id.second, Reason::stalled});
    }
  }
}

}  // namespace rota
