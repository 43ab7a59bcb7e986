#include "test/unit/frameworks/placed.h"

#include <algorithm>

#include "core/wording.h"
#include "plugins/frameworks/frameworks.h"

namespace rota {

Role roleOf(const std::string& name, std::uint32_t replicas, int gpus) {
  Role role{.name = name, .replicas = replicas, .command = {"train"}};
  if (gpus != 0) {
    role.resources = Resources{.cpu = kWhole, .gpu = gpus * kWhole};
  }
  return role;
}

JobSpec shaped(JobSpec spec) {
  if (const auto problem = resolve(spec, allFrameworks())) {
    throw std::runtime_error(textOf(*problem));
  }
  JobSpec again = spec;
  if (resolve(again, allFrameworks()) || again != spec) {
    throw std::runtime_error("a second shaping changed the spec");
  }
  return spec;
}

std::string refusalOf(JobSpec spec) {
  const auto problem = resolve(spec, allFrameworks());
  return problem ? textOf(*problem) : "";
}

Placed::Placed(JobSpec unresolved)
    : spec(shaped(std::move(unresolved))),
      job{.id = 7,
          .spec = spec,
          .owner = "alice",
          .directory = "/src",
          .submittedAt = 1'709'208'000 * kSecond,  // 29 February 2024
          .attempt = 1,
          .pods = {}} {
  for (const Role& role : spec.roles) {
    for (std::uint32_t index = 0; index < role.replicas; ++index) {
      const std::size_t rank = job.pods.size();
      Booking& booking = bookings.emplace_back();
      for (const std::string& name : role.ports) {
        const auto number = static_cast<std::uint16_t>(2000 + rank * 100 + booking.ports.size());
        booking.ports.push_back({name, number});
      }
      for (std::uint32_t gpu = 0; gpu < resourcesOf(role).gpu / kWhole; ++gpu) {
        booking.gpus.push_back(gpu);
      }
      job.pods.push_back(
          {role, index, podName(role.name, index), concat("10.0.0.", rank), booking});
    }
  }
}

PodSetup Placed::prepare(std::uint32_t rank, PodSetup setup) const {
  setup.command = job.pods.at(rank).role.command;
  findFramework(allFrameworks(), spec.framework)->prepare(job, rank, setup);
  for (const NodeVariable& variable : setup.nodeEnv) {
    setup.env[variable.name] = concat("<", nameOf(variable.fact), ">", variable.suffix);
  }
  return setup;
}

std::string fileIn(const PodSetup& pod, const std::string& name) {
  const auto file = std::ranges::find(pod.files, name, &PodFile::name);
  return file == pod.files.end() ? "(none)" : file->content;
}

testing::AssertionResult has(const PodSetup& pod, const Env& wanted) {
  for (const auto& [name, value] : wanted) {
    const std::string found = pod.env.contains(name) ? pod.env.at(name) : "(unset)";
    if (found != value) {
      return testing::AssertionFailure() << name << " is " << found << ", not " << value;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace rota
