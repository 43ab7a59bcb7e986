// The engine's commands for warm workers.

#include "core/decide_workers.h"
#include "core/engine.h"
#include "core/workers.h"

namespace rota {

JobResult Engine::openCalls(const Caller& caller, const JobSpec& asked, const CallsRequest& request,
                            const std::string& client, const PoolCredential& credential) {
  return ask([&](Transaction& txn) {
    return Intake(txn, log_, archive_, caller).openCalls(asked, request, client, credential);
  });
}

void Engine::closeCalls(JobId job) {
  run([&](Transaction& txn) { decideClose(txn, job); });
}

std::optional<Refusal> Engine::prestart(const Caller& caller, JobId calls,
                                        const std::optional<std::vector<std::string>>& nodes) {
  return ask([&](Transaction& txn) {
    const FoundJob job = find(calls);
    return job ? decidePrestart(txn, caller, *job, nodes) : noSuchJob(calls);
  });
}

void Engine::staff(const Staffing& staffing) {
  run([&](Transaction& txn) {
    for (const AttemptKey& worker : staffing.ready) {
      decideWorkerReady(txn, worker);
    }
    for (const auto& [worker, reason] : staffing.stops) {
      decideStopWorker(txn, worker, reason);
    }
    settleWorkers(txn);
    for (const AttemptKey& booking : staffing.releases) {
      decideRelease(txn, booking);
    }
    for (const auto& [pool, node] : staffing.starts) {
      decideStartWorker(txn, pool, node);
    }
    for (const auto& [job, count] : staffing.wanted) {
      decideBookingsWanted(txn, job, count);
    }
  });
}

std::string Engine::payloadOf(JobId job) const {
  return log_.secret(payloadReference(job)).value_or("");
}

}  // namespace rota
