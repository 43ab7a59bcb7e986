@0xb65ed32db0fb8d9d;
# What commands print that is not a controller's reply as it is.

using Cxx = import "/capnp/c++.capnp";
using R = import "/core/schema/annotations.capnp";
using S = import "/core/schema/status.capnp";
$Cxx.namespace("rota::wire");

struct EndpointListing {
  status @0 :S.EndpointStatus $R.flatten;
  url @1 :Text;                                    # While it runs. With the token, if there is one.
  token @2 :Text;                                  # For the job's owner and admins.
}
