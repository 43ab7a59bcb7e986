#pragma once

// Names the resource that a job lacks.

#include <functional>

#include "core/resources.h"

namespace rota {

/// One kind of resource.
struct Kind {
  std::string amountIn(const Resources& resources) const { return format(of(resources)); }

  /// "Insufficient gpu: needs 5"
  std::string lackOf(const Resources& need) const {
    return "Insufficient " + name + ": needs " + amountIn(need);
  }

  std::string name;
  std::string flag;
  std::function<std::int64_t(const Resources&)> of;
  std::string (*format)(std::int64_t);
};

/// The first kind of which `need` has more than `have`.
std::optional<Kind> shortage(const Resources& have, const Resources& need);

}  // namespace rota
