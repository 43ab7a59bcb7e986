// The machines, jobs and configs that a seed draws.

#include "core/kubernetes.h"
#include "test/sim/action.h"

namespace rota::sim {
namespace {

constexpr std::int64_t kGi = std::int64_t{1} << 30;

Role drawRole(const std::string& name, std::uint32_t mostPods, Random& random) {
  Role role{.name = name, .replicas = random.oneIn(2) ? 1 : random.between(1, mostPods)};
  role.command = {random.oneIn(15) ? kMissingProgram : random.oneIn(4) ? kStubbornProgram : "work"};
  if (random.oneIn(30)) {
    role.command = {kHangingProgram};
  }
  if (random.oneIn(4)) {
    return role;
  }
  Resources& need = role.resources.emplace();
  need.cpu = random.among<std::int64_t>({0, 500, 1000, 1000, 2000, 3000});
  need.memory = random.among<std::int64_t>({0, 0, 1, 2, 4}) * kGi;
  need.gpu = random.among<std::int64_t>({0, 0, 0, 1, 1, 2}) * kWhole;
  if (need.gpu > 0 && random.oneIn(3)) {
    role.gpuType = random.among({"A100", "T4"});
  }
  if (random.oneIn(8)) {
    need.custom = {{"fpga", 1}};
  }
  return role;
}

void drawNodeChoice(JobSpec& spec, Random& random) {
  if (random.oneIn(12)) {
    spec.nodeSelector = {{"rack", "a"}};
  }
  if (random.oneIn(12)) {
    spec.excludeNodes = {"n1"};
  }
  if (random.oneIn(6)) {
    spec.within = "rack";
  }
  // With other roles beside it, the fullest device is not always the right one.
  auto& need = spec.roles.front().resources;
  if (spec.roles.size() == 1 && need && need->gpu > 0 && random.oneIn(3)) {
    need->gpu = random.among<std::int64_t>({250, 500, 600});
  }
}

void drawRecovery(JobSpec& spec, Random& random) {
  spec.startDeadline = random.among<Micros>({10, 300, 300}) * kSecond;
  if (random.oneIn(4)) {
    spec.stallLimit = 10 * kSecond;
    spec.onStall = random.among({StallAction::fail, StallAction::warn});
  }
  if (random.oneIn(4)) {
    spec.retryRules = {
        {{1}, {}, random.among({RetryAction::free, RetryAction::fail, RetryAction::failJob})},
        {{}, {"TimeLimit"}, RetryAction::retry}};
  }
  if (random.oneIn(10)) {
    spec.onEnd = {"work"};
  }
}

void drawAccess(JobSpec& spec, Random& random) {
  if (random.oneIn(4)) {
    spec.endpoints.push_back({EndpointKind::ssh});
    spec.roles.back().waitForSsh = spec.roles.size() > 1 && !random.oneIn(3);
  }
  if (random.oneIn(6)) {
    spec.endpoints.push_back(drawEndpoint(random));
  }
  if (random.oneIn(8)) {
    spec.mounts = {random.among<Mount>({{.path = "/data", .hostPath = kSharedFolder},
                                        {.path = "/blobs", .store = "blobs:container"}})};
  }
}

void drawOutcome(JobSpec& spec, Random& random) {
  spec.success =
      random.among({SuccessRule::all, SuccessRule::all, SuccessRule::lead, SuccessRule::any});
  if (random.oneIn(8)) {
    spec.deadline = 15 * kSecond;
  }
  if (spec.array && random.oneIn(3)) {
    spec.array->maxFailed = random.below(2);
    spec.array->sharedRetries = random.oneIn(2);
  }
  if (random.oneIn(60)) {
    spec.managedBy = "another";
  }
}

void makeService(JobSpec& spec) {
  spec.kind = JobKind::service;
  spec.array.reset();
  spec.retries = 0;
  spec.retryRules.clear();
  spec.retryLost = true;
  spec.success = SuccessRule::all;
  spec.within.clear();
  for (Role& role : spec.roles) {
    role.daemon = role.vital = role.waitForSsh = false;
  }
}

QueueConfig drawQueue(const std::string& name, Random& random) {
  QueueConfig queue{name, {.admins = {"bob"}}, {{{"QUEUE", name}}}};
  QueueRules& rules = queue.rules;
  if (random.oneIn(3)) {
    rules.quota.cpu = random.between(3, 8) * kWhole;
  }
  if (random.oneIn(3)) {
    rules.quota.gpu = random.between(1, 4) * kWhole;
  }
  if (random.oneIn(2)) {
    rules.gpusPerUser = random.between(1, 4) * kWhole;
  }
  if (random.oneIn(6)) {
    rules.gpuType = "T4";
  }
  if (random.oneIn(10)) {
    rules.onEnd = {"work"};
  }
  if (name != "default" && random.oneIn(3)) {
    rules.members = {"bob"};
  }
  if (!random.oneIn(4)) {
    rules.storage.allowMounts = {{kSharedFolder}, {}, true};
  }
  rules.kubernetes.placement = random.among({"rota", "rota", "kube-scheduler", "volcano"});
  rules.kubernetes.maxPending = random.among({1U, 3U, 1000U});
  if (!random.oneIn(4)) {
    rules.kubernetes.allow = {"hostNetwork", "toleration:*"};
  }
  return queue;
}

}  // namespace

EndpointSpec drawEndpoint(Random& random) {
  return random.among<EndpointSpec>({{EndpointKind::ssh},
                                     {EndpointKind::jupyter},
                                     {EndpointKind::port, "api", 8000},
                                     {EndpointKind::port, "api", kFirstPort},
                                     {EndpointKind::port, "chosen"}});
}

Config drawConfig(Random& random) {
  Config config;
  config.retention.output.age = 3600 * kSecond;
  config.queues = {drawQueue("default", random)};
  if (!random.oneIn(4)) {
    config.queues.push_back(drawQueue("team", random));
  }
  if (random.oneIn(3)) {
    config.scheduler.policies =
        random.among<std::vector<std::string>>({{"pack"},
                                                {"fifo", "spread", "preempt"},
                                                {"backfill", "spread"},
                                                {"backfill", "gather", "pack-mix", "preempt"},
                                                {"fair-share", "fifo"}});
  }
  config.scheduler.maxOvertakes = random.among<std::uint32_t>({2, 100});
  config.scheduler.fairShareHalfLife = 20 * kSecond;
  config.quarantine.after = random.between(1, 2);
  return config;
}

NodeInfo drawMachine(const std::string& name, Random& random) {
  Resources size{.cpu = random.between(2, 8) * kWhole, .memory = random.between(4, 16) * kGi};
  if (random.oneIn(2)) {
    size.custom = {{"fpga", random.between(1, 2)}};
  }
  std::vector<std::string> gpus(random.among<std::size_t>({0, 1, 2, 4}));
  for (std::string& type : gpus) {
    type = random.among({"NVIDIA A100-SXM4-40GB", "Tesla T4"});
  }
  NodeInfo info = machine(name, size, gpus);
  if (!random.oneIn(6)) {
    info.labels = {{"rack", random.among({"a", "b"})}};
  }
  if (random.oneIn(20)) {
    info.onlyFor = "ann";
  }
  if (random.oneIn(6)) {
    info.ports.count = 4;
  }
  if (random.oneIn(8)) {
    info.features.clear();
  }
  return info;
}

NodeInfo drawKubernetesNode(const NodeInfo& machine, Random& random) {
  NodeInfo info = asKubernetesNode(machine);
  if (random.oneIn(6)) {
    info.kubernetes->taints = {{"dedicated", "team", "NoSchedule"}};
  }
  if (random.oneIn(6)) {
    info.kubernetes->pods = 2;
  }
  return info;
}

void drawImage(JobSpec& spec, Random& random) {
  for (Role& role : spec.roles) {
    role.image = "image";
  }
  KubernetesOptions& options = spec.kubernetes.edit();
  options.hostNetwork = random.oneIn(4);
  if (random.oneIn(2)) {
    options.tolerations = {{"dedicated"}};
  }
}

JobSpec drawSpec(Random& random, JobId lastJob) {
  JobSpec spec;
  spec.roles = {drawRole("worker", 3, random)};
  for (const char* name : {"chief", "server"}) {
    if (random.oneIn(4)) {
      spec.roles.push_back(drawRole(name, 1, random));
      spec.roles.back().daemon = random.oneIn(2);
      spec.roles.back().vital = spec.roles.back().daemon && random.oneIn(2);
    }
  }
  if (random.oneIn(4)) {
    spec.array = ArraySpec{{{0, random.below(3)}, {7, 7}}};
    if (random.oneIn(2)) {
      spec.array->parallel = random.between(1, 2);
    }
  }
  spec.priority = random.among<std::uint32_t>({100, 100, 100, 100, 50, 150, 200, 300});
  spec.retries = random.below(3);
  spec.backoff = random.among<Micros>({0, 1, 20}) * kSecond;
  spec.retryLost = !random.oneIn(6);
  spec.suspend = random.oneIn(10);
  spec.stop.grace = random.among<Micros>({0, 5, 30}) * kSecond;
  if (random.oneIn(3)) {
    spec.timeLimit = random.among<Micros>({2, 40}) * kSecond;
  }
  spec.queue = random.among({"default", "default", "team"});
  spec.preemptible = random.oneIn(4);
  drawNodeChoice(spec, random);
  drawRecovery(spec, random);
  drawAccess(spec, random);
  drawOutcome(spec, random);
  if (random.oneIn(6)) {
    makeService(spec);
  }
  while (lastJob > 0 && random.oneIn(5)) {
    spec.after.push_back(lastJob - random.below(std::min<JobId>(lastJob, 4)));
  }
  return spec;
}

}  // namespace rota::sim
