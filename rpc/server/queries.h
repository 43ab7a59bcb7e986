#pragma once

// The reads that need no waiting. Their answers may be sent once the engine's position is synced.

#include "core/engine.h"
#include "rpc/schema/api.h"

namespace rota {

ListReply listJobs(const Engine& engine, const ListRequest& request);
ShowReply showJob(const Engine& engine, const JobRequest& request);

/// Without the failed pod's last lines.
WhyReply explainJob(const Engine& engine, const JobRequest& request);

/// A page of the events that are synced.
WatchReply readEvents(const Engine& engine, const WatchRequest& request);

AccessReply accessTo(const Engine& engine, const Caller& caller, JobId id);
SecretsReply secretsOf(const State& state, const Caller& caller);

}  // namespace rota
