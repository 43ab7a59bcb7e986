#pragma once

// Sums and comparisons of amounts.

#include "core/schema/config.h"

namespace rota {

/// Adds `times` × `amount`, which may be negative.
void add(Resources& total, const Resources& amount, std::int64_t times);
Resources sumOf(Resources total, const Resources& amount, std::int64_t times);

/// How many times `need` fits into `free`, counted up to `limit`.
std::int64_t timesFitting(const Resources& free, const Resources& need, std::int64_t limit);

inline bool holds(const Resources& free, const Resources& need) {
  return timesFitting(free, need, 1) == 1;
}

std::int64_t customCount(const Resources& resources, const std::string& name);
Resources atLeastZero(Resources resources);

/// Each amount of `least` becomes the smaller of the two.
void lowerTo(Resources& least, const Resources& other);

/// `amounts`, with each that the quota names cut to what `used` leaves of it.
Resources withinQuota(Resources amounts, const Quota& quota, const Resources& used);

inline bool allows(const Quota& quota, const Resources& used, const Resources& need) {
  return holds(withinQuota(need, quota, used), need);
}

}  // namespace rota
