@0xc7e4b1a95d20f683;
# What an admin decides, as rotad's config file gives it.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
using Spec = import "spec.capnp";
using Storage = import "storage.capnp";
$Cxx.namespace("rota::wire");

struct Quota {
  # The most that a queue's jobs hold at once. What is not named has no limit.

  cpu @0 :Int64 = -1 $R.thousandths $R.optional;
  memory @1 :Int64 = -1 $R.optional;
  gpu @2 :Int64 = -1 $R.thousandths $R.optional;
  custom @3 :List(Spec.Amount) $R.object $R.flatten;
}

struct KubernetesRules {
  # For a queue's jobs that have an image.

  placement @0 :Text = "rota";                     # Or kube-scheduler, volcano, scheduler-plugins, kueue.
  schedulerName @1 :Text;                          # Empty: the usual one for that placement.
  schedulerQueue @2 :Text;                         # Volcano's queue, or Kueue's LocalQueue.
  priorityClass @3 :Text;                          # Unless the job names one.
  allow @4 :List(Text);                            # core/leave.h has the words.
  pullSecrets @5 :List(Text);
  tolerations @6 :List(Spec.Taint);
  maxPending @7 :UInt32 = 1000;                    # A user's pods that wait for another scheduler.
}

struct PodAccount {
  name @0 :Text;
  uid @1 :UInt32 = 0xffffffff $R.optional;
  gid @2 :UInt32 = 0xffffffff $R.optional;         # Absent: the uid.
}

struct KubernetesConfig {
  toolsImage @0 :Text;                             # Brings what a job's image may lack, such as sshd.
  accounts @1 :List(PodAccount) $R.object;         # Come before the controller's machine's.
  defaultUid @2 :UInt32 = 0xffffffff $R.optional;  # For an owner who has neither.
  nodeSelector @3 :List(Spec.Variable) $R.object;  # Other nodes get no pods.
  gpuResource @4 :Text = "nvidia.com/gpu";
  gpuTypeLabel @5 :Text = "nvidia.com/gpu.product";
  clusterDomain @6 :Text = "cluster.local";
  storeDriver @7 :Text;                            # The CSI driver that mounts rclone remotes.
}

struct QueueRules {
  members @0 :List(Text);                          # Empty: everyone.
  admins @1 :List(Text);
  quota @2 :Quota;
  gpusPerUser @3 :Int64 = -1 $R.thousandths $R.optional;  # Past it, a job needs approval.
  gpuType @4 :Text;                                # In place of any that a job names.
  onEnd @5 :List(Text);                            # As in a JobSpec, and besides the job's own.
  storage @6 :Storage.Storage;                     # Once resolved, with the cluster's.
  kubernetes @7 :KubernetesRules;
}

struct QueueEnvironment {
  # Never logged.

  env @0 :List(Spec.Variable) $R.object;
  multiPodEnv @1 :List(Spec.Variable) $R.object;   # For jobs whose gangs have several pods.
}

struct QueueConfig {
  name @0 :Text;
  rules @1 :QueueRules;
  environment @2 :QueueEnvironment;
}

struct SchedulerConfig {
  policies @0 :List(Text);                         # Empty: the default ones.
  fairShareHalfLife @1 :Int64 = 86400000000 $R.duration;
  maxOvertakes @2 :UInt32 = 100;                   # Placements until a waiting job is overdue.
}

struct QuarantineConfig {
  after @0 :UInt32 = 3;                            # Jobs that failed there alone. 0: never.
  most @1 :UInt32 = 0xffffffff $R.optional;        # Nodes at once. Absent: a tenth, and at least one.
}

struct KeepLimit {
  # What is not given has no limit.

  age @0 :Int64 = -1 $R.duration $R.optional;
  size @1 :Int64 = -1 $R.optional;                 # Bytes.
}

struct Retention {
  events @0 :KeepLimit;                            # With their snapshots.
  archive @1 :KeepLimit;
  output @2 :KeepLimit;                            # On each node.
}

struct Config {
  scheduler @0 :SchedulerConfig;
  quarantine @1 :QuarantineConfig;
  queues @2 :List(QueueConfig);                    # Empty: one called "default", without rules.
  storage @3 :Storage.Storage;                     # For every queue.
  kubernetes @4 :KubernetesConfig;
  retention @5 :Retention;
}
