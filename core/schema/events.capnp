@0xee4ef95e60769a6a;
# The log. Each event records a fact or a decision, and carries all that `apply` needs.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
using Config = import "config.capnp";
using Spec = import "spec.capnp";
using L = import "launch.capnp";
using Records = import "records.capnp";
using Reason = Records.Reason;
$Cxx.namespace("rota::wire");

struct ControllerStarted {
  # Every ready node is unreachable until it joins again.

  version @0 :Text;
  home @1 :Text;
  epoch @2 :UInt32;
  nodeTimeout @3 :Int64 $R.duration;
}

struct QueueConfigured {
  queue @0 :Records.Queue;
}

struct NodeJoined {
  node @0 :Text;
  info @1 :L.NodeInfo;
}

struct NodeUnreachable {
  node @0 :Text;
}

struct NodeLost {
  node @0 :Text;
}

struct JobSubmitted {
  submission @0 :Records.Submission $R.shared $R.flatten;
  client @1 :Text;
  waitingFor @2 :List(UInt64);
}

struct DependencyFinished {
  dependency @0 :UInt64;
}

struct PriorityChanged {
  priority @0 :UInt32;
  by @1 :Text;
}

struct JobPausing {
  by @0 :Text;
  restored @1 :Bool;                               # By a restore, which stops no pod.
}

struct JobPaused {}

struct JobResumed {
  by @0 :Text;                                     # Empty: all its pods were found after a restore.
}

struct JobKilling {
  reason @0 :Reason;
  by @1 :Text;
}

struct JobEnded {
  # The job leaves the state for the archive.

  state @0 :Records.JobState;
  reason @1 :Reason;
  exitCode @2 :Int32 = -1 $R.optional;
  dependency @3 :UInt64 $R.optional;               # The one that cannot finish.
}

struct JobRetried {
  # An ended job returns, to run the tasks that did not finish.

  by @0 :Text;
  archived @1 :Records.Job $R.shared;
  waitingFor @2 :List(UInt64);
}

struct GangPlaced {
  task @0 :UInt32;
  epoch @1 :UInt32;
  attempt @2 :UInt32;
  pods @3 :List(Records.Placement);                # By rank.
  reservation @4 :UInt64 $R.optional;              # The one that this ends.
}

struct AttemptStarted {
  task @0 :UInt32;
  role @1 :Text;
  index @2 :UInt32;
  attempt @3 :UInt32;
  startedAt @4 :Int64 $R.time;
}

struct AttemptEnded {
  # Its booking is free again.

  task @0 :UInt32;
  role @1 :Text;
  index @2 :UInt32;
  attempt @3 :UInt32;
  state @4 :Records.PodState;
  reason @5 :Reason;
  exit @6 :L.Exit $R.shared;
}

struct GangStopping {
  task @0 :UInt32;
  reason @1 :Reason;
  forJob @2 :UInt64 $R.optional;                   # The job that preempts it.
}

struct GangRequeued {
  task @0 :UInt32;
  reason @1 :Reason;
  charged @2 :Bool;                                # It spends a retry.
  backoff @3 :Int64 $R.duration;
  losses @4 :UInt32;
  failedRank @5 :UInt32 = 0xffffffff $R.optional;  # The pod that failed first.
}

struct BackoffEnded {
  task @0 :UInt32;
}

struct GangEnded {
  task @0 :UInt32;
  outcome @1 :Records.JobState;
  failedRank @2 :UInt32 = 0xffffffff $R.optional;
}

struct ClusterConfigured {
  scheduler @0 :Config.SchedulerConfig;
  quarantine @1 :Config.QuarantineConfig;
  kubernetes @2 :Config.KubernetesConfig;
  retention @3 :Config.Retention;
}

struct NodeModeSet {
  node @0 :Text;
  mode @1 :Records.NodeMode;
  by @2 :Text;                                     # Empty for a quarantine.
  note @3 :Text;
}

struct NodeSuspected {
  # The job failed there, and has finished elsewhere.

  node @0 :Text;
}

struct JobApproved {
  by @0 :Text;                                     # Empty: it is within its owner's allowance.
}

struct JobUpdated {
  by @0 :Text;
  queue @1 :Text;
  timeLimit @2 :Int64 $R.duration $R.optional;
}

struct InsightStored {
  # The document is kept with the secrets. The job may have ended.

  by @0 :Text;
  bytes @1 :UInt32;
}

struct RoomReserved {
  kind @0 :Records.ReservationKind;
  pods @1 :List(Records.Placement);
  readyClock @2 :Int64 = -1 $R.optional;
  overdue @3 :Bool;
}

struct ReservationDropped {
  reservation @0 :UInt64;
}

struct GangStalled {
  task @0 :UInt32;
  stalled @1 :Bool;                                # False: it writes again.
}

struct AuthorityCreated {
  secret @0 :Text;
}

struct CredentialIssued {
  credential @0 :Records.Credential $R.flatten;
  by @1 :Text;
}

struct CredentialRevoked {
  serial @0 :Text;
  by @1 :Text;
}

struct JobScaled {
  role @0 :Text;
  replicas @1 :UInt32;
  by @2 :Text;
}

struct EndpointAdded {
  endpoint @0 :Spec.EndpointSpec $R.flatten;
  by @1 :Text;
}

struct EndpointChanged {
  endpoint @0 :Records.Endpoint $R.shared $R.flatten;
}

struct SecretStored {
  owner @0 :Text;
  name @1 :Text;
  by @2 :Text;
}

struct SecretDeleted {
  owner @0 :Text;
  name @1 :Text;
  by @2 :Text;
}

struct KubernetesAway {
  # Its API does not answer. Its nodes are unreachable, with no timeout until the node "*" joins.

  problem @0 :Text;
}

struct NodeResized {
  # Pods of others have come to a Kubernetes node, or left it.

  node @0 :Text;
  capacity @1 :Spec.Resources;
  heldByOthers @2 :Spec.Resources;
  pods @3 :UInt32;
}

struct AttemptBound {
  # Another scheduler has chosen its node.

  task @0 :UInt32;
  role @1 :Text;
  index @2 :UInt32;
  attempt @3 :UInt32;
  node @4 :Text;
}

struct AttemptWaiting {
  task @0 :UInt32;
  role @1 :Text;
  index @2 :UInt32;
  attempt @3 :UInt32;
  wait @4 :L.PodWait $R.flatten;                   # Without a reason: nothing holds it up any more.
}

struct StartDeferred {
  # The gang's start deadline came while Kubernetes was away, and counts anew.

  task @0 :UInt32;
}

struct GroupUpdated {
  by @0 :Text;
  minMember @1 :UInt32 $R.optional;
  minResources @2 :Spec.Resources $R.optional;
}

struct HomeRestored {
  # What came after the events before this command is forgotten.

  lastJob @0 :UInt64;                              # Ids up to it may have been used.
}

struct UnknownPodFound {
  node @0 :Text;
  pod @1 :L.AttemptKey;
}

struct UnknownPodEnded {
  node @0 :Text;
  pod @1 :L.AttemptKey;
  exitCode @2 :Int32 = -1 $R.optional;
}

struct JobsPruned {
  # They leave the archive, with their tasks, request keys and insights.

  jobs @0 :List(UInt64);
}

struct EventsPruned {
  # The log now begins with the snapshot at this position.

  through @0 :UInt64;
}

struct BookingsWanted {
  count @0 :UInt32;                                # Besides those that the job holds.
}

struct WorkerBooked {
  task @0 :UInt32;
  booking @1 :L.AttemptKey;
}

struct WorkerReleased {
  task @0 :UInt32;
}

struct WorkerReady {
  task @0 :UInt32;
}

struct PoolPrestarted {
  nodes @0 :List(Text);                            # In place of the earlier ones.
  by @1 :Text;
}

struct Event {
  position @0 :UInt64;                             # From 1, without gaps.
  time @1 :Int64 $R.time;                          # For display; it may go back.
  clock @2 :Int64;                                 # For deadlines; it never goes back.
  job @3 :UInt64 $R.optional;
  continued @4 :Bool;                              # The next event belongs to the same command.

  union {
    # JSON gives the member's name as `type`, with a capital, and its fields beside the others.

    controllerStarted @5 :ControllerStarted;
    queueConfigured @6 :QueueConfigured;
    nodeJoined @7 :NodeJoined;
    nodeUnreachable @8 :NodeUnreachable;
    nodeLost @9 :NodeLost;
    jobSubmitted @10 :JobSubmitted;
    dependencyFinished @11 :DependencyFinished;
    priorityChanged @12 :PriorityChanged;
    jobPausing @13 :JobPausing;
    jobPaused @14 :JobPaused;
    jobResumed @15 :JobResumed;
    jobKilling @16 :JobKilling;
    jobEnded @17 :JobEnded;
    jobRetried @18 :JobRetried;
    gangPlaced @19 :GangPlaced;
    attemptStarted @20 :AttemptStarted;
    attemptEnded @21 :AttemptEnded;
    gangStopping @22 :GangStopping;
    gangRequeued @23 :GangRequeued;
    backoffEnded @24 :BackoffEnded;
    gangEnded @25 :GangEnded;
    clusterConfigured @26 :ClusterConfigured;
    nodeModeSet @27 :NodeModeSet;
    nodeSuspected @28 :NodeSuspected;
    jobApproved @29 :JobApproved;
    jobUpdated @30 :JobUpdated;
    insightStored @31 :InsightStored;
    roomReserved @32 :RoomReserved;
    reservationDropped @33 :ReservationDropped;
    gangStalled @34 :GangStalled;
    authorityCreated @35 :AuthorityCreated;
    credentialIssued @36 :CredentialIssued;
    credentialRevoked @37 :CredentialRevoked;
    jobScaled @38 :JobScaled;
    endpointAdded @39 :EndpointAdded;
    endpointChanged @40 :EndpointChanged;
    secretStored @41 :SecretStored;
    secretDeleted @42 :SecretDeleted;
    kubernetesAway @43 :KubernetesAway;
    nodeResized @44 :NodeResized;
    attemptBound @45 :AttemptBound;
    attemptWaiting @46 :AttemptWaiting;
    startDeferred @47 :StartDeferred;
    groupUpdated @48 :GroupUpdated;
    homeRestored @49 :HomeRestored;
    unknownPodFound @50 :UnknownPodFound;
    unknownPodEnded @51 :UnknownPodEnded;
    jobsPruned @52 :JobsPruned;
    eventsPruned @53 :EventsPruned;
    bookingsWanted @54 :BookingsWanted;
    workerBooked @55 :WorkerBooked;
    workerReleased @56 :WorkerReleased;
    workerReady @57 :WorkerReady;
    poolPrestarted @58 :PoolPrestarted;
  }
}
