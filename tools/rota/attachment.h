#pragma once

#include "tools/rota/relay.h"

namespace rota {

/// Feeds the program of the job's lead pod and prints its output, through each attempt and any
/// restart of a daemon, until the job has ended. What it writes while nothing is attached is read
/// from its log.
void attachToJob(Client& client, JobId job, const JobSpec& spec, Relay& relay);

}  // namespace rota
