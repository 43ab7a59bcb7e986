#pragma once

#include <kj/async.h>

#include "core/engine.h"

namespace rota::calls {

/// `message`, and below it the end of the pod's output.
kj::Promise<std::string> withLastWords(const Engine& engine, std::string message,
                                       const PodStatus& pod);

}  // namespace rota::calls
