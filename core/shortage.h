#pragma once

// Names the resource that a job lacks.

#include <functional>

#include "core/resources.h"
#include "core/schema/records.h"

namespace rota {

/// One kind of resource.
struct Kind {
  std::string amountIn(const Resources& resources) const { return format(of(resources)); }

  /// "Insufficient gpu: needs 5"
  std::string lackOf(const Resources& need) const {
    return "Insufficient " + (alias.empty() ? name : alias) + ": needs " + amountIn(need);
  }

  std::string name;
  std::string flag;
  std::function<std::int64_t(const Resources&)> of;
  std::string (*format)(std::int64_t);
  std::string alias{};
};

/// The first kind of which `need` has more than `have`.
std::optional<Kind> shortage(const Resources& have, const Resources& need);

/// The same for a lack on nodes, under the name that the job's nodes have for it.
std::optional<Kind> shortage(const Cluster& cluster, const JobSpec& spec, const Resources& have,
                             const Resources& need);

}  // namespace rota
