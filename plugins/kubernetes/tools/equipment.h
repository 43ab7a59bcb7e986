#pragma once

// What a pod gets beside its image: its folder and, only if it needs them, Rota's tools. Pure.

#include <map>

#include "plugins/kubernetes/objects/objects.h"
#include "plugins/kubernetes/tools/layout.h"

namespace rota::kube {

/// A pod whose every other part is made.
struct PodDraft {
  Json& pod;
  Json& container;    // The main one, within `pod`. Adding a container moves it.
  Identity identity;  // That it runs as.

  /// The pod's own Secret. It is made if it has any data.
  std::string secretName;
  std::map<std::string, std::string>& secret;

  /// The job's Secret, which has the JobKeys under their fields' names if the launch has `access`.
  std::string jobSecretName;

  /// The gang's Secret, for what is large and the same in each pod. It is made if it has any data.
  std::string gangSecretName;
  std::map<std::string, std::string> gangSecret{};
};

/// Gives the pod the launch's `files`, its `podFile` mounts, its hostfiles, ROTA_HOSTFILE and
/// ROTA_STOP_FILE, and what its access, account, signals and copies need. Throws CannotRun.
void equip(const Launch& launch, PodDraft& draft);

}  // namespace rota::kube
