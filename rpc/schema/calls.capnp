@0xc3a1e7f25b9d4086;
# Calls to warm workers: on DIR/calls.sock, or over mutual TLS with the ALPN protocol `rota-calls`.
#
# Each side writes plain messages in Cap'n Proto's stream framing, since an RPC's own messages would
# cost a Python process more than the call does. The first is a hello. Payloads are never opened.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
using C = import "/core/schema/commands.capnp";
using S = import "/core/schema/status.capnp";
$Cxx.namespace("rota::wire");

struct CallId $R.ordered {
  client @0 :Text;
  number @1 :UInt64;
}

# From a caller. After a disconnect it says hello again, and sends whatever has had no answer.

struct CallerHello {
  client @0 :Text;                                 # As in User.attach.
}

struct OpenCalls {
  request @0 :UInt64;                              # Comes back in the answer.
  fields @1 :Text;                                 # A JSON job file: its queue, resources and so on.
  calls @2 :C.CallsRequest;
}

struct FindActor {
  request @0 :UInt64;
  name @1 :Text;
}

struct CloseCalls {
  request @0 :UInt64;
  job @1 :UInt64;
}

struct Prestart {
  request @0 :UInt64;
  job @1 :UInt64;                                  # Of calls. It names the pool.
  nodes @2 :List(Text);                            # In place of the earlier ones.
  everywhere @3 :Bool;
}

struct Call {
  # At most 65,536 of a connection's may be unanswered, with 64 MiB of payloads.

  job @0 :UInt64;
  number @1 :UInt64;                               # The caller's own; never used for another call.
  payload @2 :Data;                                # Up to 16 MiB.
  urgent @3 :Bool;                                 # It was lost, and goes before those that wait.
}

struct CancelCalls {
  request @0 :UInt64;
  numbers @1 :List(UInt64);
}

# To a caller.

struct BrokerAnswer {
  request @0 :UInt64;
  job @1 :UInt64;
  cancelled @2 :List(UInt64);                      # Those that had not begun.
  refusal @3 :S.Refusal $R.optional;
}

struct CallsStarted {
  numbers @0 :List(UInt64);                        # Only those that take a while are announced.
}

struct CallResult {
  number @0 :UInt64;
  payload @1 :Data;                                # Up to 16 MiB.
  client @2 :Text;                                 # From a worker: whose call it was.
}

struct CallLost {
  # It may have run in part. Send it again, or give it up.

  number @0 :UInt64;
  charged @1 :Bool;                                # Its worker failed, and not the cluster.
  message @2 :Text;
}

struct CallsFailed {
  # No worker could be set up for them.

  numbers @0 :List(UInt64);
  message @1 :Text;
}

struct CallsEnded {
  # The job has ended, and with it each of its calls.

  job @0 :UInt64;
  message @1 :Text;
}

# Between a worker and the controller.

struct WorkerHello {
  job @0 :UInt64;
  task @1 :UInt32;
  attempt @2 :UInt32;
  ready @3 :Bool;
  call @4 :CallId $R.optional;                     # Its latest. If that has ended, its result follows.
  callsJob @5 :UInt64;                             # Of that call.
}

struct SetupDone {}

struct WorkerSetup {
  payload @0 :Data;                                # For a worker that is not ready.
}

struct WorkerBooking {
  # Comes before a booking's first call, and again on a new connection.

  job @0 :UInt64;                                  # 0: it is idle, and may forget its last call.
  gpus @1 :List(UInt32);
  actor @2 :Data;
}

struct RunCall {
  id @0 :CallId;
  payload @1 :Data;
}

struct Dismissal {
  message @0 :Text;                                # The controller knows no such worker.
}

struct ToBroker {
  union {
    callerHello @0 :CallerHello;
    open @1 :OpenCalls;
    find @2 :FindActor;
    close @3 :CloseCalls;
    prestart @4 :Prestart;
    call @5 :Call;
    cancel @6 :CancelCalls;

    workerHello @7 :WorkerHello;
    ready @8 :SetupDone;
    result @9 :CallResult;
  }
}

struct FromBroker {
  union {
    answer @0 :BrokerAnswer;
    started @1 :CallsStarted;
    result @2 :CallResult;
    lost @3 :CallLost;
    failed @4 :CallsFailed;
    ended @5 :CallsEnded;

    setup @6 :WorkerSetup;
    booked @7 :WorkerBooking;
    run @8 :RunCall;
    dismissed @9 :Dismissal;
  }
}
