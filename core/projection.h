#pragma once

// The parts of apply(), for apply*.cpp alone.

#include "core/apply.h"

namespace rota {

/// Applies one event.
class Projection {
 public:
  Projection(State& state, const Event& event, Departures& departures)
      : state_(state), event_(event), departures_(departures) {}

  void operator()(const std::monostate& unknown);

  // apply.cpp
  void operator()(const ControllerStarted& started);
  void operator()(const QueueConfigured& configured);
  void operator()(const NodeJoined& joined);
  void operator()(const NodeUnreachable& unreachable);
  void operator()(const NodeLost& lost);
  void operator()(const ClusterConfigured& configured);
  void operator()(const NodeModeSet& set);
  void operator()(const NodeSuspected& suspected);
  void operator()(const AuthorityCreated& created);
  void operator()(const CredentialIssued& issued);
  void operator()(const CredentialRevoked& revoked);
  void operator()(const SecretStored& stored);
  void operator()(const SecretDeleted& deleted);
  void operator()(const KubernetesAway& away);
  void operator()(const NodeResized& resized);

  // apply_upkeep.cpp
  void operator()(const HomeRestored& restored);
  void operator()(const UnknownPodFound& found);
  void operator()(const UnknownPodEnded& ended);
  void operator()(const JobsPruned& pruned);
  void operator()(const EventsPruned& pruned);

  // apply_workers.cpp
  void operator()(const BookingsWanted& wanted);
  void operator()(const WorkerBooked& booked);
  void operator()(const WorkerReleased& released);
  void operator()(const WorkerReady& ready);
  void operator()(const PoolPrestarted& prestarted);

  // apply_job.cpp
  void operator()(const JobSubmitted& submitted);
  void operator()(const DependencyFinished& finished);
  void operator()(const PriorityChanged& changed);
  void operator()(const JobPausing& pausing);
  void operator()(const JobPaused& paused);
  void operator()(const JobResumed& resumed);
  void operator()(const JobKilling& killing);
  void operator()(const JobEnded& ended);
  void operator()(const JobRetried& retried);
  void operator()(const JobApproved& approved);
  void operator()(const JobUpdated& updated);
  void operator()(const GroupUpdated& updated);
  void operator()(const InsightStored& stored);
  void operator()(const JobScaled& scaled);
  void operator()(const EndpointAdded& added);
  void operator()(const EndpointChanged& changed);

  // apply_gang.cpp
  void operator()(const GangPlaced& placed);
  void operator()(const AttemptStarted& started);
  void operator()(const AttemptBound& bound);
  void operator()(const AttemptWaiting& waiting);
  void operator()(const StartDeferred& deferred);
  void operator()(const AttemptEnded& ended);
  void operator()(const GangStopping& stopping);
  void operator()(const GangRequeued& requeued);
  void operator()(const BackoffEnded& ended);
  void operator()(const GangEnded& ended);
  void operator()(const GangStalled& stalled);
  void operator()(const RoomReserved& reserved);
  void operator()(const ReservationDropped& dropped);

 private:
  void editNode(const std::string& name, const std::function<void(Node&)>& change);
  void endReservation(Job& job, ReservationId id);
  void setWanted(Job& job, TaskId task, bool wanted);
  void setNodeState(const std::string& name, NodeState state);
  /// For a change of what decides when unreachable nodes are lost.
  void editTimeouts(const std::function<void()>& change);
  /// The timeouts of its nodes stop, or begin anew.
  void setKubernetesProblem(const std::string& problem);
  JobId jobId() const { return event_.job.value_or(0); }

  /// Changes the event's job, then all that follows: its state, conditions and turn. `cause` is the
  /// reason of any condition that changes.
  void editJob(Reason cause, const std::function<void(Job&)>& change);

  /// The same for one gang, and the job's counts of gangs.
  void editGang(TaskId task, Reason cause, const std::function<void(Job&, Gang&)>& change);

  State& state_;
  const Event& event_;
  Departures& departures_;
};

}  // namespace rota
