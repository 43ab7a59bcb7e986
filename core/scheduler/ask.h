#pragma once

// Which nodes and devices a job can use, whatever is free.

#include "core/needs.h"

namespace rota {

/// What the scheduler looks for, for one gang.
struct Ask {
  const JobSpec& spec;
  std::string_view owner{};
  std::string_view gpuType{};  // The queue's, which overrides each role's.
  Needs needs{};
  std::vector<Taint> tolerations{};

  std::string_view gpuTypeOf(const Role& role) const {
    return gpuType.empty() ? role.gpuType : gpuType;
  }
};

Ask askOf(const Cluster& cluster, const Job& job);

/// Whether `wanted` is whole words of a GPU's name, in any case. Empty matches every GPU.
bool isGpuOfType(std::string_view name, std::string_view wanted);

/// By its labels, its taints, its name, what it can provide, and whose jobs it runs.
bool mayUse(const Ask& ask, const Node& node);

}  // namespace rota
