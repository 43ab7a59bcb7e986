#include "core/access_calls.h"

#include <algorithm>

#include "core/endpoints.h"
#include "core/events.h"
#include "core/spec.h"

namespace rota {

AccessCalls::AccessCalls(const State& state, const std::vector<Event>& events) {
  for (const Event& event : events) {
    const Job* job = event.job ? state.jobs.find(*event.job) : nullptr;
    if (job != nullptr && hasEndpoints(*job)) {
      note(*job, event);
    }
  }
}

void AccessCalls::note(const Job& job, const Event& event) {
  const bool peersMove = isService(specOf(job)) && hasSsh(endpointSpecsOf(job));
  if (isA<EndpointAdded>(event) || (peersMove && isA<GangPlaced, AttemptEnded>(event))) {
    jobs_.insert(job.id);
  } else if (const auto* started = std::get_if<AttemptStarted>(&event.body)) {
    // It may have missed a change between its launch and its start.
    const Gang* gang = findGang(job, started->task);
    if (gang != nullptr && (peersMove || (job.access && !job.access->added.empty()))) {
      pods_.push_back(
          {gang->epoch, job.id, gang->task, started->role, started->index, started->attempt});
    }
  } else if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
    noteSshChange(job, ended->task, hasSsh(endpointSpecsOf(job)) && !hasSsh(specOf(job).endpoints));
  } else if (const auto* changed = std::get_if<EndpointChanged>(&event.body)) {
    const Endpoint& endpoint = *changed->endpoint;
    if (endpoint.kind == EndpointKind::ssh && endpoint.state == EndpointState::running) {
      noteSshChange(job, endpoint.task, !hasSsh(specOf(job).endpoints));
    }
  }
}

void AccessCalls::noteSshChange(const Job& job, TaskId task, bool newPort) {
  const JobSpec& spec = specOf(job);
  const Gang* gang = findGang(job, task);
  const bool awaited = std::ranges::any_of(spec.roles, &Role::waitForSsh);
  // Once all can be reached, or each pod of a large gang would hear of each other's port.
  if (gang == nullptr || gang->phase != GangPhase::placed || (!awaited && !newPort) ||
      firstWithoutSsh(job, *gang) != nullptr) {
    return;
  }
  if (awaited) {
    starts_.insert({job.id, task, gang->attempt});
  } else if (isService(spec)) {
    jobs_.insert(job.id);
  } else {
    gangs_.emplace(job.id, task);
  }
}

void AccessCalls::make(const Dispatcher& dispatcher) const {
  for (const JobId job : jobs_) {
    dispatcher.serve(job);
  }
  for (const GangId& gang : gangs_) {
    dispatcher.serve(gang);
  }
  for (const AttemptKey& pod : pods_) {
    dispatcher.serve(pod);
  }
  for (const Dispatcher::Run& run : starts_) {
    dispatcher.start(run);
  }
}

}  // namespace rota
