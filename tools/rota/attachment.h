#pragma once

#include "plugins/formats/job_file.h"
#include "tools/rota/relay.h"

namespace rota {

/// As jobFrom(). With -i or -t the job takes input, and is a shell if there is nothing else to run.
ReadJob interactiveJobFrom(JobSource source, Interaction interaction);

/// Lets a pod's terminal be like this one from the start, before anything can attach: in size on a
/// host, and in TERM in an image, which inherits nothing.
void passTerminal(SubmitRequest& request);

/// Feeds the program of the job's lead pod and prints its output, through each attempt and any
/// restart of a daemon, until the job has ended. What it writes while nothing is attached is read
/// from its log. `options` are for a second connection.
void attachToJob(Client& client, const Client::Options& options, JobId job, const JobSpec& spec,
                 Relay& relay);

}  // namespace rota
