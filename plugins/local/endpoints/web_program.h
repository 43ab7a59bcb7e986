#pragma once

#include "plugins/local/endpoints/child.h"
#include "plugins/local/endpoints/opening.h"
#include "plugins/local/endpoints/probe.h"

namespace rota::local {

/// A server that Rota starts in a pod, with a folder for its settings and its output.
class WebProgram {
 public:
  /// Chooses the port, unless `port` is one. Throws if the job has no token.
  WebProgram(const OpeningRequest& request, const std::string& address, std::uint16_t port);

  /// For the owner alone.
  const Path& folder() const { return folder_; }
  Path write(const std::string& name, std::string_view content) const;

  std::uint16_t port() const { return probe_.port(); }

  /// It gets the pod's environment, with `env` on top.
  void start(std::vector<std::string> command, Environment env);

  /// Another account's listener on its port does not count. Throws once it has ended.
  bool listens();
  Instant due() const { return probe_.due(); }

 private:
  Path folder_;
  std::string address_;
  Probe probe_;
  std::string name_;
  std::optional<Child> child_;
};

}  // namespace rota::local
