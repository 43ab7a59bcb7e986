#include "plugins/frameworks/frameworks.h"

namespace rota {

const Frameworks& allFrameworks() {
  using namespace frameworks;
  static const Frameworks kAll{deepspeed(), dlts(),    indexed(), intelMpi(),  jax(),
                               mpich(),     openMpi(), pytorch(), tensorflow()};
  return kAll;
}

}  // namespace rota
