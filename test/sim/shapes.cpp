// The machines and jobs that a seed draws.

#include "test/sim/action.h"

namespace rota::sim {
namespace {

constexpr std::int64_t kGi = std::int64_t{1} << 30;

Role drawRole(const std::string& name, std::uint32_t mostPods, Random& random) {
  Role role{.name = name, .replicas = random.oneIn(2) ? 1 : random.between(1, mostPods)};
  role.command = {random.oneIn(15) ? kMissingProgram : random.oneIn(4) ? kStubbornProgram : "work"};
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

}  // namespace

NodeInfo drawMachine(const std::string& name, Random& random) {
  Resources size{.cpu = random.between(2, 8) * kWhole, .memory = random.between(4, 16) * kGi};
  if (random.oneIn(2)) {
    size.custom = {{"fpga", random.between(1, 2)}};
  }
  std::vector<std::string> gpus(random.among<std::size_t>({0, 1, 2, 4}));
  for (std::string& type : gpus) {
    type = random.among({"NVIDIA A100-SXM4-40GB", "Tesla T4"});
  }
  return machine(name, size, gpus);
}

JobSpec drawSpec(Random& random, JobId lastJob) {
  JobSpec spec;
  spec.roles = {drawRole("worker", 3, random)};
  for (const char* name : {"chief", "server"}) {
    if (random.oneIn(4)) {
      spec.roles.push_back(drawRole(name, 1, random));
      spec.roles.back().daemon = random.oneIn(2);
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
  if (random.oneIn(5)) {
    spec.timeLimit = random.among<Micros>({2, 40}) * kSecond;
  }
  while (lastJob > 0 && random.oneIn(5)) {
    spec.after.push_back(lastJob - random.below(std::min<JobId>(lastJob, 4)));
  }
  return spec;
}

}  // namespace rota::sim
