#pragma once

// The steps of objectsOf(). Each adds to a pod that began as its role's template.

#include <map>

#include "plugins/kubernetes/objects/objects.h"

namespace rota::kube {

using SecretData = std::map<std::string, std::string>;

struct PodParts {
  const Launch& launch;
  const ContainerLaunch& given;
  const JobSpec& job;
  const std::string& space;
  Json& pod;
  std::size_t mainIndex;
  Identity identity{};
  SecretData secret{};  // The pod's own.
  std::vector<Object> before{};

  std::string name() const;
  Json& spec() const;
  Json& main() const;
  std::vector<Json*> containers() const;  // Init containers too.

  /// Puts an object of that kind before the pod, with its name and marks.
  void add(Object::Life life, const std::string& apiVersion, const std::string& kind,
           const std::string& objectName, Json object);
  void addSecret(Object::Life life, const std::string& objectName, const SecretData& data);
};

/// Any text, as a label may hold it.
std::string labelValueOf(const std::string& text);

/// So that the kubelet expands nothing in it.
std::string withDollarsDoubled(const std::string& text);

// containers.cpp
void chooseIdentity(PodParts& parts, std::optional<Identity> onMachine);
void setProgram(PodParts& parts);
void setResources(PodParts& parts);
void setEnvironment(PodParts& parts);

// volumes.cpp
void addVolumes(PodParts& parts);

// placement.cpp
void placePod(PodParts& parts);

}  // namespace rota::kube
