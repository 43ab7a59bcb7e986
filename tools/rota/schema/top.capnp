@0xc5d149e447d949f6;
# What `rota top` shows.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
using S = import "/core/schema/status.capnp";
using Api = import "/rpc/schema/api.capnp";
$Cxx.namespace("rota::wire");

struct TopFrame {
  time @0 :Int64 $R.time;
  unfinished @1 :List(Api.StateCount);
  queues @2 :List(S.QueueStatus);
  nodes @3 :List(S.NodeStatus);
  holders @4 :List(Api.Holder);
  moreHolders @5 :Bool;                            # Only the first 5,000 are listed.
  waiting @6 :List(Api.JobRow);                    # The oldest 50 queued, and 50 unapproved.
}
