@0xe98bdf2b4921226b;
# What a user asks for.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
using F = import "frameworks.capnp";
using Storage = import "storage.capnp";
$Cxx.namespace("rota::wire");

struct Amount $R.ordered {
  name @0 :Text;
  count @1 :Int64;
}

struct Resources $R.ordered {
  cpu @0 :Int64 $R.thousandths;
  memory @1 :Int64;                                # Bytes. In a request, 0 books and limits nothing.
  gpu @2 :Int64 $R.thousandths;                    # In a request: whole GPUs, or a part of one.
  custom @3 :List(Amount) $R.object $R.flatten;    # Sorted by name.
}

struct Variable $R.ordered {
  name @0 :Text;
  value @1 :Text;
}

struct Role {
  name @0 :Text = "worker";
  replicas @1 :UInt32 = 1;
  command @2 :List(Text);                          # argv. A job file's string is /bin/sh -c STRING.
  resources @3 :Resources $R.optional;             # Of each pod. Absent: one CPU.
  gpuType @4 :Text;                                # Whole words of the GPU's name, such as "A100".
  daemon @5 :Bool;                                 # Decides nothing; stopped when the others end.
  env @6 :List(Variable) $R.object;                # Wins over the job's. Never logged.
  image @7 :Text;
  vital @8 :Bool;                                  # A daemon whose failure fails its gang.
  waitForSsh @9 :Bool;                             # Starts once the other roles' pods take logins.
  ports @10 :List(Text);                           # Booked for each pod, as ROTA_PORT_NAME.
  expand @11 :Bool;                                # $(NAME) in the command, as Kubernetes does.
  podTemplate @12 :Text;                           # A manifest's, as JSON. Never logged.
  entrypoint @13 :Bool;                            # In an image, `command` is its entrypoint's arguments.
  ownSshd @14 :Bool;                               # In an image, its template starts an sshd itself.
}

struct TaskRange {
  first @0 :UInt32;
  last @1 :UInt32;                                 # Inclusive.
}

struct ArraySpec {
  tasks @0 :List(TaskRange);                       # Ascending, without overlap.
  parallel @1 :UInt32 $R.optional;                 # Most tasks that are placed at once.
  maxFailed @2 :UInt32 = 0xffffffff $R.optional;   # One more failed task stops the others.
  sharedRetries @3 :Bool;                          # `retries` counts for all tasks together.
}

struct StopPolicy {
  signal @0 :Text = "TERM";                        # A name without SIG; numbers differ by machine.
  grace @1 :Int64 = 30000000 $R.duration;          # From the signal to SIGKILL.
}

struct TimeWarning {
  signal @0 :Text = "USR1";                        # As in StopPolicy.
  before @1 :Int64 $R.duration;                    # The time limit.
}

enum StallAction {
  fail @0;
  warn @1;
}

enum RetryAction {
  retry @0;              # Spends a retry.
  free @1;
  fail @2;               # At once, whatever retries are left.
  failJob @3;            # The same, and an array's other tasks are stopped.
}

struct RetryRule {
  # Matches the pod that failed first, by either list.

  exitCodes @0 :List(UInt32);
  reasons @1 :List(Text);                          # Such as "TimeLimit".
  action @2 :RetryAction;
}

enum JobKind {
  batch @0;
  service @1;            # Each pod is a gang, and starts again whenever it ends.
}

enum SuccessRule {
  # Which pods, other than daemons, must finish for their gang to. Any one's failure fails it.

  all @0;
  lead @1;               # The first pod of the first role.
  any @2;
}

enum InputKind {
  # Of the lead pod, which an attached session then feeds.

  none @0;
  pipe @1;
  terminal @2;
}

enum EndpointKind {
  port @0;               # The job's own program listens.
  ssh @1;
  jupyter @2;
  tensorboard @3;
}

struct EndpointSpec {
  # ssh is on every pod. Any other is on the first pod of its role in each gang.

  kind @0 :EndpointKind;
  name @1 :Text;                                   # Of a port. Any other has its kind's.
  port @2 :UInt16 $R.optional;                     # Absent: Rota chooses.
  role @3 :Text;                                   # Empty: the lead role.
  directory @4 :Text;                              # The notebooks or logs. Empty: the job's.
}

struct Taint $R.ordered {
  # As a toleration, it matches any key, value or effect where its own is empty.

  key @0 :Text;
  value @1 :Text;
  effect @2 :Text;
}

struct KubernetesOptions {
  # They have no effect on a job without an image.

  hostNetwork @0 :Bool;
  account @1 :Bool;                                # Gives the image an account of the owner's name.
  sudo @2 :Bool;
  runAsUser @3 :UInt32 = 0xffffffff $R.optional;   # Absent: the template's, or else the owner's.
  pullSecrets @4 :List(Text);
  tolerations @5 :List(Taint);
  sshAuthMountPath @6 :Text;                       # Where a manifest's own ssh finds the job's keys.
  minMember @7 :UInt32 $R.optional;                # Absent: the pods that are created at once.
  minResources @8 :Resources $R.optional;          # Absent: what those pods ask for.
  schedulerQueue @9 :Text;                         # Volcano's or Kueue's, unless the queue names one.
  priorityClass @10 :Text;
  scheduleTimeout @11 :Int64 = -1 $R.duration $R.optional;  # For scheduler-plugins.
  leave @12 :List(Text);                           # What its pod templates need leave for. Set by rotad.
}

struct JobSpec {
  name @0 :Text;                                   # Empty: the name of the first role's program.
  queue @1 :Text = "default";
  priority @2 :UInt32 = 100;
  suspend @3 :Bool;
  after @4 :List(UInt64);                          # Jobs that must finish first.
  array @5 :ArraySpec $R.optional;
  retries @6 :UInt32;                              # For each gang's own failures.
  backoff @7 :Int64 = 1000000 $R.duration;         # Before the first retry; doubles with each.
  retryLost @8 :Bool = true;
  timeLimit @9 :Int64 $R.duration $R.optional;     # For each attempt.
  stop @10 :StopPolicy;
  directory @11 :Text;                             # Relative to the submitter's; empty is theirs.
  env @12 :List(Variable) $R.object;               # Never logged.
  roles @13 :List(Role) $R.object;                 # Ranks follow this order.
  preemptible @14 :Bool;                           # Outside every quota; gives way to other jobs.
  nodeSelector @15 :List(Variable) $R.object;      # Labels that each of its nodes must have.
  excludeNodes @16 :List(Text);
  within @17 :Text;                                # A label: a gang's nodes all have one value of it.
  startDeadline @18 :Int64 = 300000000 $R.duration;  # From a gang's placement until all pods run.
  stallLimit @19 :Int64 $R.duration $R.optional;   # Without output from any pod of a gang.
  onStall @20 :StallAction;
  timeWarning @21 :TimeWarning $R.optional;
  retryRules @22 :List(RetryRule);                 # The first that matches counts.
  onEnd @23 :List(Text);                           # argv. Runs as a job of its own when this ends.
  kind @24 :JobKind;
  framework @25 :Text;
  mpi @26 :F.MpiOptions $R.shared;
  pytorch @27 :F.PytorchOptions $R.shared;
  tensorflow @28 :F.TensorflowOptions $R.shared;
  dlts @29 :F.DltsOptions $R.shared;
  success @30 :SuccessRule;
  deadline @31 :Int64 $R.duration $R.optional;     # For the job, from its first placement or resumption.
  managedBy @32 :Text;                             # Another controller's name: Rota only keeps the job.
  input @33 :InputKind;
  endpoints @34 :List(EndpointSpec);
  sshKeys @35 :List(Text);                         # Public, each as in an id_*.pub file.
  mounts @36 :List(Storage.Mount);
  stageIn @37 :List(Storage.Copy);                 # In each pod, before its command.
  stageOut @38 :List(Storage.Copy);                # After it.
  secrets @39 :List(Storage.StoreSecret) $R.object;  # Come before the owner's. Never logged.
  kubernetes @40 :KubernetesOptions $R.shared;
}

struct Inherited {
  # What a job takes over from the process that submits it. Never logged.

  env @0 :List(Variable) $R.object;
  umask @1 :UInt16 = 18;                           # 022
}

struct RoleEnvironment {
  role @0 :Text;
  env @1 :List(Variable) $R.object;
  podTemplate @2 :Text;
}

struct GivenEnvironment {
  # What is kept of a spec apart from the log.

  env @0 :List(Variable) $R.object;
  roles @1 :List(RoleEnvironment) $R.object;
  secrets @2 :List(Storage.StoreSecret) $R.object;
}
