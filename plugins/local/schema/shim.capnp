@0xf09b5722187cf233;
# What the local launcher and its shims tell each other. Shims outlive upgrades: only append fields.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
using L = import "/core/schema/launch.capnp";
$Cxx.namespace("rota::wire");

struct ProcessId $R.ordered {
  # Names one process within one boot.

  pid @0 :Int32;
  startTicks @1 :UInt64;                           # Field 22 of /proc/PID/stat.
}

struct CgroupPlace {
  # A directory of Rota's own in one hierarchy. It holds a cgroup for each running attempt.

  path @0 :Text;
  unified @1 :Bool;                                # cgroup v2.
  cpu @2 :Bool;
  memory @3 :Bool;
}

struct AttemptOffer {
  key @0 :L.AttemptKey;
  boot @1 :Text;
  cgroups @2 :List(CgroupPlace);
  tag @3 :UInt64;                                  # Every process of the attempt inherits it.
}

struct AttemptNote {
  # One entry of an attempt's record; one field is set. common/record_file.h has the rules.

  offer @0 :AttemptOffer $R.optional;
  claim @1 :ProcessId $R.optional;                 # A shim that means to run the attempt.
  withdrawal @2 :L.Exit $R.optional;               # The exit, unless a claim came first.
  startedAt @3 :Int64 $R.time $R.optional;
  exit @4 :L.Exit $R.optional;
  review @5 :L.Exit $R.optional;                   # In place of a failure, after its health check.
  listens @6 :Bool;                                # With a claim: the shim has a socket.
  earlierCpuTime @7 :Int64 $R.duration;            # With a claim: that of the shim's earlier pods.
}

struct ShimRequest {
  # Holds secrets, and so is never written to disk.

  launch @0 :L.Launch;                             # Without its hostfile.
  hostfilePath @1 :Text;
  outputLimit @2 :Int64;
  endpointsProgram @3 :Text;
}

struct ShimCall {
  # From the daemon, on a connection to a shim's socket; one field is set. A connection carries at
  # most one session, and its end hangs that up.

  access @0 :L.PodAccess $R.optional;
  open @1 :L.SessionRequest $R.optional;
  input @2 :L.SessionInput $R.optional;            # One with data is answered by `taken`.
  receive @3 :Bool;                                # Answered by one `output`.
}

struct ShimReply {
  output @0 :L.SessionOutput $R.optional;          # The last one may come unasked.
  taken @1 :Bool;
}
