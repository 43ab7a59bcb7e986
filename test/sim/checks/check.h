#pragma once

#include "core/wording.h"
#include "test/sim/coverage.h"
#include "test/sim/ledger.h"
#include "test/sim/random.h"
#include "test/sim/world/narrator.h"
#include "test/sim/world/world.h"

namespace rota::sim {

/// Watches a run, and throws Violation. In stored(), the ledger is as it was before the event.
class Check : public Witness {
 public:
  struct Context {
    const World& world;
    const Ledger& ledger;
    Random& random;
    Coverage& coverage;
  };

  explicit Check(const Context& context)
      : world_(context.world),
        ledger_(context.ledger),
        random_(context.random),
        coverage_(context.coverage) {}

  /// After every step. The controller may be down.
  virtual void stepped() {}

  /// The faults have stopped, no job is paused, and nothing is under way.
  virtual void settled() {}

 protected:
  template <typename... Parts>
  static void require(bool holds, const Parts&... otherwise) {
    if (!holds) {
      throw Violation(concat(otherwise...));
    }
  }

  const World& world_;
  const Ledger& ledger_;
  Random& random_;
  Coverage& coverage_;
};

std::unique_ptr<Check> checkDurability(const Check::Context& context);  // Promise 1
std::unique_ptr<Check> checkAtMostOnce(const Check::Context& context);  // Promise 2
std::unique_ptr<Check> checkSurvival(const Check::Context& context);    // Promise 3
std::unique_ptr<Check> checkReplay(const Check::Context& context);      // Promise 4
std::unique_ptr<Check> checkBookings(const Check::Context& context);    // Promise 5
std::unique_ptr<Check> checkRetries(const Check::Context& context);     // Promise 6
std::unique_ptr<Check> checkSchedule(const Check::Context& context);
std::unique_ptr<Check> checkReservations(const Check::Context& context);
std::unique_ptr<Check> checkQueues(const Check::Context& context);
std::unique_ptr<Check> checkRequests(const Check::Context& context);
std::unique_ptr<Check> checkAnswers(const Check::Context& context);
std::unique_ptr<Check> checkEndpoints(const Check::Context& context);

/// In place of all those and the ledger, which follow one unbroken history.
std::unique_ptr<Check> checkUpkeep(const Check::Context& context);

/// Beside checkUpkeep, since the ledger knows no booking without a process.
std::unique_ptr<Check> checkWorkers(const Check::Context& context);

/// Those of kAllChecks that need no ledger.
inline constexpr std::array kChecksWithoutLedger{checkReplay, checkRequests, checkAnswers};

inline constexpr std::array kAllChecks{checkDurability, checkAtMostOnce,   checkSurvival,
                                       checkReplay,     checkBookings,     checkRetries,
                                       checkSchedule,   checkReservations, checkQueues,
                                       checkRequests,   checkAnswers,      checkEndpoints};

}  // namespace rota::sim
