#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "core/framework.h"

namespace rota {

using Env = std::map<std::string, std::string>;
using Words = std::vector<std::string>;

/// Runs `train`.
Role roleOf(const std::string& name, std::uint32_t replicas = 1, int gpus = 0);

/// Resolved. Throws if it is refused, or if a second shaping changes it.
JobSpec shaped(JobSpec spec);

/// Empty if the spec is accepted.
std::string refusalOf(JobSpec spec);

/// Job 7 of alice, in /src. The pod of rank R is at 10.0.0.R, with ports from 2R00 and GPUs from 0.
class Placed {
 public:
  explicit Placed(JobSpec unresolved);
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;

  /// What the framework adds to `setup`, with the node's facts in the variables as <fact>.
  PodSetup prepare(std::uint32_t rank, PodSetup setup = {}) const;

  const JobSpec spec;
  std::deque<Booking> bookings;
  PlacedJob job;
};

/// "(none)" if there is no such file.
std::string fileIn(const PodSetup& pod, const std::string& name);

/// Whether each of these variables has that value, or is unset where the value is "(unset)".
testing::AssertionResult has(const PodSetup& pod, const Env& wanted);

}  // namespace rota
