#pragma once

#include <csignal>
#include <map>

#include "plugins/local/endpoints/opening.h"

namespace rota::local {

/// A pod's endpoints, each through all its failures. The process must keep SIGCHLD blocked.
class KeptEndpoints {
 public:
  explicit KeptEndpoints(Surroundings surroundings);
  ~KeptEndpoints();

  /// Those that it lacks are closed.
  void serve(PodAccess access);

  /// Does what there is to do, and reports on all.
  std::vector<EndpointReport> advance();

  /// Waits until there is something to do, or for one of `sources`, to which it appends its own.
  void await(std::vector<pollfd>& sources) const;

 private:
  class One;

  Surroundings surroundings_;
  Fd children_ = watchSignals({SIGCHLD});
  PodAccess access_;
  std::map<std::string, std::unique_ptr<One>> endpoints_;
};

}  // namespace rota::local
