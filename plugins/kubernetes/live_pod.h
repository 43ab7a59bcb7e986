#pragma once

#include "core/schema/launch.h"

namespace rota::kube {

/// A pod of Rota's whose main container has started.
struct LivePod {
  AttemptKey key;
  std::string name;
  std::string container;
  std::string ip;
};

}  // namespace rota::kube
