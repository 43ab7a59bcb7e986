#pragma once

// The reads that need no waiting. Their answers may be sent once the engine's position is synced.

#include "rpc/schema/api.h"
#include "rpc/server/view.h"

namespace rota {

ShowReply showJob(const View& view, const JobRequest& request);

/// Without the failed pod's last lines.
WhyReply explainJob(const View& view, const JobRequest& request);

AllowedReply allowedTo(const View& view, const Caller& caller, const JobRequest& request);

/// Without what they use, which is not state.
HoldersReply holdersOf(const State& state, const HoldersRequest& request);

/// Of the events up to `end`.
WatchReply pageOfEvents(const History& history, const WatchRequest& request, Position end);

/// A page of the events that are synced.
WatchReply readEvents(const Engine& engine, const WatchRequest& request);

AccessReply accessTo(const Engine& engine, const Caller& caller, JobId id);
SecretsReply secretsOf(const State& state, const Caller& caller);

}  // namespace rota
