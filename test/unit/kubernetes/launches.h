#pragma once

#include "core/kubernetes.h"
#include "core/mounts.h"
#include "core/spec.h"
#include "plugins/formats/job_file.h"

namespace rota::kube {

/// Of the first pod of a role of ada's job 7, on the node n1, without what a framework adds.
inline Launch launchOfFile(const std::string& text, std::size_t roleIndex = 0) {
  const JobSpec spec = readJob({.text = text});
  const Role& role = spec.roles.at(roleIndex);
  Launch launch{.key = {.epoch = 1, .job = 7, .role = role.name, .attempt = 1},
                .booking = {.node = "n1", .resources = resourcesOf(role)},
                .owner = "ada",
                .command = role.command,
                .env = spec.env,
                .timeLimit = spec.timeLimit,
                .stop = spec.stop,
                .mounts = mountsOf(spec, {}, role.name).mounts,
                .secrets = spec.secrets};
  launch.env.insert(launch.env.end(), role.env.begin(), role.env.end());
  launch.env.push_back({"ROTA_NODE", "n1"});
  launch.container.edit() = {.home = "0123456789abcdef",
                             .spec = Shared(spec),
                             .podTemplate = role.podTemplate,
                             .gpuType = role.gpuType,
                             .tolerations = kubernetesOf(spec).tolerations,
                             .config = {.toolsImage = "tools:1", .storeDriver = "rclone.test"}};
  return launch;
}

/// For another scheduler to place.
inline Launch delegated(Launch launch, const std::string& placement) {
  ContainerLaunch& container = launch.container.edit();
  container.rules.placement = placement;
  container.group = groupOf(*container.spec, roleNamed(*container.spec, launch.key.role));
  launch.booking.node = kUnbound;
  return launch;
}

}  // namespace rota::kube
