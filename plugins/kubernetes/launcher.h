#pragma once

#include <filesystem>

#include "core/engine.h"
#include "plugins/kubernetes/client/api.h"

namespace rota::kube {

/// The launcher of every Kubernetes node. It makes no request before its first recover(), and keeps
/// its files in `folder`. It observes `engine`, which must take no command once it is destroyed.
std::unique_ptr<Launcher> makeLauncher(EventLoop& loop, Engine& engine, Api& api,
                                       const std::filesystem::path& folder,
                                       std::int64_t outputLimit);

}  // namespace rota::kube
