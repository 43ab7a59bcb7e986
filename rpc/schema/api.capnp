@0xedda59301825a7f9;
# The controller's interface, on DIR/rota.sock. The caller is the socket's peer uid.
#
# No reply leaves before the log position that it saw is on disk. Expected failures are a Refusal in
# the reply; an exception means a broken connection or a broken client.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
using C = import "/core/schema/commands.capnp";
using L = import "/core/schema/launch.capnp";
using Events = import "/core/schema/events.capnp";
using Records = import "/core/schema/records.capnp";
using S = import "/core/schema/status.capnp";
using Spec = import "/core/schema/spec.capnp";
$Cxx.namespace("rota::wire");

interface Gateway {
  # The bootstrap capability. It hands out what the caller's role allows.

  user @0 () -> (user :User);
  admin @1 () -> (admin :Admin);                   # Throws unless the caller is one.
}

interface User {
  status @0 (request :StatusRequest) -> (reply :ControllerStatus);

  submit @1 (request :C.SubmitRequest) -> (reply :SubmitReply);
  # Returns once the jobs are durable. After a disconnect the outcome is unknown: resend the same
  # keys and specs to get the original jobs.

  control @2 (request :C.ControlRequest) -> (reply :ControlReply);
  # For a job's owner and admins. After a disconnect the outcome is unknown: look before resending.

  attach @3 (request :AttachRequest) -> ();
  # Makes this connection that client's. When its last connection closes, its jobs are killed. After
  # a restart of the controller it has 60 s to attach again.

  list @4 (request :ListRequest) -> (reply :ListReply);
  show @5 (request :JobRequest) -> (reply :ShowReply);
  why @6 (request :JobRequest) -> (reply :WhyReply);
  nodes @7 (request :NodesRequest) -> (reply :NodesReply);

  wait @8 (request :WaitRequest) -> (reply :WaitReply);
  # Returns when the job is in that state or has that condition, or has ended.

  watch @9 (request :WatchRequest) -> (reply :WatchReply);
  # A page of events. Call again from the reply's position, on any connection, to miss and repeat
  # nothing.

  output @10 (request :OutputRequest) -> (reply :OutputReply);
  # For a job's owner and admins.

  update @11 (request :C.UpdateRequest) -> (reply :DoneReply);
  queues @12 (request :QueuesRequest) -> (reply :QueuesReply);
  demand @13 (request :DemandRequest) -> (reply :DemandReply);

  insight @14 (request :InsightRequest) -> (reply :InsightReply);
  # For a job's owner and admins, also once it has ended.

  scale @15 (request :C.ScaleRequest) -> (reply :DoneReply);
  addEndpoint @16 (request :C.EndpointRequest) -> (reply :DoneReply);

  access @17 (request :JobRequest) -> (reply :AccessReply);
  # For a job's owner and admins: what opens its endpoints.

  changeSecret @18 (request :C.SecretRequest) -> (reply :DoneReply);

  secrets @19 (request :SecretsRequest) -> (reply :SecretsReply);
  # The names of the caller's, and for an admin of the shared ones. Nothing reads a secret back.

  openSession @20 (request :L.SessionRequest) -> (session :Session, reply :DoneReply);
  # For a job's owner and admins: a command inside a running pod. Dropping it hangs up.

  readJob @21 (request :JobFileRequest) -> (reply :JobFileReply);
  # Turns a job file or a manifest into the spec that `rota submit` would send. Changes nothing.

  browse @22 (request :BrowseRequest) -> (reply :BrowseReply);
  # As `list`, but from the newest job, and with why each is in its state.

  holders @23 (request :HoldersRequest) -> (reply :HoldersReply);
  # The pods that hold a booking, with what they use of it.

  allowed @24 (request :JobRequest) -> (reply :AllowedReply);
  # What the caller may do to the job as it now is.

  login @25 (request :LoginRequest) -> (reply :LoginReply);
  # A link that opens the dashboard once, with the caller's rights.
}

interface Session {
  send @0 (input :L.SessionInput) -> ();
  # Returns once there is room for more. Until then, send only inputs without data.

  receive @1 () -> (output :L.SessionOutput);      # Waits for some. One call at a time.
}

interface Admin {
  shutdown @0 () -> ();                            # Stops the controller and no pod.
  controlNodes @1 (request :C.NodeRequest) -> (reply :DoneReply);

  createCredential @2 (request :CredentialRequest) -> (reply :CredentialReply);
  revokeCredentials @3 (request :C.RevokeRequest) -> (reply :CredentialsReply);
  # Returns those that it revoked. Their connections are closed.

  credentials @4 (request :CredentialsRequest) -> (reply :CredentialsReply);

  backup @5 (request :BackupRequest) -> (files :Backup, reply :BackupReply);
  # A copy of the store, with every secret, as of the call or later. Dropping it frees its room.
}

interface Backup {
  read @0 () -> (piece :BackupPiece);              # Each file's pieces, in order.
}

struct StatusRequest {
  digest @0 :Bool;
}

struct ControllerStatus {
  version @0 :Text;
  pid @1 :UInt32;
  position @2 :UInt64;
  home @3 :Text;                                   # The directory.
  http @4 :Text;                                   # HOST:PORT
  digest @5 :Text;                                 # Of the state at `position`, if asked for.
  user @6 :Text;                                   # The caller.
  admin @7 :Bool;
  listen @8 :Text;                                 # HOST:PORT of mutual TLS.
  kubernetes @9 :Text;                             # "namespace NS at URL", if it has a cluster.
  kubernetesProblem @10 :Text;                     # Why it cannot use that now, or "connecting".
  dashboard @11 :Text;                             # Its URL. Empty if it is off.
}

struct JobFileRequest {
  name @0 :Text;                                   # For messages.
  content @1 :Data;                                # Up to 1 MiB, in any encoding that `rota` reads.
  fields @2 :Text;                                 # A JSON object. It changes the file as flags do.
  onHost @3 :Bool;                                 # Drops the images.
}

struct JobFileReply {
  spec @0 :Spec.JobSpec;
  warnings @1 :List(Text);
  refusal @2 :S.Refusal $R.optional;
}

struct SubmitReply {
  results @0 :List(C.JobResult);                   # In the request's order.
}

struct ControlReply {
  results @0 :List(C.JobResult);
}

struct AttachRequest {
  client @0 :Text;                                 # Chosen by the client; 1 to 64 bytes.
}

struct ListRequest {
  after @0 :UInt64;                                # A job id.
  limit @1 :UInt32 = 1000;                         # At most 1,000.
  all @2 :Bool;                                    # Ended jobs too; an ended `state` implies it.
  owner @3 :Text;                                  # Empty filters match everything.
  queue @4 :Text;
  state @5 :Text;
}

struct ListReply {
  jobs @0 :List(S.JobSummary);                     # By id. A page may be empty and not the last.
  next @1 :UInt64 $R.optional;                     # `after` for the next page.
  refusal @2 :S.Refusal $R.optional;
}

struct BrowseRequest {
  before @0 :UInt64 $R.optional;                   # A job id.
  limit @1 :UInt32 = 50;                           # At most 200.
  all @2 :Bool;                                    # These four as for `list`.
  owner @3 :Text;
  queue @4 :Text;
  state @5 :Text;
  name @6 :Text;                                   # A part of it, in any case.
}

struct JobRow {
  summary @0 :S.JobSummary $R.flatten;
  reason @1 :Text;
  message @2 :Text;
  resources @3 :Spec.Resources;                    # Of all the pods of one gang.
}

struct StateCount {
  state @0 :Text;
  jobs @1 :UInt64;
}

struct BrowseReply {
  jobs @0 :List(JobRow);                           # A page may be short and not the last.
  next @1 :UInt64 $R.optional;                     # `before` for the next page.
  unfinished @2 :List(StateCount);                 # Of all jobs, whatever the filters.
  position @3 :UInt64;                             # Watch from here for what happens next.
  refusal @4 :S.Refusal $R.optional;
}

struct HoldersRequest {
  nodes @0 :List(Text);                            # Empty: all.
  job @1 :UInt64 $R.optional;
  fresh @2 :Bool;                                  # Wait up to 2 s for figures, if there are none.
}

struct Holder {
  key @0 :L.AttemptKey $R.flatten;
  name @1 :Text;                                   # These three are the job's.
  owner @2 :Text;
  queue @3 :Text;
  node @4 :Text;
  asked @5 :Spec.Resources;
  gpus @6 :List(UInt32);
  startedAt @7 :Int64 $R.time $R.optional;
  cpu @8 :Int64 = -1 $R.thousandths $R.optional;   # In use. Each is absent if it is not measured.
  memory @9 :Int64 = -1 $R.optional;
  gpu @10 :Int64 = -1 $R.thousandths $R.optional;  # The sum of how busy its devices are.
  gpuMemory @11 :Int64 = -1 $R.optional;
}

struct HoldersReply {
  holders @0 :List(Holder);                        # By node.
  more @1 :Bool;                                   # It stopped at 5,000: name fewer nodes.
}

struct AllowedReply {
  actions @0 :List(Text);
  # Of: approve, pause, resume, kill, retry, priority, scale, and read for its output and insight.

  highestPriority @1 :UInt32;
  refusal @2 :S.Refusal $R.optional;
}

struct LoginRequest {}

struct LoginReply {
  url @0 :Text;                                    # A secret.
  expiresAt @1 :Int64 $R.time;
  certificate @2 :Text;                            # With TLS: the SHA-256 that a browser shows.
  refusal @3 :S.Refusal $R.optional;
}

struct JobRequest {
  job @0 :UInt64;
  task @1 :UInt32 = 0xffffffff $R.optional;
}

struct ShowReply {
  job @0 :S.JobStatus;
  position @1 :UInt64;                             # Watch from here for what happens next.
  refusal @2 :S.Refusal $R.optional;
}

struct WhyReply {
  explanation @0 :S.Explanation;
  refusal @1 :S.Refusal $R.optional;
}

struct NodesRequest {}

struct NodesReply {
  nodes @0 :List(S.NodeStatus);
}

struct WaitRequest {
  job @0 :UInt64;
  until @1 :Text = "finished";                     # A state, or a condition with its capital.
}

struct WaitReply {
  reached @0 :Bool;                                # False: the job ended otherwise.
  job @1 :S.JobSummary;
  refusal @2 :S.Refusal $R.optional;
}

struct WatchRequest {
  after @0 :UInt64;                                # A log position.
  job @1 :UInt64 $R.optional;
  wait @2 :Bool;                                   # For an event, if there is none yet.
}

struct WatchReply {
  events @0 :List(Events.Event);                   # Empty: there are no more yet.
  position @1 :UInt64;                             # `after` for the next call.
  refusal @2 :S.Refusal $R.optional;
  start @3 :UInt64;                                # The events up to it have been pruned.
}

struct OutputRequest {
  job @0 :UInt64;
  cursors @1 :List(L.OutputCursor);                # Up to 256, all of that job.
  waitAfter @2 :UInt64 $R.optional;
  # A log position. If there is nothing to return, waits for output or for a later event of the job.
}

struct AttemptOutput {
  chunk @0 :L.OutputChunk;
  complete @1 :Bool;                               # The attempt has ended and this is the last of it.
}

struct OutputReply {
  outputs @0 :List(AttemptOutput);                 # One for each cursor.
  jobChanged @1 :Bool;                             # It has events after `waitAfter`.
  refusal @2 :S.Refusal $R.optional;
}

struct DoneReply {
  refusal @0 :S.Refusal $R.optional;
}

struct QueuesRequest {}

struct QueuesReply {
  queues @0 :List(S.QueueStatus);
  usage @1 :List(S.UsageStatus);
}

struct DemandRequest {}

struct DemandReply {
  demand @0 :List(S.Demand);
}

struct InsightRequest {
  job @0 :UInt64;
  document @1 :Text;                               # JSON, up to 256 KiB, to store. Empty: only read.
}

struct InsightReply {
  document @0 :Text;                               # Empty if there is none.
  refusal @1 :S.Refusal $R.optional;
}

struct CredentialRequest {
  role @0 :Records.CredentialRole;
  name @1 :Text;
  lifetime @2 :Int64 = 31536000000000 $R.duration;
}

struct CredentialReply {
  credential @0 :Records.Credential;
  bundle @1 :Text;                                 # PEM: its key and certificate, and the CA's.
  refusal @2 :S.Refusal $R.optional;
}

struct CredentialsRequest {}

struct CredentialsReply {
  credentials @0 :List(Records.Credential);
  refusal @1 :S.Refusal $R.optional;
}

struct AccessReply {
  user @0 :Text;                                   # The account to log in to.
  userKey @1 :Text;                                # Private.
  hostPublicKey @2 :Text;
  token @3 :Text;
  refusal @4 :S.Refusal $R.optional;
}

struct SecretsRequest {}

struct SecretsReply {
  secrets @0 :List(Records.SecretName);
}

struct BackupRequest {}

struct BackupReply {
  position @0 :UInt64;                             # Of its last event.
  bytes @1 :UInt64;
  refusal @2 :S.Refusal $R.optional;
}

struct BackupPiece {
  path @0 :Text;                                   # Within a home. Empty: there is no more.
  bytes @1 :Data;
}
