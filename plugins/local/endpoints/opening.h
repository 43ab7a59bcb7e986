#pragma once

#include <memory>

#include "core/schema/launch.h"
#include "plugins/local/common/access_files.h"
#include "plugins/local/shim/waiting.h"

namespace rota::local {

/// What keeps one endpoint open. To fail, it throws the problem, and is then made anew. Any user
/// can read a problem.
class Opening {
 public:
  virtual ~Opening() = default;

  /// Does what there is to do, at any time. Called once source() is readable, due() has come or a
  /// child has ended. The report needs no name.
  virtual EndpointReport advance() = 0;

  virtual int source() const { return -1; }
  virtual Instant due() const = 0;
};

struct Surroundings {
  Path folder;  // The pod's.
  std::string sshServer = kSshServer;
  std::string host{};  // Where Rota's own servers listen. Empty: at the access's address.
};

struct OpeningRequest {
  const std::string& host() const { return pod.host.empty() ? access.address : pod.host; }

  const Surroundings& pod;
  const PodAccess& access;
  const EndpointSpec& spec;
};

std::unique_ptr<Opening> openSsh(const OpeningRequest& request);
std::unique_ptr<Opening> openJupyter(const OpeningRequest& request);
std::unique_ptr<Opening> openTensorBoard(const OpeningRequest& request);
std::unique_ptr<Opening> openNamedPort(const OpeningRequest& request);

}  // namespace rota::local
