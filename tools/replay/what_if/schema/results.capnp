@0xb3474a5c9567c12b;
# What `rota-replay what-if` prints. docs/what-if.md defines each figure.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
$Cxx.namespace("rota::wire");

struct WaitFigures {
  jobs @0 :UInt64;                                 # Gangs that started.
  meanWait @1 :Int64 $R.duration;
  p99Wait @2 :Int64 $R.duration;
  multiNodeMeanWait @3 :Int64 = -1 $R.duration $R.optional;
  longestWait @4 :Int64 $R.duration;
  sumOfWaits @5 :Float64;                          # Seconds, since microseconds could overflow.
  waited @6 :UInt64;
  neverStarted @7 :UInt64;
  utilisation @8 :Float64;                         # From 0 to 1.
}

struct WhatIfResult {
  policy @0 :Text;
  nodes @1 :UInt64;
  quota @2 :Text;                                  # As it was given. Empty: unchanged.
  figures @3 :WaitFigures $R.flatten;
  leftOut @4 :UInt64;
  recorded @5 :WaitFigures $R.optional;            # What a log says of the same gangs.
}

struct PackingRun {
  seed @0 :UInt64;
  pods @1 :UInt64;
  allocatedAt100 @2 :Float64;                      # Percent of all GPUs.
  allocatedAt130 @3 :Float64;
  allocatedGpus @4 :Int64 $R.thousandths;          # At the end.
}

struct PackingResult {
  policy @0 :Text;
  allocatedAt100 @1 :Float64;                      # Means of the runs.
  allocatedAt130 @2 :Float64;
  deviationAt130 @3 :Float64;
  runs @4 :List(PackingRun);
}
