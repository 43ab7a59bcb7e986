#include "core/scheduler/pass.h"

namespace rota {
namespace {

/// No job overtakes one that waits for nodes. One that could never run, or is over its quota, holds
/// up nobody.
class Fifo final : public Policy {
 public:
  Verdict beforePlacing(Pass& pass, const Job& job) const override {
    const auto hasQuota = [&pass](const Job& other) {
      return Vacancy(pass.state(), other).hasQuota();
    };
    return pass.firstBefore(pass.policies().placeOf(job), hasQuota) == nullptr ? Verdict::place
                                                                               : Verdict::wait;
  }
};

}  // namespace

const Policy& fifoPolicy() {
  static const Fifo policy;
  return policy;
}

}  // namespace rota
