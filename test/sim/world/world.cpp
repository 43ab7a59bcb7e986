#include "test/sim/world/world.h"

#include <algorithm>

namespace rota::sim {

NodeInfo machine(const std::string& name, Resources size,
                 const std::vector<std::string>& gpuTypes) {
  NodeInfo info{.name = name, .address = name + ".test", .capacity = std::move(size)};
  info.capacity.gpu = std::ssize(gpuTypes) * kWhole;
  for (const std::string& type : gpuTypes) {
    info.gpus.push_back({static_cast<std::uint32_t>(info.gpus.size()), type});
  }
  return info;
}

void World::start() {
  upSince_ = clock.steady();
  engine_ = std::make_unique<Engine>(log, clock, options);
  engine_->observe([this](const Event& event, const Job* /*job*/) {
    tell(witnesses, &Witness::decided, event);
  });
  tell(witnesses, &Witness::restarted);
  for (auto& [name, node] : nodes) {
    node.connect(engine_.get());
    node.recover();
  }
}

void World::crash(std::size_t keptBatches) {
  log.sync(keptBatches);
  engine_.reset();
  clients_.clear();
  closed_.clear();
  clock.wakeAt(std::nullopt);
  for (auto& [name, node] : nodes) {
    node.connect(nullptr);
  }
  tell(witnesses, &Witness::crashed, log.dropUnsynced());
}

SimNode& World::addNode(const NodeInfo& info) {
  SimNode& node = nodes.try_emplace(info.name, info, clock, witnesses).first->second;
  if (isUp()) {
    node.connect(engine_.get());
    node.recover();
  }
  return node;
}

void World::ask(const Request& request) {
  tell(witnesses, &Witness::asked, request);
  Reply reply{request, request.submit
                           ? engine_->submit(request.caller, *request.submit, request.client)
                           : engine_->control(request.caller, request.control)};
  reply.seen = state().cluster.position;
  engine_->afterSync([this, reply] { tell(witnesses, &Witness::replied, reply); });
}

void World::attach(const ClientId& client) {
  if (clients_.insert(client).second) {
    engine_->attach(client);
  }
}

void World::detach(const ClientId& client) {
  if (clients_.erase(client) > 0) {
    closed_.insert(client);
    engine_->detach(client);
  }
}

void World::sync(std::size_t batches) {
  log.sync(batches);
  engine_->synced(log.syncedPosition());
}

std::optional<Micros> World::untilDeadline() const {
  std::optional<Micros> next = clock.alarm();
  for (const auto& [name, node] : nodes) {
    if (const auto due = node.nextDeadline()) {
      next = std::min(next.value_or(*due), *due);
    }
  }
  return next ? std::optional(std::max<Micros>(*next - clock.steady(), 0)) : std::nullopt;
}

void World::advance(Micros duration) {
  clock.advance(duration);
  for (auto& [name, node] : nodes) {
    node.enforceDeadlines();
  }
}

bool World::wakeIfDue() {
  if (!clock.alarm() || *clock.alarm() > clock.steady()) {
    return false;
  }
  clock.wakeAt(std::nullopt);
  engine_->wake();
  return true;
}

bool World::drainOnce() {
  if (log.unsyncedBatches() > 0) {
    sync(log.unsyncedBatches());
    return true;
  }
  bool busy = false;
  for (auto& [name, node] : nodes) {
    for (; node.hasCalls(); busy = true) {
      node.deliverCall();
    }
    for (auto next = node.processes().begin(); next != node.processes().end();) {
      busy = node.heedSignal((next++)->first) || busy;
    }
    for (; node.deliverableReports() > 0; busy = true) {
      node.deliverReport(0);
    }
  }
  return busy || wakeIfDue();
}

void World::drain() {
  while (drainOnce()) {
  }
}

void World::wait(Micros duration) {
  const Micros end = clock.steady() + duration;
  while (clock.steady() < end) {
    const Micros left = end - clock.steady();
    advance(std::min(untilDeadline().value_or(left), left));
    drain();
  }
}

}  // namespace rota::sim
