#include "plugins/remote/remote_session.h"

#include <kj/debug.h>

#include "core/schema/launch.codec.h"
#include "core/wording.h"

namespace rota::remote {
namespace {

constexpr std::size_t kLongestProblem = 2048;

class RemoteSession final : public PodSession {
 public:
  RemoteSession(wire::Session::Client session, std::string node, kj::TaskSet& calls)
      : session_(std::move(session)), node_(std::move(node)), calls_(calls) {}
  ~RemoteSession() noexcept override {}  // NOLINT(modernize-use-equals-default): KJ's may throw.

  void send(const SessionInput& input, std::function<void()> taken) override {
    auto call = session_.sendRequest();
    encode(input, call.initInput());
    // receive() meets the same failure, and reports it.
    calls_.add(canceler_.wrap(call.send().ignoreResult())
                   .catch_([](kj::Exception&& /*error*/) {})
                   .then([alive = std::weak_ptr(alive_), taken = std::move(taken)] {
                     if (!alive.expired()) {
                       taken();
                     }
                   }));
  }

  void receive(std::function<void(SessionOutput)> done) override {
    auto received = session_.receiveRequest().send().then([](auto&& reply) {
      SessionOutput output = decode(reply.getOutput());
      KJ_REQUIRE(output.exitCode.value_or(0) >= 0 && output.exitCode.value_or(0) <= UINT8_MAX);
      output.problem.resize(std::min(output.problem.size(), kLongestProblem));
      return output;
    });
    calls_.add(
        canceler_.wrap(std::move(received))
            .catch_([node = node_](kj::Exception&& error) {
              return SessionOutput{.problem = explain(node, error)};
            })
            .then([alive = std::weak_ptr(alive_), done = std::move(done)](SessionOutput got) {
              if (!alive.expired()) {
                done(std::move(got));
              }
            }));
  }

 private:
  static std::string explain(const std::string& node, const kj::Exception& error) {
    if (error.getType() == kj::Exception::Type::UNIMPLEMENTED) {
      return concat("the agent of node ", node, " is too old for sessions");
    }
    return concat("the connection to node ", node, " has ended");
  }

  wire::Session::Client session_;
  std::string node_;

  // The calls are not this object's, so that a callback may destroy it.
  kj::TaskSet& calls_;
  kj::Canceler canceler_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

std::unique_ptr<PodSession> makeRemoteSession(wire::Session::Client session, std::string node,
                                              kj::TaskSet& calls) {
  return std::make_unique<RemoteSession>(std::move(session), std::move(node), calls);
}

}  // namespace rota::remote
