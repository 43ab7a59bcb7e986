#pragma once

#include "plugins/kubernetes/client/connection.h"

namespace rota::kube {

struct PluginAnswer {
  std::string token{};
  std::string certificate{};
  std::string key{};
  std::optional<std::chrono::system_clock::time_point> expiry{};
  std::string problem{};  // Then the rest is empty. It holds nothing that the plugin printed.
};

/// Runs the connection's plugin without forking this process, whose standard error it shares.
/// Destroying the result kills it.
[[nodiscard]] Subscription runExecPlugin(EventLoop& loop, const Connection& connection,
                                         std::function<void(PluginAnswer)> done);

}  // namespace rota::kube
