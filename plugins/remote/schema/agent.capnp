@0xe15df376ad95520f;
# core/launcher.h over mutual TLS. An agent connects, with the ALPN protocol "rota-node".
#
# Nothing is resent. Each connection begins with `join` and `found`, from which the controller
# closes the difference, and whatever was under way on an earlier one is dropped.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
using L = import "/core/schema/launch.capnp";
using Config = import "/core/schema/config.capnp";
using Records = import "/core/schema/records.capnp";
using S = import "/core/schema/status.capnp";
using Api = import "/rpc/schema/api.capnp";
$Cxx.namespace("rota::wire");

interface Controller {
  # A node's bootstrap capability. It speaks for the node that its credential names.

  join @0 (agent :Agent, takesCompressed :Bool) -> (reply :JoinReply);
  # Refused while another agent of that name answers.

  ping @1 () -> ();

  found @2 (report :L.NodeReport) -> (reply :FoundReply);
  started @3 (key :L.AttemptKey, startedAt :Int64) -> ();
  silent @4 (key :L.AttemptKey, silent :Bool) -> ();
  ended @5 (key :L.AttemptKey, exit :L.Exit) -> ();
  # Reports about another node's attempts are dropped.

  grown @6 (key :L.AttemptKey) -> ();              # Answers a `watch`, and ends it.

  endpoints @7 (key :L.AttemptKey, endpoints :List(L.EndpointReport)) -> ();
}

interface Agent {
  ping @0 () -> ();

  start @1 (launch :L.Launch, compressedHostfile :Data) -> ();
  # A Zstandard frame in place of the launch's hostfile, if the agent has said that it takes one.

  stop @2 (key :L.AttemptKey, reason :Records.Reason) -> ();
  forget @3 (key :L.AttemptKey) -> ();
  recover @4 () -> ();

  read @5 (cursor :L.OutputCursor, limit :UInt64) -> (chunk :L.OutputChunk);
  watch @6 (key :L.AttemptKey) -> ();
  unwatch @7 (key :L.AttemptKey) -> ();

  serve @8 (access :L.PodAccess) -> ();
  survey @9 (hostPaths :List(Text)) -> ();
  openSession @10 (request :L.SessionRequest) -> (session :Api.Session);
  pruneOutput @11 (limit :Config.KeepLimit) -> ();
  # An agent of the first release lacks these four, and stays connected.

  sample @12 () -> (sample :L.NodeSample);         # One of the first two releases lacks this.
}

struct JoinReply {
  silenceLimit @0 :Int64 $R.duration;              # After which either end hangs up.
  refusal @1 :S.Refusal $R.optional;
}

struct FoundReply {
  refusal @0 :S.Refusal $R.optional;
}
