#pragma once

#include "plugins/local/local_launcher.h"
#include "tools/rotad/web.h"

namespace rota {

struct ControllerOptions {
  std::filesystem::path home;
  std::filesystem::path config;  // May be empty.
  WebOptions web;
  std::string listen = "127.0.0.1:0";
  Micros nodeTimeout = 60 * kSecond;
  bool noLocalNode = false;

  // With neither of the first two, no cluster is used.
  std::string kubeconfig;
  bool inCluster = false;
  std::string space;
  std::string lease;  // May be empty.
  Micros leaseDuration = 15 * kSecond;

  /// Without its paths.
  LocalLauncher::Options node;
};

/// Serves until it is told to stop, and then ends the process. Throws if it cannot start.
[[noreturn]] void runController(ControllerOptions options);

}  // namespace rota
