#pragma once

// What users have booked over time, for reports and for fair share.

#include "core/schema/records.h"

namespace rota {

/// What the attempt has booked since it started, until its end or else the wall time `now`.
QueueUsage usageOf(const Pod& pod, Micros now);

/// Adds an attempt that has just ended.
void recordUsage(Cluster& cluster, const Submission& job, const Pod& pod);

/// By how much a user's recent figures have faded at the cluster's clock.
double fadingOf(const Cluster& cluster, const Usage& usage);

}  // namespace rota
