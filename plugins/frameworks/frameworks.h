#pragma once

#include "core/framework.h"

namespace rota {

/// docs/frameworks.md says what each hands a pod.
const Frameworks& allFrameworks();

namespace frameworks {

Framework deepspeed();
Framework dlts();
Framework indexed();
Framework intelMpi();
Framework jax();
Framework mpich();
Framework openMpi();
Framework pytorch();
Framework tensorflow();

}  // namespace frameworks
}  // namespace rota
