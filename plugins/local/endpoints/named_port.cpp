#include "plugins/local/endpoints/opening.h"
#include "plugins/local/endpoints/probe.h"

namespace rota::local {
namespace {

class NamedPort final : public Opening {
 public:
  NamedPort(const std::string& host, std::uint16_t port)
      : probe_(addressesOf(host), port),
        silence_("nothing listens on " + hostAndPort(host, port)) {}

  EndpointReport advance() override {
    const bool listens = probe_.listens();
    return {.accepting = listens, .port = probe_.port(), .problem = listens ? "" : silence_};
  }

  Instant due() const override { return probe_.due(); }

 private:
  Probe probe_;
  std::string silence_;
};

}  // namespace

std::unique_ptr<Opening> openNamedPort(const OpeningRequest& request) {
  if (!request.spec.port) {
    throw std::runtime_error("it was added after the pod started, so it needs a port's number");
  }
  return std::make_unique<NamedPort>(request.access.address, *request.spec.port);
}

}  // namespace rota::local
