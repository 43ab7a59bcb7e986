// TensorBoard has no login, and cannot listen on a Unix socket. So it listens on loopback, and
// answers only below a secret path, which the gate alone knows.

#include "core/wording.h"
#include "plugins/local/endpoints/token_gate.h"
#include "plugins/local/endpoints/web_program.h"

namespace rota::local {
namespace {

class TensorBoard final : public Opening {
 public:
  explicit TensorBoard(const OpeningRequest& request)
      : program_(request, TokenGate::kBackendAddress, 0),
        gate_(listenAt(listeningAddress(request.host()), request.spec.port.value_or(0)),
              request.access.keys.token, program_.port()) {
    const Path flags = program_.write("flags", concat("--path_prefix=", gate_.backendPath(), "\n"));
    const std::string& logs = request.spec.directory;
    // The fast loader is a second server, open to every account. In TMPDIR it leaves its path.
    program_.start(
        {"tensorboard", "--flagfile=" + flags.string(), "--logdir=" + (logs.empty() ? "." : logs),
         "--load_fast=false", concat("--host=", TokenGate::kBackendAddress),
         concat("--port=", program_.port())},
        {{"TMPDIR", program_.folder()}});
  }

  EndpointReport advance() override {
    gate_.acceptAll();
    return {.accepting = program_.listens(), .port = portOf(gate_.listener())};
  }

  int source() const override { return gate_.listener().get(); }
  Instant due() const override { return program_.due(); }

 private:
  WebProgram program_;
  TokenGate gate_;
};

}  // namespace

std::unique_ptr<Opening> openTensorBoard(const OpeningRequest& request) {
  return std::make_unique<TensorBoard>(request);
}

}  // namespace rota::local
