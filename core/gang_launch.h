#pragma once

#include "core/state.h"

namespace rota {

/// Builds what a launcher needs to start the pods of one placed gang.
class GangLaunch {
 public:
  GangLaunch(const State& state, const Job& job, const Gang& gang, QueueEnvironment ofQueue,
             Inherited inherited, GivenEnvironment given);

  Launch ofPod(std::uint32_t rank) const;

 private:
  std::vector<Variable> environmentOf(std::uint32_t rank) const;

  const Job& job_;
  const Gang& gang_;
  QueueEnvironment ofQueue_;
  Inherited inherited_;
  GivenEnvironment given_;
  Shared<std::string> hostfile_;
};

}  // namespace rota
