@0xb8f196d3f6d88a32;
# The logged state, as snapshots and the archive hold it.
#
# A field named `clock`, or said to be on the log clock, counts microseconds of controller uptime.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
using Spec = import "spec.capnp";
using Config = import "config.capnp";
using L = import "launch.capnp";
$Cxx.namespace("rota::wire");

enum JobState {
  queued @0;
  scheduling @1;
  running @2;
  pausing @3;
  paused @4;
  killing @5;
  finished @6;
  failed @7;
  killed @8;
  unapproved @9;
}

enum Reason $R.capitalized {
  none @0;
  completed @1;
  nonZeroExit @2;
  signaled @3;
  outOfMemory @4;
  timeLimit @5;
  startFailed @6;
  killed @7;
  clientGone @8;         # The client of an attached job ended.
  paused @9;
  peerFailed @10;        # Another pod of the gang failed or was lost.
  peersFinished @11;     # A daemon pod is no longer needed.
  supervisorLost @12;
  nodeRebooted @13;
  nodeLost @14;
  dependencyFailed @15;
  tasksFailed @16;
  submitted @17;
  started @18;
  resumed @19;
  retried @20;
  preempted @21;
  evicted @22;           # Its node was disabled.
  stalled @23;
  startDeadline @24;
  nodeUnhealthy @25;
  scaledDown @26;
  deadlineExceeded @27;
  managedElsewhere @28;
  disrupted @29;         # Deleted, evicted or preempted through Kubernetes.
  outraced @30;
  restored @31;          # It may have run since the backup that the controller began from.
}

enum ConditionType $R.capitalized {
  created @0;
  running @1;
  restarting @2;
  suspended @3;
  succeeded @4;
  failed @5;
}

struct Condition {
  type @0 :ConditionType;
  status @1 :Bool;
  reason @2 :Reason;
  time @3 :Int64 $R.time;
}

enum PodState {
  starting @0;
  running @1;
  finished @2;
  failed @3;
  stopped @4;
  lost @5;
}

struct Pod {
  # A pod's latest attempt.

  role @0 :Text;
  index @1 :UInt32;
  booking @2 :L.Booking;                           # Held while starting or running.
  state @3 :PodState;
  reason @4 :Reason;
  startedAt @5 :Int64 $R.time $R.optional;
  exit @6 :L.Exit $R.optional;
  wait @7 :L.PodWait $R.shared;                    # While it is starting.
  partner @8 :L.AttemptKey $R.shared;              # A booking's worker, or a worker's booking.
  ready @9 :Bool;                                  # A worker that is set up.
  used @10 :Bool;                                  # A worker that has been booked.
}

enum GangPhase {
  waiting @0;
  backoff @1;
  placed @2;
  stopping @3;
  ended @4;
}

struct Gang {
  task @0 :UInt32;
  epoch @1 :UInt32;
  attempt @2 :UInt32;
  phase @3 :GangPhase;
  pods @4 :List(Pod);                              # By rank.
  livePods @5 :UInt32;                             # Starting or running.
  unstartedPods @6 :UInt32;
  unfinishedPods @7 :UInt32;                       # Of those that must finish.
  stopReason @8 :Reason;
  restarting @9 :Bool;                             # From a failure or loss until it runs again.
  retriesSpent @10 :UInt32;
  losses @11 :UInt32;                              # Free retries in a row; they set the next backoff.
  placedClock @12 :Int64;
  readyClock @13 :Int64;                           # When its backoff ends, or when it succeeded.
  outcome @14 :JobState;                           # Once ended.
  stalled @15 :Bool;                               # Silent past its limit, with `onStall: warn`.
  failedOn @16 :List(Text);                        # The nodes of its last failures, the latest last.
  delegated @17 :Bool;                             # A scheduler of Kubernetes chooses its nodes.
  startClock @18 :Int64 = -1 $R.optional;
  # From when its start deadline counts. Absent: from its placement or, if it is delegated, not yet.
  outracedOn @19 :List(Text);                      # Like `failedOn`, but no fault of those nodes.
}

struct Failure {
  # The pod that brought its gang down.

  key @0 :L.AttemptKey $R.flatten;
  node @1 :Text;
  reason @2 :Reason;
  exit @3 :L.Exit;
}

struct EndedJob {
  id @0 :UInt64;
  name @1 :Text;
  state @2 :JobState;
  reason @3 :Reason;
  exitCode @4 :Int32 = -1 $R.optional;
}

struct Pool {
  # Marks a service whose pods are warm workers. They book nothing themselves.

  key @0 :Text;                                    # The same for one user's same environment.
  serial @1 :Text;                                 # Of the certificate that its workers show.
  setupTimeout @2 :Int64 $R.duration;
  prestarted @3 :List(Text);                       # Sorted nodes, with a worker for each CPU.
}

struct Calls {
  # Marks a service whose pods are bookings. Each has no process, but lends its room to a worker.

  pool @0 :UInt64;
  actor @1 :Bool;                                  # It has one booking, and ends with that.
  name @2 :Text;                                   # By which its owner's clients find the actor.
  keepIdle @3 :Int64 $R.duration;                  # How long a worker waits for its next booking.
}

struct Submission {
  # The part of a job that only an update, a scaling or a prestart changes.

  owner @0 :Text;
  spec @1 :Spec.JobSpec;                           # Resolved, and without its variables.
  directory @2 :Text;                              # Absolute.
  requestKey @3 :Text;
  inheritedSecret @4 :Text;                        # Refers to an Inherited.
  givenSecret @5 :Text;                            # Refers to a GivenEnvironment; empty if none.
  onEndOf @6 :EndedJob $R.shared;                  # The job whose `onEnd` this is.
  pool @7 :Pool $R.shared;
  calls @8 :Calls $R.shared;
}

enum Approval {
  unchecked @0;          # It asks for no GPUs yet, or for none that count.
  pending @1;
  allowed @2;            # Within its owner's allowance.
  approved @3;           # By an admin.
}

enum EndpointState {
  pending @0;
  running @1;            # It accepts connections.
  stopped @2;
}

struct Endpoint {
  # A way into one pod, through all its attempts.

  id @0 :Text;
  name @1 :Text;
  kind @2 :Spec.EndpointKind;
  task @3 :UInt32;
  role @4 :Text;
  index @5 :UInt32;
  state @6 :EndpointState;
  host @7 :Text;                                   # These two while it runs.
  port @8 :UInt16 $R.optional;
  message @9 :Text;                                # What keeps it pending, if the node says.
}

struct AddedEndpoint {
  spec @0 :Spec.EndpointSpec;
  position @1 :UInt64;                             # Of its event.
}

struct JobAccess {
  # Of a job that has endpoints. Its JobKeys are among the secrets until it ends.

  added @0 :List(AddedEndpoint);                   # Besides the spec's.
  endpoints @1 :List(Endpoint) $R.keyedBy("id");   # An array's only while their task is under way.
}

struct Job {
  id @0 :UInt64;
  submission @1 :Submission $R.shared;
  client @2 :Text;                                 # Attached to this client of its owner's.
  state @3 :JobState;
  reason @4 :Reason;                               # Of a pause, a kill or the end.
  actor @5 :Text;                                  # Who paused or killed it.
  priority @6 :UInt32;
  age @7 :UInt64;                                  # The position at which it was submitted or retried.
  submittedAt @8 :Int64 $R.time;
  startedAt @9 :Int64 $R.time $R.optional;
  endedAt @10 :Int64 $R.time $R.optional;
  conditions @11 :List(Condition);                 # Those that have changed since it was submitted.
  waitingFor @12 :List(UInt64);                    # What is left of spec.after.

  waitingTasks @13 :List(Spec.TaskRange) $R.gapped;  # Could be placed. A plain job is task 0.
  finishedTasks @14 :List(Spec.TaskRange) $R.gapped;
  failedTasks @15 :List(Spec.TaskRange) $R.gapped;
  gangs @16 :List(Gang) $R.keyedBy("task");
  # Tasks that have been placed. An array's leave for the archive when they end.

  placedGangs @17 :UInt32;                         # Placed or stopping.
  runningGangs @18 :UInt32;                        # Of those, with every pod started.
  restartingGangs @19 :UInt32;
  attemptBase @20 :UInt32;                         # A task's first attempt is the next number.
  highestAttempt @21 :UInt32;
  retriesSpent @22 :UInt32;                        # By all its gangs.
  failure @23 :Failure $R.shared;                  # The latest, or an array's first that was final.
  failedDependency @24 :UInt64 $R.optional;
  exitCode @25 :Int32 = -1 $R.optional;
  original @26 :Submission $R.shared;              # As it was submitted, once it has been updated.
  approval @27 :Approval;
  reservations @28 :UInt32;
  waitsSince @29 :UInt64;                          # The cluster's `placements` when its wait began.
  claimedGpus @30 :Int64 $R.thousandths;           # Against the allowance, unless unchecked.
  nextPod @31 :Spec.JobSpec $R.shared;             # A service's next gang, as a job of that one pod.
  activeClock @32 :Int64 = -1 $R.optional;         # From when its deadline counts.
  access @33 :JobAccess $R.shared;
}

enum NodeState {
  ready @0;
  unreachable @1;        # Its attempts are presumed to run. Nothing is placed there.
  lost @2;
}

enum NodeMode {
  enabled @0;
  draining @1;           # Nothing new is placed there.
  disabled @2;           # The same, and its pods are evicted.
  quarantined @3;        # As draining, by Rota's own decision.
}

struct Node {
  name @0 :Text;
  info @1 :L.NodeInfo;
  state @2 :NodeState;
  sinceClock @3 :Int64;
  mode @4 :NodeMode;
  actor @5 :Text;                                  # Who set the mode,
  note @6 :Text;                                   # and why.
  suspicions @7 :List(UInt64);
  # The jobs that failed here and then finished elsewhere, since one last finished here.
  nextPort @8 :UInt16;                             # Ports are booked in turn, so that each rests.
  unknownPods @9 :UInt32;                          # Counts those of the cluster's that are here.
}

struct Queue {
  name @0 :Text;
  rules @1 :Config.QueueRules $R.flatten;
  environmentSecret @2 :Text;                      # Refers to a QueueEnvironment; empty if none.
  closed @3 :Bool;                                 # Gone from the config. Its jobs go on.
}

struct Placement {
  role @0 :Text;
  index @1 :UInt32;
  booking @2 :L.Booking $R.flatten;
}

enum ReservationKind {
  nodes @0;              # For a job that others would overtake.
  quota @1;              # The same, of its queue's quota alone.
  preemption @2;         # While its victims stop.
  restart @3;            # While a gang stops and backs off after a failure.
}

struct Reservation {
  # Room that is kept for a job's next gang. It may still be booked by others.

  id @0 :UInt64;                                   # The position at which it was made.
  job @1 :UInt64;
  kind @2 :ReservationKind;
  pods @3 :List(Placement);                        # By rank.
  readyClock @4 :Int64 = -1 $R.optional;           # By when time limits free the room, if they do.
  overdue @5 :Bool;                                # It yields to no priority.
}

struct QueueUsage {
  queue @0 :Text;
  gpuSeconds @1 :Float64;
  cpuSeconds @2 :Float64;
}

struct Usage {
  # What one user's ended attempts have booked.

  user @0 :Text;
  queues @1 :List(QueueUsage) $R.keyedBy("queue");
  recentGpuSeconds @2 :Float64;                    # Halved with each half-life of the log clock.
  recentCpuSeconds @3 :Float64;
  clock @4 :Int64;                                 # Of the recent figures.
}

enum CredentialRole {
  user @0;
  admin @1;
  node @2;
}

struct Credential {
  # A certificate that the controller has issued. Its key is kept nowhere.

  serial @0 :Text;
  role @1 :CredentialRole;
  name @2 :Text;                                   # Of the user or node.
  expiresAt @3 :Int64 $R.time;
  revoked @4 :Bool;
}

struct SecretName {
  # A StoreSecret that is kept among the secrets.

  reference @0 :Text;
  owner @1 :Text;                                  # Empty: shared, for an admin's mounts and volumes.
  name @2 :Text;
  storedAt @3 :Int64 $R.time;
}

struct UnknownPod {
  # It was started after the backup that the controller began from, and is left running.

  key @0 :L.AttemptKey;
  node @1 :Text;
}

struct Cluster {
  # All state but the jobs.

  position @0 :UInt64;                             # Of the last event applied.
  time @1 :Int64 $R.time;
  clock @2 :Int64;
  home @3 :Text;
  epoch @4 :UInt32;
  nodeTimeout @5 :Int64 $R.duration;
  lastJob @6 :UInt64;
  queues @7 :List(Queue) $R.keyedBy("name");
  nodes @8 :List(Node) $R.keyedBy("name");
  scheduler @9 :Config.SchedulerConfig;
  quarantine @10 :Config.QuarantineConfig;
  reservations @11 :List(Reservation) $R.keyedBy("id");
  placements @12 :UInt64;                          # Counts gangs.
  lastOverdue @13 :UInt64;                         # That count, at the last overdue reservation.
  usage @14 :List(Usage) $R.keyedBy("user");
  authoritySecret @15 :Text;                       # Refers to the CA's key and certificate.
  credentials @16 :List(Credential) $R.keyedBy("serial");
  secrets @17 :List(SecretName) $R.keyedBy("reference");
  kubernetes @18 :Config.KubernetesConfig;
  kubernetesProblem @19 :Text;                     # While there is one, none of its nodes is lost.
  retention @20 :Config.Retention;
  restoredAt @21 :Int64 $R.time $R.optional;       # The last time.
  unknownPods @22 :List(UnknownPod);               # By key.
}
