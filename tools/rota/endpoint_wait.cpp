#include "tools/rota/endpoint_wait.h"

#include <unistd.h>

#include <algorithm>

#include "core/spec.h"
#include "core/wording.h"
#include "tools/common/program.h"

namespace rota {
namespace {

void refuseEndedTask(Client& client, const JobRequest& request) {
  const std::string state = client.why(request).explanation.state;
  for (const JobState end : {JobState::finished, JobState::failed, JobState::killed}) {
    if (state == nameOf(end)) {
      throw ProgramError(kExitFailed, concat("task ", *request.task, " of job ", request.job,
                                             " has ended: it is ", state));
    }
  }
}

/// A script is told too, unless the job is placed and so about to run.
void explainDelay(Client& client, const JobRequest& request) {
  const Explanation why = client.why(request).explanation;
  const bool isHeld = why.state == nameOf(JobState::queued) ||
                      why.state == nameOf(JobState::paused) ||
                      why.state == nameOf(JobState::unapproved);
  if (isHeld || isatty(STDERR_FILENO) == 1) {
    printNote(concat("waiting for job ", request.job, ", which is ", why.state,
                     why.message.empty() ? "" : ": ", why.message));
  }
}

}  // namespace

JobStatus awaitJob(Client& client, const JobRequest& request,
                   const std::function<bool(const JobStatus&)>& ready) {
  for (std::string told = "running";;) {
    ShowReply shown = client.show(request);
    const JobSummary& job = shown.job.summary;
    if (job.endedAt) {
      throw ProgramError(kExitFailed, concat("job ", job.id, " has ended: it is ", job.state));
    }
    // An array keeps the endpoints of only those tasks that are under way.
    if (request.task && shown.job.endpoints.empty()) {
      refuseEndedTask(client, request);
    }
    if (ready(shown.job)) {
      return std::move(shown.job);
    }
    if (job.state != told && job.state != "running") {
      explainDelay(client, request);
      told = job.state;
    }
    client.watch({.after = shown.position, .job = job.id, .wait = true});
  }
}

bool endpointsRun(const JobStatus& job, const EndpointFilter& filter) {
  bool any = false;
  bool all = true;
  for (const EndpointStatus& endpoint : job.endpoints) {
    if (!filter(endpoint)) {
      continue;
    }
    if (endpoint.state == nameOf(EndpointState::stopped)) {
      throw ProgramError(kExitFailed, concat("pod ", endpoint.pod, " of job ", job.summary.id,
                                             " has ended, and its endpoints with it"));
    }
    // The job's own program may yet come to listen.
    if (!endpoint.message.empty() && endpoint.kind != nameOf(EndpointKind::port)) {
      throw ProgramError(kExitFailed,
                         concat("endpoint ", endpoint.id, " does not open: ", endpoint.message),
                         "The node goes on trying.");
    }
    any = true;
    all = all && endpoint.state == nameOf(EndpointState::running);
  }
  return any && all;
}

const Role& roleToEnter(const JobSpec& spec) {
  const Role& lead = leadRole(spec);
  const auto first =
      std::ranges::find_if(spec.roles, [](const Role& role) { return role.replicas > 0; });
  return lead.replicas > 0 || first == spec.roles.end() ? lead : *first;
}

void requireTask(const JobStatus& job, const JobRequest& request) {
  if (job.tasks && !request.task) {
    throw ProgramError(kExitUsage, concat("job ", request.job, " is an array"),
                       "Choose one of its tasks with --task N.");
  }
}

}  // namespace rota
