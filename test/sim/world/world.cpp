#include "test/sim/world/world.h"

#include <algorithm>

#include "core/config.h"
#include "core/kubernetes.h"
#include "core/wording.h"

namespace rota::sim {

NodeInfo machine(const std::string& name, Resources size,
                 const std::vector<std::string>& gpuTypes) {
  NodeInfo info{.name = name, .address = name + ".test", .capacity = std::move(size)};
  info.ports = {kFirstPort, 1000};
  info.features = {"copies", "mounts", "ssh", "stores", "workers"};
  info.capacity.gpu = std::ssize(gpuTypes) * kWhole;
  for (const std::string& type : gpuTypes) {
    info.gpus.push_back({static_cast<std::uint32_t>(info.gpus.size()), type});
  }
  return info;
}

NodeInfo asKubernetesNode(const NodeInfo& machine) {
  NodeInfo info = kubernetesNode(machine.name, {});
  info.capacity = machine.capacity;
  info.labels = machine.labels;
  info.kubernetes->pods = 110;
  for (const Gpu& gpu : machine.gpus) {
    info.gpus.push_back({gpu.number, machine.gpus.front().type});
  }
  return info;
}

void World::start() {
  upSince_ = clock.steady();
  options.makeKeys = [this] { return JobKeys{.userKey = concat(kCanary, ++keysMade_)}; };
  engine_ = std::make_unique<Engine>(log, clock, options);
  engine_->observe([this](const Event& event, const Job* /*job*/) {
    tell(witnesses, &Witness::decided, event);
  });
  tell(witnesses, &Witness::restarted);
  if (hasKubernetes()) {
    engine_->kubernetesAway("connecting");
    tell(witnesses, &Witness::betweenCommands);
  }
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
  silentSince_.clear();
  clock.wakeAt(std::nullopt);
  for (auto& [name, node] : nodes) {
    node.connect(nullptr);
  }
  tell(witnesses, &Witness::crashed, log.dropUnsynced());
}

void World::restore(const SimLog& backup, const Restore& known) {
  if (isUp()) {
    crash(0);
  }
  log = backup;
  log.dropUnsynced();
  tell(witnesses, &Witness::rewound);
  options.restore = known;
  start();
  sync(log.unsyncedBatches());
  options.restore.reset();
}

SimNode& World::addNode(const NodeInfo& info) {
  SimNode& node = nodes.try_emplace(info.name, info, clock, witnesses).first->second;
  if (isUp()) {
    node.connect(engine_.get());
    node.recover();
  }
  if (info.kubernetes && !hasKubernetes()) {
    addNode(kubernetesNode(kUnbound, {}));
  }
  return node;
}

void World::cut(SimNode& node) {
  if (!node.isUnbound()) {
    node.cut();
    return;
  }
  for (auto& [name, each] : nodes) {
    if (each.isOfKubernetes()) {
      each.loseApi();
    }
  }
  if (isUp()) {
    engine_->kubernetesAway("connection refused");
    tell(witnesses, &Witness::betweenCommands);
  }
}

void World::heal(SimNode& node) {
  if (!node.isOfKubernetes() || !isApiAway()) {
    node.heal();
    return;
  }
  for (auto& [name, each] : nodes) {
    if (each.isOfKubernetes()) {
      each.heal();
    }
  }
}

void World::ask(const Request& request) {
  tell(witnesses, &Witness::asked, request);
  Reply reply{request, answer(request)};
  reply.seen = state().cluster.position;
  engine_->afterSync([this, reply] { tell(witnesses, &Witness::replied, reply); });
}

std::vector<JobResult> World::answer(const Request& request) {
  const Caller& caller = request.caller;
  if (request.submit) {
    return engine_->submit(caller, *request.submit, request.client);
  }
  if (request.update) {
    return {{request.update->job, engine_->update(caller, *request.update)}};
  }
  if (request.nodes) {
    return {{0, engine_->controlNodes(caller, *request.nodes)}};
  }
  if (request.insight) {
    return {{*request.insight, engine_->storeInsight(caller, *request.insight, "{}")}};
  }
  if (request.issue && caller.admin && state().cluster.authoritySecret.empty()) {
    engine_->createAuthority("the CA");  // A step is one command.
    return {{}};
  }
  if (request.issue) {
    return {{0, engine_->issueCredential(caller, *request.issue)}};
  }
  if (request.revoke) {
    return {{0, engine_->revokeCredentials(caller, *request.revoke).refusal}};
  }
  if (request.scale) {
    return {{request.scale->job, engine_->scale(caller, *request.scale)}};
  }
  if (request.endpoint) {
    return {{request.endpoint->job, engine_->addEndpoint(caller, *request.endpoint)}};
  }
  if (request.secret) {
    return {{0, engine_->changeSecret(caller, *request.secret)}};
  }
  if (request.open) {
    return {engine_->openCalls(caller, request.open->asked, request.open->request, request.client,
                               {concat(++keysMade_), kCanary + "bundle"})};
  }
  if (request.close) {
    engine_->closeCalls(*request.close);
    return {{*request.close}};
  }
  if (const auto& prestart = request.prestart) {
    return {{prestart->calls, engine_->prestart(caller, prestart->calls, prestart->nodes)}};
  }
  return engine_->control(caller, request.control);
}

void World::configure(Config config) {
  if (const auto problem = resolve(config)) {
    throw std::invalid_argument(textOf(*problem));
  }
  options.config = config;
  if (isUp()) {
    engine_->configure(config);
  }
}

void World::loseContact(const ClientId& client) {
  if (clients_.erase(client) > 0) {
    silentSince_[client] = clock.steady();
    engine_->loseContact(client);
  }
}

Micros World::awaySince(const ClientId& client) const {
  return silentSince_.contains(client) ? silentSince_.at(client) : upSince_;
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
