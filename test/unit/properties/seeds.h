#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "core/wording.h"
#include "plugins/formats/quantity.h"
#include "test/sim/random.h"

namespace rota::properties {

using sim::Random;

/// Runs `property` with the seeds from 1 to `count`, or with those of ROTA_PROPERTY_SEEDS, such as
/// 12 or 1-100000. Stops at the first that fails, and names it.
template <typename Property>
void forSeeds(std::uint32_t count, Property property) {
  const char* chosen = std::getenv("ROTA_PROPERTY_SEEDS");
  const TaskRange seeds = chosen == nullptr ? TaskRange{1, count} : parseArray(chosen).tasks[0];
  for (std::uint64_t seed = seeds.first; seed <= seeds.last; ++seed) {
    SCOPED_TRACE(concat("ROTA_PROPERTY_SEEDS=", seed));
    Random random(seed);
    EXPECT_NO_THROW(property(random));
    if (testing::Test::HasFailure()) {
      return;
    }
  }
}

/// Below 2^`bits`, with each length as likely as another.
inline std::int64_t anyNumber(Random& random, std::uint32_t bits) {
  const std::uint32_t length = random.between(1, bits);
  return static_cast<std::int64_t>(random.next() >> (64 - length));
}

/// `value` / 10^`places`, with every place.
inline std::string withPlaces(std::int64_t value, std::size_t places) {
  std::string digits = concat(value);
  digits.insert(0, places + 1 - std::min(digits.size(), places + 1), '0');
  return digits.insert(digits.size() - places, ".");
}

/// Up to four of `pieces`, in a row.
inline std::string anyText(Random& random, const std::vector<std::string>& pieces) {
  std::string text;
  for (std::uint32_t left = random.below(5); left > 0; --left) {
    text += random.pick(pieces);
  }
  return text;
}

}  // namespace rota::properties
