#pragma once

// A DLTS job's /job, /work, /data and /home/NAME.

#include "core/framework.h"

namespace rota::frameworks {

/// Adds them as optional mounts of the volumes `work` and `storage`, where the job has no others.
void shapeDltsMounts(JobSpec& spec);

/// Puts folders of the job's directory in the place of volumes that the queue lacks, and mounts
/// the pod's file `hostfile` at /job/hostfile.
void prepareDltsMounts(const PlacedJob& job, const std::string& hostfile, PodSetup& pod);

}  // namespace rota::frameworks
