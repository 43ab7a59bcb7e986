#pragma once

// What becomes of a gang once all its pods have ended.

#include "core/schema/events.h"

namespace rota {

/// Whether this pod's end brings its gang down.
bool bringsGangDown(const JobSpec& spec, const Pod& pod);

/// The rank of the pod to blame: a lost one, or else the one that failed first. Nothing if the gang
/// finished, or was stopped on request or for the cluster's sake, since pods then fail through each
/// other. After a stall or a missed start deadline it may be a pod that is still live.
std::optional<std::uint32_t> culpritOf(const JobSpec& spec, const Gang& gang);

/// A GangEnded or a GangRequeued, at the log clock `now`.
Event::Body fateOf(const Job& job, const Gang& gang, Micros now);

/// The node that may be at fault for this requeue, without that being known.
std::optional<std::string> suspectOf(const Gang& gang, const GangRequeued& requeued);

/// Whether that end, which is not applied yet, is one too many for the other tasks to go on.
bool stopsItsArray(const Job& job, const Gang& gang, const GangEnded& ended);

}  // namespace rota
