@0xe481887f330698bd;
# Answers, computed from state when asked. Their JSON is what `--json` prints.
#
# States and reasons are text, so that a client can show those that are newer than itself.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
using Spec = import "spec.capnp";
using Config = import "config.capnp";
using L = import "launch.capnp";
using Records = import "records.capnp";
$Cxx.namespace("rota::wire");

enum RefusalKind $R.capitalized {
  invalid @0;            # The request is wrong in itself.
  notFound @1;
  forbidden @2;
  wrongState @3;
  unavailable @4;        # The same request may succeed later.
}

struct Refusal {
  # An expected failure. Nothing changed.

  kind @0 :RefusalKind;
  message @1 :Text;
  hint @2 :Text;                                   # What to try; may be empty.
}

struct ConditionStatus {
  type @0 :Text;
  status @1 :Bool;
  reason @2 :Text;
  message @3 :Text;
  time @4 :Int64 $R.time;
}

struct PodStatus {
  name @0 :Text;                                   # ROLE-INDEX
  key @1 :L.AttemptKey $R.flatten;
  node @2 :Text;                                   # Empty until Kubernetes has chosen one.
  state @3 :Text;                                  # A PodState, or "stopping".
  reason @4 :Text;
  message @5 :Text;
  exitCode @6 :Int32 = -1 $R.optional;
  gpus @7 :List(UInt32);
  startedAt @8 :Int64 $R.time $R.optional;
  endedAt @9 :Int64 $R.time $R.optional;
  outputCut @10 :Bool;
  worker @11 :L.AttemptKey $R.optional;            # Of a booking: the pod that has its output.
  booking @12 :L.AttemptKey $R.optional;           # Of a worker, unless it is idle.
}

struct EndpointStatus {
  id @0 :Text;
  kind @1 :Text;
  name @2 :Text;
  pod @3 :Text;                                    # ROLE-INDEX
  state @4 :Text;
  host @5 :Text;                                   # These two while it runs.
  port @6 :UInt16 $R.optional;
  message @7 :Text;
}

struct TaskCounts {
  total @0 :UInt32;
  queued @1 :UInt32;
  scheduling @2 :UInt32;
  running @3 :UInt32;
  paused @4 :UInt32;
  finished @5 :UInt32;
  failed @6 :UInt32;
  killed @7 :UInt32;
  failedTasks @8 :Text;                            # As in "3,7-9". A long list ends in "...".
}

struct JobSummary {
  id @0 :UInt64;
  name @1 :Text;
  owner @2 :Text;
  queue @3 :Text;
  state @4 :Text;
  priority @5 :UInt32;
  exitCode @6 :Int32 = -1 $R.optional;
  submittedAt @7 :Int64 $R.time;
  startedAt @8 :Int64 $R.time $R.optional;
  endedAt @9 :Int64 $R.time $R.optional;
  pausedByRestore @10 :Bool;
}

struct JobStatus {
  summary @0 :JobSummary $R.flatten;
  reason @1 :Text;
  message @2 :Text;
  retriesSpent @3 :UInt32;
  attached @4 :Bool;
  directory @5 :Text;
  conditions @6 :List(ConditionStatus);            # All six; none while it is managed elsewhere.
  pods @7 :List(PodStatus);                        # Latest attempts; an array's only for one task.
  tasks @8 :TaskCounts $R.optional;                # Arrays only.
  spec @9 :Spec.JobSpec;                           # Without variables.
  endpoints @10 :List(EndpointStatus);             # Of those pods.
  pool @11 :Records.Pool $R.optional;
  calls @12 :Records.Calls $R.optional;
}

struct Explanation {
  # Why a job waits, runs or ended.

  id @0 :UInt64;
  state @1 :Text;
  reason @2 :Text;
  message @3 :Text;
  details @4 :List(Text);
  hint @5 :Text;
  failure @6 :PodStatus $R.optional;               # The pod that failed first, in the last failure.
  lastLines @7 :List(Text);                        # Its output's, for the owner and admins.
  position @8 :UInt32 $R.optional;                 # In its queue, from 1. Absent past 10,000.
  expectedStart @9 :Int64 $R.time $R.optional;     # If every job before it runs to its time limit.
}

struct NodeStatus {
  name @0 :Text;
  state @1 :Text;                                  # Unreachable or lost; else its mode, or ready.
  capacity @2 :Spec.Resources;
  free @3 :Spec.Resources;
  gpus @4 :List(L.Gpu);
  pods @5 :UInt32;
  limits @6 :Text;
  limitsProblem @7 :Text;
  mode @8 :Text;                                   # A NodeMode.
  message @9 :Text;                                # Why it takes no work, if it is not ready.
  labels @10 :List(Spec.Variable) $R.object;
  address @11 :Text;
  features @12 :List(Text);
  kubernetes @13 :L.KubernetesNode $R.optional;
  unknownPods @14 :List(L.AttemptKey);             # Started after the backup that was restored.
}

struct QueueStatus {
  name @0 :Text;
  rules @1 :Config.QueueRules $R.flatten;
  closed @2 :Bool;
  used @3 :Spec.Resources;                         # Of the quota.
  borrowed @4 :Spec.Resources;                     # By preemptible jobs.
  unapproved @5 :UInt64;                           # Jobs.
  queued @6 :UInt64;
  running @7 :UInt64;                              # With those that are scheduling.
}

struct UsageStatus {
  # What was booked since the log began, with attempts that still run.

  user @0 :Text;
  queue @1 :Text;
  gpuHours @2 :Float64;
  cpuHours @3 :Float64;
}

struct Demand {
  # The waiting pods of one shape. Each is in one count.

  resources @0 :Spec.Resources;                    # Of one pod.
  gpuType @1 :Text;
  nodeSelector @2 :List(Spec.Variable) $R.object;
  pending @3 :UInt64;                              # They wait for room.
  infeasible @4 :UInt64;                           # The nodes could not hold their gang if idle.
  overQuota @5 :UInt64;                            # More nodes would not start them.
  calls @6 :UInt64;                                # Python's, that wait for a worker of this shape.
}

struct StateStatus {
  # The whole state at one position.

  position @0 :UInt64;
  time @1 :Int64 $R.time;
  digest @2 :Text;
  queues @3 :List(Records.Queue);
  nodes @4 :List(NodeStatus);
  jobs @5 :List(JobStatus);                        # Unfinished.
}
