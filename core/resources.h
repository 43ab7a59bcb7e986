#pragma once

// Sums and comparisons of amounts.

#include "core/schema/config.h"

namespace rota {

/// Adds `times` × `amount`, which may be negative.
void add(Resources& total, const Resources& amount, std::int64_t times);
Resources sumOf(Resources total, const Resources& amount, std::int64_t times);

/// How many times `need` fits into `free`, counted up to `limit`.
std::int64_t timesFitting(const Resources& free, const Resources& need, std::int64_t limit);

std::int64_t customCount(const Resources& resources, const std::string& name);

inline bool holds(const Resources& free, const Resources& need) {
  const auto covers = [](std::int64_t have, std::int64_t want) {
    return want <= 0 || want <= have;
  };
  return covers(free.gpu, need.gpu) && covers(free.cpu, need.cpu) &&
         covers(free.memory, need.memory) &&
         (need.custom.empty() || timesFitting(free, need, 1) == 1);
}

Resources atLeastZero(Resources resources);

/// Each amount becomes the smaller of the two, or the larger.
void lowerTo(Resources& least, const Resources& other);
void raiseTo(Resources& most, const Resources& other);

/// `amounts`, with each that the quota names cut to what `used` leaves of it.
Resources withinQuota(Resources amounts, const Quota& quota, const Resources& used);

inline bool allows(const Quota& quota, const Resources& used, const Resources& need) {
  return holds(withinQuota(need, quota, used), need);
}

}  // namespace rota
