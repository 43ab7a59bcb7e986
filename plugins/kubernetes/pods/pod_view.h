#pragma once

// What Rota keeps of one of its pods. Pure.

#include "core/schema/records.h"
#include "plugins/kubernetes/json_view.h"

namespace rota::kube {

/// The reason of every wait for an image that could not be pulled.
inline constexpr const char* kPullFailure = "ImagePullBackOff";

struct ContainerEnd {
  std::string container;
  std::int32_t code = 0;
  std::string reason{};
  std::string message{};  // Empty if it might be output.
  std::optional<Micros> at{};
};

struct PodView {
  bool hasEnded() const { return over || end; }

  std::string uid{};
  std::string node{};
  std::string ip{};
  std::string container{};       // The main one.
  std::int64_t memoryLimit = 0;  // Its own. 0: none.
  Micros grace = 0;
  std::optional<Micros> timeLimit{};
  std::optional<Micros> stallLimit{};
  bool held = false;    // By Rota's finalizer.
  bool member = false;  // It has kMemberLabel.

  PodWait wait{};
  bool creating = false;   // Its node is at work on its first container.
  bool nominated = false;  // Other pods are being preempted for it.

  std::optional<Micros> startedAt{};
  std::optional<ContainerEnd> end{};
  std::optional<ContainerEnd> failedInit{};
  bool othersRun = false;  // Containers beside the main one, which Kubernetes will not stop.
  bool over = false;       // Its phase is final, so no container runs.
  std::string reason{};
  std::string message{};

  std::optional<Reason> stop{};       // Its kStopAnnotation.
  std::optional<Micros> deletedAt{};  // A kubelet moves it to when it has cleaned up.
  bool forced = false;                // Deleted with no grace.
  bool overBeforeDeletion = false;    // Known for sure.
  std::string disruption{};           // The reason of its DisruptionTarget condition.
  std::string disruptionMessage{};
};

/// `main` names its main container. If it is empty, the pod's annotation does.
PodView readPodView(JsonView pod, const std::string& main = "");

bool isOver(JsonView pod);

/// Whether it has this controller's label.
bool isOfHome(JsonView object, const std::string& home);

/// From its kAttemptAnnotation.
std::optional<AttemptKey> attemptOfObject(JsonView object);

}  // namespace rota::kube
