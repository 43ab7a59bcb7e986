@0xd83b6e0a51c7f249;
# The settings of each framework. plugins/frameworks gives them their meaning.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
$Cxx.namespace("rota::wire");

struct MpiOptions {
  # Also for DeepSpeed.

  slots @0 :UInt32 $R.optional;                    # Of each worker. Absent: its GPUs, or else 1.
  launcherAsWorker @1 :Bool;                       # The launcher leads the hostfile.
}

struct ElasticOptions {
  minReplicas @0 :UInt32 $R.optional;              # Each absent: the other, or else the pods.
  maxReplicas @1 :UInt32 $R.optional;
  maxRestarts @2 :UInt32 = 0xffffffff $R.optional;
  backend @3 :Text = "c10d";
  host @4 :Text;                                   # Empty: the first pod's.
  port @5 :UInt16 $R.optional;                     # Absent: one that Rota books.
  id @6 :Text;
  conf @7 :Text;                                   # KEY=VALUE,KEY=VALUE
  standalone @8 :Bool;
}

struct PytorchOptions {
  procsPerNode @0 :Text = "auto";                  # A number, cpu, gpu or auto.
  elastic @1 :ElasticOptions $R.optional;
}

struct TensorflowOptions {
  dynamicWorkers @0 :Bool;
  allWorkers @1 :Bool;                             # Without a chief: all must finish, not worker 0.
}

struct DltsOptions {
  # The roles give the type: master; ps and worker; or, in a service, master and worker.

  email @0 :Text;                                  # Empty: the owner's name.
  jobPath @1 :Text;                                # These three are relative, and may be empty.
  workPath @2 :Text;
  dataPath @3 :Text;
  hostNetwork @4 :Bool;
}
