#pragma once

// Questions about warm workers. docs/architecture.md has the model.

#include "core/schema/status.h"
#include "core/state.h"

namespace rota {

inline constexpr std::string_view kWorkerCredential = "ROTA_WORKER_CREDENTIAL";
inline constexpr std::string_view kBookingRole = "booking";

inline bool isBooking(const Pod& pod) { return pod.partner && pod.role == kBookingRole; }
inline bool isPool(const Job& job) { return static_cast<bool>(job.submission->pool); }
inline bool isCalls(const Job& job) { return static_cast<bool>(job.submission->calls); }
inline bool isActor(const Job& job) { return isCalls(job) && job.submission->calls->actor; }

/// Its pods come and go on demand, and none starts again by itself.
inline bool isOnDemand(const Job& job) { return isPool(job) || isCalls(job); }

/// Nothing for an ordinary job. `deed` is such as "paused".
std::optional<Refusal> refuseOnDemand(const Job& job, std::string_view deed);

/// Where a pool's set-up, or what makes an actor, is among the secrets until the job ends.
std::string payloadReference(JobId job);

/// These pass over jobs that are being killed.
std::optional<JobId> findPool(const State& state, const std::string& key);
std::optional<JobId> findActor(const State& state, const std::string& owner,
                               const std::string& name);

/// The jobs that book the pool's workers.
std::vector<JobId> callersOf(const State& state, JobId pool);

/// The pod runs or starts, and is not being stopped.
bool goesOn(const State& state, const AttemptKey& key);

/// The idle worker there that suits the job best.
std::optional<TaskId> idleWorkerFor(const State& state, const Job& calls, const std::string& node);
std::vector<std::string> nodesWithIdleWorkers(const State& state, const Job& calls);

/// How many workers the pool keeps on the node, whether or not anyone calls.
std::uint32_t prestartSize(const State& state, const Job& pool, const std::string& node);

/// Whether another job waits that could use room on the node.
bool othersWaitFor(const State& state, JobId job, const std::string& node);

}  // namespace rota
