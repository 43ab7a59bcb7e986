// `why` looks at no more of a large cluster than its answer needs.

#include <gtest/gtest.h>

#include "core/explain.h"
#include "core/wording.h"
#include "test/sim/world/world.h"
#include "test/unit/core/specs.h"

namespace rota {
namespace {

/// Why a job waits that asks for `need`, once each node has one job and half a CPU free.
Explanation whyOnBusyNodes(std::uint32_t nodes, const Resources& need) {
  sim::World world;
  world.start();
  SubmitRequest request{.directory = "/"};
  for (std::uint32_t node = 0; node < nodes; ++node) {
    world.addNode(sim::machine(concat("n", node), {.cpu = 2 * kWhole}));
    request.jobs.push_back({specWith(1, {.cpu = 3 * kWhole / 2})});
  }
  world.drain();
  request.jobs.push_back({specWith(1, need)});
  const JobId last = world.engine().submit({"ann"}, std::move(request)).back().id;
  return explain(world.state(), world.state().job(last), nullptr, 0);
}

TEST(WhyAtScale, CountsAFewHoldersExactly) {
  const Explanation why = whyOnBusyNodes(200, {.cpu = kWhole});
  EXPECT_EQ(why.details.at(5), "and 195 more jobs");
}

TEST(WhyAtScale, StopsCountingManyHolders) {
  const Explanation why = whyOnBusyNodes(400, {.cpu = kWhole});
  EXPECT_EQ(why.message, "Insufficient cpu: needs 1 on one node, the most free on one is 0.5");
  EXPECT_EQ(why.details.at(5), "and at least 196 more jobs");
}

TEST(WhyAtScale, AddsUpEveryNodeWhenTheSumFallsShort) {
  EXPECT_EQ(whyOnBusyNodes(3, {.cpu = 2 * kWhole}).message,
            "Insufficient cpu: needs 2, with 1.5 free");
}

}  // namespace
}  // namespace rota
