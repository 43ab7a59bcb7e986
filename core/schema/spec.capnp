@0xe98bdf2b4921226b;
# What a user asks for.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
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
}

struct TaskRange {
  first @0 :UInt32;
  last @1 :UInt32;                                 # Inclusive.
}

struct ArraySpec {
  tasks @0 :List(TaskRange);                       # Ascending, without overlap.
  parallel @1 :UInt32 $R.optional;                 # Most tasks that are placed at once.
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
}

struct RetryRule {
  # Matches the pod that failed first, by either list.

  exitCodes @0 :List(UInt32);
  reasons @1 :List(Text);                          # Such as "TimeLimit".
  action @2 :RetryAction;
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
}

struct Inherited {
  # What a job takes over from the process that submits it. Never logged.

  env @0 :List(Variable) $R.object;
  umask @1 :UInt16 = 18;                           # 022
}

struct RoleEnvironment {
  role @0 :Text;
  env @1 :List(Variable) $R.object;
}

struct GivenEnvironment {
  # The variables of a spec, as they are kept apart from the log.

  env @0 :List(Variable) $R.object;
  roles @1 :List(RoleEnvironment) $R.object;
}
