@0xd3f1a6c84b7e2905;
# What rota-replay prints with --json, where no controller's answer has the shape.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
$Cxx.namespace("rota::wire");

struct ExportHeader {
  # The first line of an export.

  rotaExport @0 :UInt32;                           # The version of its format.
  version @1 :Text;                                # Of the Rota that wrote it.
  events @2 :UInt64;
  masked @3 :Bool;
  start @4 :UInt64;                                # Above 0, the state there comes first: a Cluster,
  jobs @5 :UInt64;                                 # and this many lines with a Job.
}

struct Change {
  kind @0 :Text;                                   # cluster, queue, node or job.
  name @1 :Text;
  field @2 :Text;
  before @3 :Text;                                 # Each is empty where there was no such thing.
  after @4 :Text;
}

struct Point {
  position @0 :UInt64;
  time @1 :Int64 $R.time;
}

struct Difference {
  from @0 :Point;
  to @1 :Point;
  changes @2 :List(Change);
}

struct Waits {
  # For room, with nothing of the job placed. Of each job that waited or ran.

  jobs @0 :UInt64;
  stillWaiting @1 :UInt64;
  mean @2 :Int64 $R.duration;
  median @3 :Int64 $R.duration;
  p99 @4 :Int64 $R.duration;
  longest @5 :Int64 $R.duration;
}

struct QueueWaits {
  queue @0 :Text;
  waits @1 :Waits $R.flatten;
}

struct Use {
  # In GPU-hours or CPU-hours. The last three add up to `used`.

  offered @0 :Float64;
  used @1 :Float64;
  counted @2 :Float64;
  wasted @3 :Float64;
  undecided @4 :Float64;
  utilisation @5 :Float64 = -1 $R.optional;        # used / offered
  goodput @6 :Float64 = -1 $R.optional;            # counted / (counted + wasted)
}

struct Setback {
  # Attempts of gangs that did not count, for one cause on one node.

  reason @0 :Text;
  node @1 :Text;                                   # Of the pod to blame; empty if none is.
  attempts @2 :UInt64;
  gpuHours @3 :Float64;
  cpuHours @4 :Float64;
}

struct Outcomes {
  finished @0 :UInt64;
  failed @1 :UInt64;
  killed @2 :UInt64;
  unfinished @3 :UInt64;
}

struct Report {
  from @0 :Point;
  to @1 :Point;
  jobs @2 :Outcomes;
  waits @3 :Waits;
  queues @4 :List(QueueWaits);
  gpu @5 :Use;
  cpu @6 :Use;
  failures @7 :List(Setback);                      # The costliest first.
}

struct Span {
  first @0 :UInt64;
  last @1 :UInt64;
}

struct RepairOutcome {
  start @0 :UInt64;                                # Of the new log.
  end @1 :UInt64;
  knowsEnd @2 :Bool;                               # Otherwise later events may be missing too.
  unreadableEvents @3 :List(Span);
  unusedEvents @4 :List(Span);
  lostJobs @5 :List(Span);
  rewoundJobs @6 :List(Span);                      # Their last events are among the unused ones.
  jobsWithoutEnvironment @7 :List(Span);
  lostSecrets @8 :List(Text);
  badFiles @9 :List(Text);
  absentJobs @10 :List(Span);                      # Lost, unless they were pruned or skipped.
}
