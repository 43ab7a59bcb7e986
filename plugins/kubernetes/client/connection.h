#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "plugins/kubernetes/client/api.h"

namespace rota::kube {

/// What a kubeconfig holds itself, or the last content of a file that it names.
struct Material {
  std::string text{};
  std::filesystem::path file{};
};

/// A program that prints credentials.
struct ExecPlugin {
  std::string apiVersion;
  std::vector<std::string> command{};
  std::map<std::string, std::string> env{};
  std::string installHint{};
  bool provideClusterInfo = false;
  std::string clusterConfig{};  // JSON, or empty.
  std::chrono::milliseconds timeout{60'000};
};

struct Connection {
  std::string server;     // As in "https://HOST:PORT/PREFIX", with no slash at the end.
  std::string host;       // An IPv6 address is in brackets.
  std::string port;       // Empty if `server` has none.
  std::string prefix;     // Of every path.
  std::string space;      // The namespace.
  std::string tlsName{};  // What the certificate must name, if not `host`.
  std::string proxy{};
  bool insecure = false;
  Material authority{};  // Empty: the machine's.

  Material certificate{};
  Material key{};
  Material token{};
  std::optional<ExecPlugin> plugin{};
  std::vector<std::string> headers{};  // For a password, and for impersonation.
};

/// Whether it cannot end a header's line.
bool fitsInHeader(std::string_view text);

/// Throws std::runtime_error.
std::string readMaterialFile(const std::filesystem::path& file);

/// Without a byte order mark or white space around it. Throws std::runtime_error.
std::string tokenIn(std::string_view text);

std::string inBase64(std::string_view bytes);

}  // namespace rota::kube
