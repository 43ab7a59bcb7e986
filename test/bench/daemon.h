#pragma once

#include <sys/types.h>

#include "rpc/client.h"

namespace rota::bench {

/// A rotad with two CPUs and no GPU, in a new home under `parent` that goes with this object.
class Daemon {
 public:
  explicit Daemon(const std::filesystem::path& parent);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  Client connect() const { return Client({.home = home_}); }

  /// Returns once it has answered a call.
  void start();
  void kill();

  /// A field of /proc/PID/status, such as VmRSS, summed over rotad and its children.
  double mebibytes(const std::string& field) const;

 private:
  std::filesystem::path home_;
  pid_t pid_ = 0;
};

}  // namespace rota::bench
