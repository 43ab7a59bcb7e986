#pragma once

#include <sys/types.h>

#include "rpc/client.h"

namespace rota::bench {

/// A rotad with two CPUs and no GPU, in a new home under `parent` that goes with this object.
class Daemon {
 public:
  explicit Daemon(const std::filesystem::path& parent, std::vector<std::string> flags = {});
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  Client connect() const { return Client({.home = home_}); }
  const std::filesystem::path& home() const { return home_; }

  /// Joins a rota-agent with one GPU, which goes with this object. Returns once its node is ready.
  void addAgent(const std::string& name);

  /// Returns once it has answered a call.
  void start();
  void kill();

  /// A field of /proc/PID/status, such as VmRSS, summed over rotad and its children.
  double mebibytes(const std::string& field) const;

 private:
  std::filesystem::path home_;
  std::vector<std::string> flags_;
  pid_t pid_ = 0;
  std::vector<pid_t> agents_;
};

/// Of the reply's one job. Throws if it was refused.
JobId idOf(const SubmitReply& reply);

}  // namespace rota::bench
