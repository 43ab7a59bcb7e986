@0x8010b052f4fe6118;
# What `rota doctor` prints.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rota::wire");

enum Severity {
  ok @0;
  warning @1;                                      # Rota works, but less well or not in full.
  problem @2;
}

struct Finding {
  check @0 :Text;                                  # Such as "disk". It may have several findings.
  status @1 :Severity;
  message @2 :Text;
  remedy @3 :Text;                                 # Empty if it is ok.
}
