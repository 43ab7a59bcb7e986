@0xe481887f330698bd;
# Answers, computed from state when asked. Their JSON is what `--json` prints.
#
# States and reasons are text, so that a client can show those that are newer than itself.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
using Spec = import "spec.capnp";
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
  node @2 :Text;
  state @3 :Text;                                  # A PodState, or "stopping".
  reason @4 :Text;
  message @5 :Text;
  exitCode @6 :Int32 = -1 $R.optional;
  gpus @7 :List(UInt32);
  startedAt @8 :Int64 $R.time $R.optional;
  endedAt @9 :Int64 $R.time $R.optional;
  outputCut @10 :Bool;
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
}

struct JobStatus {
  summary @0 :JobSummary $R.flatten;
  reason @1 :Text;
  message @2 :Text;
  retriesSpent @3 :UInt32;
  attached @4 :Bool;
  directory @5 :Text;
  conditions @6 :List(ConditionStatus);            # All six.
  pods @7 :List(PodStatus);                        # Latest attempts; an array's only for one task.
  tasks @8 :TaskCounts $R.optional;                # Arrays only.
  spec @9 :Spec.JobSpec;                           # Without variables.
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
}

struct NodeStatus {
  name @0 :Text;
  state @1 :Text;
  capacity @2 :Spec.Resources;
  free @3 :Spec.Resources;
  gpus @4 :List(L.Gpu);
  pods @5 :UInt32;
  limits @6 :Text;
  limitsProblem @7 :Text;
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
