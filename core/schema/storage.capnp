@0xa4c2f1e87b3d9056;
# Where a job's data lies, and how it reaches a pod.

using Cxx = import "/capnp/c++.capnp";
using R = import "annotations.capnp";
$Cxx.namespace("rota::wire");

struct Mount {
  # One of `hostPath`, `nfs`, `store`, `volume` and `claim` is the source.

  path @0 :Text;                                   # In the pod; absolute.
  hostPath @1 :Text;
  nfs @2 :Text;                                    # SERVER:/EXPORT
  store @3 :Text;                                  # SECRET:BUCKET/PREFIX
  volume @4 :Text;                                 # The name of a Volume.
  subPath @5 :Text;                                # Below the source. May hold {user} and {job}.
  readOnly @6 :Bool;
  create @7 :Bool;                                 # `subPath`, as the owner, if it is missing.
  multiPod @8 :Bool;                               # Only for gangs of several pods.
  optional @9 :Bool;                               # Left out if the queue has no such volume.
  roles @10 :List(Text);                           # Empty: all.
  claim @11 :Text;                                 # The Volume of that name, or else Kubernetes' claim.
}

struct Volume {
  # A source that an admin has named, and that any job may mount.

  name @0 :Text;
  hostPath @1 :Text;
  nfs @2 :Text;
  store @3 :Text;
  readOnly @4 :Bool;
  claim @5 :Text;                                  # A PersistentVolumeClaim.
}

struct AllowedMounts {
  # What a job may name besides volumes. A path allows all below it.

  hostPaths @0 :List(Text);
  nfs @1 :List(Text);                              # SERVER:/EXPORT
  stores @2 :Bool;                                 # With the job's or its owner's secrets.
}

struct Storage {
  # An admin's. Its stores name shared secrets.

  mounts @0 :List(Mount);                          # Given to every job.
  volumes @1 :List(Volume) $R.object;
  allowMounts @2 :AllowedMounts;
}

struct Copy {
  # Each end is SECRET:BUCKET/PREFIX, or a path in the pod.

  from @0 :Text;
  to @1 :Text;
}

struct Setting $R.ordered {
  name @0 :Text;
  value @1 :Text;
}

struct StoreSecret {
  # The settings of an rclone remote, `type` among them. Never logged.

  name @0 :Text;
  settings @1 :List(Setting) $R.object;
}
