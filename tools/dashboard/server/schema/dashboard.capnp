@0xc7a95e03b1d4f682;
# What the dashboard needs beside the controller's own calls.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
using S = import "/core/schema/status.capnp";
$Cxx.namespace("rota::wire");

struct HistoryRequest {
  # A moment. With neither field, the latest.

  position @0 :UInt64 $R.optional;
  time @1 :Int64 $R.time $R.optional;
}

struct LogPoint {
  # The end of a command.

  position @0 :UInt64;
  time @1 :Int64 $R.time;
}

struct HistoryReply {
  first @0 :LogPoint;
  last @1 :LogPoint;
  at @2 :LogPoint;                                 # The last at or before the moment, or `first`.
  previous @3 :UInt64;                             # The positions of the commands around `at`, or
  next @4 :UInt64;                                 # its own at an end of the log.
  live @5 :Bool;                                   # A controller serves it.
  refusal @6 :S.Refusal $R.optional;
}

struct Login {
  cookieHash @0 :Text;                             # SHA-256, so that the file lets nobody in.
  keyHash @1 :Text;
  user @2 :Text;
  admin @3 :Bool;
  serial @4 :Text;                                 # Of the credential that asked for it, if any.
  expiresAt @5 :Int64 $R.time;
}

struct LoginFile {
  logins @0 :List(Login);                          # The oldest first.
  port @1 :UInt16;
}
