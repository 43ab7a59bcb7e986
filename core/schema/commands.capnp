@0xe49457bb2858b65e;
# What users ask the engine to change.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
using Spec = import "spec.capnp";
using S = import "status.capnp";
using Storage = import "storage.capnp";
$Cxx.namespace("rota::wire");

struct JobToSubmit {
  spec @0 :Spec.JobSpec;
  requestKey @1 :Text;                             # The caller's own; may be empty.
}

struct SubmitRequest {
  jobs @0 :List(JobToSubmit);                      # Up to 10,000, each accepted or refused alone.
  directory @1 :Text;                              # The submitter's; absolute.
  inherited @2 :Spec.Inherited;
  attached @3 :Bool;                               # To the client named by `attach`.
}

enum JobAction {
  kill @0;
  pause @1;
  resume @2;
  retry @3;
  setPriority @4;
  approve @5;
}

struct ControlRequest {
  action @0 :JobAction;
  jobs @1 :List(UInt64);                           # Up to 10,000, each accepted or refused alone.
  priority @2 :UInt32;
}

struct JobResult {
  id @0 :UInt64;
  refusal @1 :S.Refusal $R.optional;
}

struct UpdateRequest {
  # For a job that holds no node. Its group can also change while Kubernetes has yet to start it.

  job @0 :UInt64;
  queue @1 :Text;                                  # Empty: as it is.
  timeLimit @2 :Int64 = -1 $R.duration $R.optional;  # Absent: as it is. 0: none.
  minMember @3 :UInt32 = 0xffffffff $R.optional;   # Absent: as it is. 0: the default.
  minResources @4 :Spec.Resources $R.optional;     # Absent: as they are.
  removeMinResources @5 :Bool;
}

enum NodeAction {
  drain @0;
  disable @1;
  enable @2;
}

struct NodeRequest {
  action @0 :NodeAction;
  nodes @1 :List(Text);                            # All of them, or after a refusal none.
  note @2 :Text;                                   # Why, for `rota nodes`. Up to 256 bytes.
}

struct RevokeRequest {
  # One credential by its serial, or all of a user's or a node's. Set one field.

  serial @0 :Text;
  user @1 :Text;
  node @2 :Text;
}

struct ScaleRequest {
  job @0 :UInt64;
  roles @1 :List(Spec.Amount) $R.object;           # Each one's replicas; all, or after a refusal none.
}

struct EndpointRequest {
  # Safe to repeat.

  job @0 :UInt64;
  endpoint @1 :Spec.EndpointSpec;
}

struct SecretRequest {
  secret @0 :Storage.StoreSecret;                  # Replaces one of that name.
  remove @1 :Bool;                                 # By its name.
  shared @2 :Bool;                                 # For admins: one that the config file can name.
}

struct PoolRequest {
  # Equal ones of one user in one queue share their workers.

  command @0 :List(Text);
  directory @1 :Text;
  inherited @2 :Spec.Inherited;
  setup @3 :Data;                                  # For each worker. Never opened, nor logged.
  setupTimeout @4 :Int64 $R.duration;
}

struct CallsRequest {
  # For a job that books workers.

  requestKey @0 :Text;
  pool @1 :PoolRequest;
  actor @2 :Data;                                  # If not empty, what makes the object. As `setup`.
  name @3 :Text;                                   # Of the actor.
  detached @4 :Bool;
  keepIdle @5 :Int64 $R.duration;
}
