#include "core/gang_launch.h"

#include "core/job.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

std::string hostfileOf(const State& state, const Gang& gang) {
  std::string text;
  for (const Pod& pod : gang.pods) {
    text += state.node(pod.booking.node).info.address + "\n";
  }
  return text;
}

}  // namespace

GangLaunch::GangLaunch(const State& state, const Job& job, const Gang& gang,
                       QueueEnvironment ofQueue, Inherited inherited, GivenEnvironment given)
    : job_(job),
      gang_(gang),
      ofQueue_(std::move(ofQueue)),
      inherited_(std::move(inherited)),
      given_(std::move(given)),
      hostfile_(hostfileOf(state, gang)) {}

Launch GangLaunch::ofPod(std::uint32_t rank) const {
  const JobSpec& spec = specOf(job_);
  const Pod& pod = gang_.pods.at(rank);
  return {.key = keyOf(job_.id, gang_, pod),
          .booking = pod.booking,
          .owner = job_.submission->owner,
          .command = roleNamed(spec, pod.role).command,
          .directory = job_.submission->directory,
          .umask = inherited_.umask,
          .env = environmentOf(rank),
          .hostfile = hostfile_,
          .timeLimit = spec.timeLimit,
          .stop = spec.stop,
          .timeWarning = spec.timeWarning,
          .stallLimit = spec.stallLimit};
}

std::vector<Variable> GangLaunch::environmentOf(std::uint32_t rank) const {
  const Pod& pod = gang_.pods.at(rank);
  std::map<std::string_view, std::string> env;
  const auto overlay = [&env](const std::vector<Variable>& variables) {
    for (const auto& [name, value] : variables) {
      env[name] = value;
    }
  };
  overlay(inherited_.env);
  // The submitter's would be wrong for a job with a directory of its own.
  if (env.contains("PWD") && !specOf(job_).directory.empty()) {
    env["PWD"] = job_.submission->directory;
  }
  overlay(ofQueue_.env);
  if (gang_.pods.size() > 1) {
    overlay(ofQueue_.multiPodEnv);
  }
  overlay(given_.env);
  for (const RoleEnvironment& ofRole : given_.roles) {
    if (ofRole.role == pod.role) {
      overlay(ofRole.env);
    }
  }

  // A job that is submitted from inside a pod inherits that pod's.
  for (const char* name : {"ROTA_TASK", "ROTA_HOSTFILE", "ROTA_STOP_FILE"}) {
    env.erase(name);
  }
  if (specOf(job_).array) {
    env["ROTA_TASK"] = concat(gang_.task);
  }
  std::erase_if(env, [](const auto& entry) { return entry.first.starts_with("ROTA_ENDED_"); });
  if (const auto& ended = job_.submission->onEndOf) {
    env["ROTA_ENDED_JOB_ID"] = concat(ended->id);
    env["ROTA_ENDED_NAME"] = ended->name;
    env["ROTA_ENDED_STATE"] = nameOf(ended->state);
    env["ROTA_ENDED_REASON"] = nameOf(ended->reason);
    env["ROTA_ENDED_EXIT_CODE"] = ended->exitCode ? concat(*ended->exitCode) : "";
  }
  env["ROTA_JOB_ID"] = concat(job_.id);
  env["ROTA_ROLE"] = pod.role;
  env["ROTA_INDEX"] = concat(pod.index);
  env["ROTA_ATTEMPT"] = concat(gang_.attempt);
  env["ROTA_NODE"] = pod.booking.node;
  env["ROTA_QUEUE"] = specOf(job_).queue;
  env["ROTA_USER"] = job_.submission->owner;
  env["ROTA_RANK"] = concat(rank);
  env["ROTA_WORLD_SIZE"] = concat(gang_.pods.size());
  env["CUDA_VISIBLE_DEVICES"] = joined(pod.booking.gpus, ",");
  // CUDA's default order is fastest first, and the node numbers its devices by bus.
  env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";

  std::vector<Variable> variables;
  variables.reserve(env.size());
  for (auto& [name, value] : env) {
    variables.push_back({std::string(name), std::move(value)});
  }
  return variables;
}

}  // namespace rota
