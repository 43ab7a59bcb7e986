@0x9df9d710f436b670;
# What the engine and a launcher tell each other. core/launcher.h has the rules.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
using Spec = import "spec.capnp";
using Config = import "config.capnp";
using Storage = import "storage.capnp";
$Cxx.namespace("rota::wire");

struct AttemptKey $R.ordered {
  # Names one run of one pod, for ever, within one home.

  epoch @0 :UInt32;
  job @1 :UInt64;
  task @2 :UInt32;                                 # 0 outside arrays.
  role @3 :Text;                                   # ASCII letters, digits, - and _ only.
  index @4 :UInt32;
  attempt @5 :UInt32;                              # From 1.
}

struct BookedPort {
  name @0 :Text;
  number @1 :UInt16;
  fixed @2 :Bool;                                  # The job chose the number.
  own @3 :Bool;                                    # In the pod's own network, so it holds nothing.
}

struct Booking {
  # What an attempt holds.

  node @0 :Text;                                   # "*" until Kubernetes' scheduler has chosen one.
  boot @1 :Text;                                   # The attempt may start in this boot alone.
  resources @2 :Spec.Resources;
  gpus @3 :List(UInt32);                           # Device numbers. None on Kubernetes.
  ports @4 :List(BookedPort);
}

struct PodFile {
  # Lies in the pod's own folder while it runs, for its owner alone. bin/ there leads its PATH.

  name @0 :Text;                                   # NAME or FOLDER/NAME
  content @1 :Text;
  executable @2 :Bool;
}

enum NodeFact {
  podFolder @0;
  uid @1;                # The owner's.
  gid @2;
}

struct NodeVariable {
  # Its value is something that only the node knows, and then `suffix`.

  name @0 :Text;
  fact @1 :NodeFact;
  suffix @2 :Text;                                 # Such as "/hostfile".
}

struct PodMount {
  # One of `hostPath`, `nfs`, `store`, `podFile` and `claim` is the source.

  path @0 :Text;
  hostPath @1 :Text;
  nfs @2 :Text;
  store @3 :Text;                                  # NAME:BUCKET/PREFIX, of a secret in the Launch.
  podFile @4 :Text;
  subPath @5 :Text;
  readOnly @6 :Bool;
  create @7 :Bool;
  claim @8 :Text;
}

struct JobKeys {
  # Never logged. Private keys are as OpenSSH reads them, public ones "TYPE BASE64".

  userKey @0 :Text;
  userPublicKey @1 :Text;
  hostKey @2 :Text;                                # All pods of the job have the same.
  hostPublicKey @3 :Text;
  token @4 :Text;                                  # For Jupyter and TensorBoard.
}

struct Peer {
  name @0 :Text;                                   # ROLE-INDEX
  host @1 :Text;
  port @2 :UInt16;                                 # Of its ssh endpoint.
}

struct PeerList {
  peers @0 :List(Peer);                            # With the pod itself, once its port is known.
}

struct PodAccess {
  # Every way into one pod that should be open. Holds secrets.

  key @0 :AttemptKey;
  address @1 :Text;                                # The node's, or on Kubernetes the pod's DNS name.
  endpoints @2 :List(Spec.EndpointSpec);           # Where `port` is absent, the node chooses.
  keys @3 :JobKeys;
  sshKeys @4 :List(Text);
  peers @5 :PeerList $R.shared;
}

struct EndpointReport {
  name @0 :Text;
  accepting @1 :Bool;
  port @2 :UInt16;
  problem @3 :Text;                                # Why not, if that is known. Any user can read it.
  host @4 :Text;                                   # Empty: the pod's address.
}

struct PodGroup {
  # What another scheduler is told of a gang.

  size @0 :UInt32;                                 # Its pods that are created at once.
  minMember @1 :UInt32;
  minResources @2 :Spec.Resources;
  late @3 :Bool;                                   # This pod is created once the others take logins.
}

struct ContainerLaunch {
  # The part of a Launch that only Kubernetes needs. core/pod_names.h derives the objects' names.

  home @0 :Text;                                   # The controller's identity.
  spec @1 :Spec.JobSpec $R.shared;                 # As it is logged.
  podTemplate @2 :Text;                            # Of the pod's role. May hold secrets.
  gpuType @3 :Text;                                # The queue's, or else the role's.
  tolerations @4 :List(Spec.Taint);                # All under which its nodes were chosen.
  rules @5 :Config.KubernetesRules;
  config @6 :Config.KubernetesConfig;
  group @7 :PodGroup $R.optional;                  # Absent if Rota has placed the gang.
  gpuProducts @8 :List(Text);                      # With a group: the nodes' GPU names of `gpuType`.
}

struct Launch {
  key @0 :AttemptKey;
  booking @1 :Booking;
  owner @2 :Text;                                  # An account's name.
  command @3 :List(Text);                          # The program is looked up in env's PATH.
  directory @4 :Text;                              # Absolute.
  umask @5 :UInt16;
  env @6 :List(Spec.Variable) $R.object;
  # Names are unique. The launcher adds ROTA_HOSTFILE and ROTA_STOP_FILE, whose paths are its own.

  hostfile @7 :Text $R.shared;                     # The same for all pods of a gang's attempt.
  timeLimit @8 :Int64 $R.duration $R.optional;
  stop @9 :Spec.StopPolicy;
  timeWarning @10 :Spec.TimeWarning $R.optional;   # Sent as the stop signal is, once.
  stallLimit @11 :Int64 $R.duration $R.optional;   # The silence that is to be reported.
  files @12 :List(PodFile);
  nodeEnv @13 :List(NodeVariable);                 # Wins over `env`.
  access @14 :PodAccess $R.optional;
  input @15 :Spec.InputKind;
  mounts @16 :List(PodMount);                      # A folder comes before what lies in it.
  stageIn @17 :List(Storage.Copy);
  stageOut @18 :List(Storage.Copy);
  secrets @19 :List(Storage.StoreSecret) $R.object;  # Those that the mounts and copies name.
  problem @20 :Text;                               # If there is one, the attempt ends as startFailed.
  container @21 :ContainerLaunch $R.shared;
  # With an image. `directory` then does not count, and $(NAME) in `command` is not yet expanded.
  worker @22 :Bool;                                # The launcher adds ROTA_WORKER_CONTROLLER.
}

enum ExitCause $R.capitalized {
  exited @0;         # By itself, with `code`.
  signaled @1;       # By a signal that Rota did not send.
  outOfMemory @2;    # The kernel killed it, or a process that it then failed without.
  timeLimit @3;      # Stopped at its time limit, whatever its code.
  startFailed @4;    # The program never ran, or was stopped while opening it hung; see `message`.
  stopped @5;        # Launcher::stop reached it first, whatever its code.
  lost @6;           # The node's fault: its supervisor was killed or could not do its part.
  unhealthy @7;      # The node's health command failed, before the start or after a failure.
  disrupted @8;      # Kubernetes, or someone through it, deleted, evicted or preempted the pod.
  outraced @9;       # It never ran: another's pod took its node's room first.
}

struct Exit {
  cause @0 :ExitCause;
  code @1 :Int32 = -1 $R.optional;                 # As a shell gives it: 128 + N after signal N.
  signal @2 :Text;                                 # Without SIG.
  message @3 :Text;                                # Never output, nor a variable's value.
  startedAt @4 :Int64 $R.time $R.optional;         # Absent if the program is not known to have run.
  endedAt @5 :Int64 $R.time $R.optional;           # When its first process ended, on the node.
  outputCut @6 :Bool;
  dataLost @7 :Bool;                               # An upload or stageOut failed; see `message`.
}

struct Gpu {
  number @0 :UInt32;                               # As CUDA counts under CUDA_DEVICE_ORDER=PCI_BUS_ID.
  type @1 :Text;                                   # Such as "NVIDIA A100-SXM4-40GB"; may be empty.
}

struct PortRange {
  first @0 :UInt16;
  count @1 :UInt16;
}

struct KubernetesNode {
  heldByOthers @0 :Spec.Resources;                 # Allocatable, but not in `capacity`.
  pods @1 :UInt32;                                 # The most of Rota's, beside those of others.
  taints @2 :List(Spec.Taint);                     # Those that keep pods away.
  cordoned @3 :Bool;
}

struct PodWait {
  # Why an attempt has not started, as Kubernetes tells it. Any user can read it.

  reason @0 :Text;                                 # Such as "ImagePullBackOff".
  message @1 :Text;
}

struct NodeInfo {
  name @0 :Text;
  address @1 :Text;                                # Where other pods reach this node's pods.
  boot @2 :Text;
  capacity @3 :Spec.Resources;                     # `gpu` is 1000 for each of `gpus`.
  gpus @4 :List(Gpu);
  limits @5 :Text;                                 # What enforces limits, such as "cgroup v2".
  limitsProblem @6 :Text;                          # What is not enforced, and why.
  labels @7 :List(Spec.Variable) $R.object;        # Sorted by name.
  onlyFor @8 :Text;                                # Without root: the one owner whose jobs it runs.
  healthProblem @9 :Text;                          # While there is one, nothing is placed there.
  ports @10 :PortRange;                            # For bookings. No other node of its host has them.
  features @11 :List(Text);                        # Sorted. core/needs.h has their names.
  hostPaths @12 :List(Text);                       # Sorted. Those of the last survey that exist.
  kubernetes @13 :KubernetesNode $R.optional;
  # Such a node's GPUs are booked by count. `gpus` has those of others' pods too, for their type.
}

struct FoundAttempt {
  key @0 :AttemptKey;
  startedAt @1 :Int64 $R.time $R.optional;
  exit @2 :Exit $R.optional;                       # Absent while any of its processes may exist.
  silent @3 :Bool;                                 # It has written nothing for its stall limit.
  endpoints @4 :List(EndpointReport);
}

struct NodeReport {
  node @0 :NodeInfo;
  attempts @1 :List(FoundAttempt);
  # All that were started or stopped and not forgotten. Of earlier boots, only those with an exit.
}

struct OutputCursor {
  key @0 :AttemptKey;
  node @1 :Text;
  outOffset @2 :Int64;                             # Negative: that many bytes before the end.
  errOffset @3 :Int64;
}

struct OutputChunk {
  out @0 :Data;
  err @1 :Data;
  outOffset @2 :Int64;                             # Of the byte after `out`.
  errOffset @3 :Int64;
  more @4 :Bool;                                   # The read stopped at its size limit.
  problem @5 :Text;                                # Why the output could not be read.
  absent @6 :Bool;                                 # The node has no trace of the attempt.
}

struct PodSample {
  key @0 :AttemptKey;
  cpuTime @1 :Int64 $R.duration;                   # Of all its processes, since it started.
  memory @2 :Int64;                                # Resident bytes.
}

struct GpuSample {
  number @0 :UInt32;
  busy @1 :UInt32;                                 # Percent of the time.
  memory @2 :Int64;                                # Bytes in use,
  memoryTotal @3 :Int64;                           # and in all.
}

struct NodeSample {
  # What is in use at one moment. It is no event, and leaves out what cannot be measured.

  pods @0 :List(PodSample);
  gpus @1 :List(GpuSample);
}

struct WindowSize {
  rows @0 :UInt16;
  columns @1 :UInt16;
}

struct SessionRequest {
  key @0 :AttemptKey;
  command @1 :List(Text);                          # Empty: the owner's shell.
  attach @2 :Bool;                                 # To the pod's own program, which takes `input`.
  terminal @3 :WindowSize $R.optional;             # Absent: pipes.
  term @4 :Text;                                   # TERM, with a terminal.
  port @5 :UInt16 $R.optional;                     # A TCP connection to it instead. Kubernetes only.
  noInput @6 :Bool;                                # Of `command`'s input, only the end will be sent.
}

struct SessionInput {
  data @0 :Data;
  end @1 :Bool;                                    # Of the input.
  resize @2 :WindowSize $R.optional;
  signal @3 :Text;                                 # Without SIG.
}

struct StreamOffsets {
  input @0 :Int64;                                 # The bytes that the program has been given.
  out @1 :Int64;                                   # And those that it has written.
  err @2 :Int64;
}

struct SessionOutput {
  out @0 :Data;
  err @1 :Data;
  exitCode @2 :Int32 = -1 $R.optional;             # This, or a problem, ends the session.
  problem @3 :Text;
  attachedAt @4 :StreamOffsets $R.optional;        # Comes first. Earlier output is in the pod's log.
}
