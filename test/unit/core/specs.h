#pragma once

#include "core/schema/spec.h"

namespace rota {

inline Role roleOf(const std::string& name, std::uint32_t replicas, Resources need) {
  return {.name = name, .replicas = replicas, .command = {"work"}, .resources = std::move(need)};
}

/// One role, `worker`.
inline JobSpec specWith(std::uint32_t replicas = 1, Resources need = {.cpu = kWhole}) {
  return {.roles = {roleOf("worker", replicas, std::move(need))}};
}

}  // namespace rota
