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
  gpu @2 :Int64 $R.thousandths;
  custom @3 :List(Amount) $R.object $R.flatten;    # Sorted by name.
}

struct Variable {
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
