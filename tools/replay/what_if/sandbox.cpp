#include "tools/replay/what_if/sandbox.h"

namespace rota::what_if {

Sandbox::Sandbox(const SchedulerConfig& config, const std::map<std::string, Queue>& queues,
                 std::function<void(const Event&)> observe)
    : observe_(std::move(observe)) {
  command([&](Transaction& txn) {
    txn.emit({}, ControllerStarted{.epoch = 1});
    txn.emit({}, ClusterConfigured{config});
    for (const auto& [name, queue] : queues) {
      txn.emit({}, QueueConfigured{queue});
    }
  });
}

void Sandbox::command(const std::function<void(Transaction&)>& decide) {
  Transaction txn(state_, now_, now_, [this](const Event& event, const Departures& /*ended*/) {
    if (scheduler_) {
      scheduler_->observe(state_, event);
    }
    observe_(event);
  });
  decide(txn);
  if (scheduler_ && !txn.events().empty()) {
    scheduler_->run(txn);
  }
}

void Sandbox::setNode(const NodeInfo& node, bool open) {
  command([&](Transaction& txn) {
    if (state_.cluster.nodes.contains(node.name)) {
      txn.emit({}, NodeModeSet{node.name, open ? NodeMode::enabled : NodeMode::draining});
    } else if (open) {
      txn.emit({}, NodeJoined{node.name, node});
    }
  });
}

JobId Sandbox::submit(const Shared<Submission>& submission) {
  const JobId id = state_.cluster.lastJob + 1;
  std::vector<JobId> unfinished = submission->spec.after;
  std::erase_if(unfinished, [this](JobId other) { return state_.jobs.find(other) == nullptr; });
  command([&](Transaction& txn) { txn.emit(id, JobSubmitted{submission, "", unfinished}); });
  return id;
}

}  // namespace rota::what_if
