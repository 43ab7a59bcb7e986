#pragma once

// Textbook queueing policies, to hold Rota's scheduler against. All place first-fit.

#include "core/job.h"
#include "core/transaction.h"
#include "tools/replay/what_if/workload.h"

namespace rota::what_if {

enum class Baseline : std::uint8_t { fifo, greedy, easy };

std::optional<Baseline> baselineNamed(std::string_view name);

/// The gangs that run, by when they end.
using Ends = std::set<std::pair<Micros, GangId>>;

/// One pass over the waiting jobs. `ends` must follow each placement. Only `easy` reads it, or
/// the lengths in `workload`.
void runBaseline(Baseline baseline, Transaction& txn, const Workload& workload, const Ends& ends);

}  // namespace rota::what_if
