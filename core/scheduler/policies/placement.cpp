#include "core/scheduler/policy.h"

namespace rota {
namespace {

/// Keeps whole nodes free for the jobs that need them.
class Pack final : public Policy {
 public:
  NodeOrder nodeOrder(const Capacity& capacity) const override { return capacity.fullestFirst(); }
};

/// Keeps jobs out of each other's way.
class Spread final : public Policy {
 public:
  NodeOrder nodeOrder(const Capacity& capacity) const override { return capacity.emptiestFirst(); }
};

}  // namespace

const Policy& packPolicy() {
  static const Pack policy;
  return policy;
}

const Policy& spreadPolicy() {
  static const Spread policy;
  return policy;
}

}  // namespace rota
