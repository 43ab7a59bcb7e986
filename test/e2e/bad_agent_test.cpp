// What the holder of a node's credential can do with a program other than rota-agent.

#include <capnp/rpc-twoparty.h>

#include "plugins/remote/schema/agent.codec.h"
#include "rpc/schema/api.codec.h"
#include "rpc/tcp_socket.h"
#include "rpc/tls/bundle.h"
#include "rpc/tls/stream.h"
#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using namespace std::chrono_literals;

/// Takes each call that it must, and does nothing. Like the first release, it lacks the later ones.
class IdleAgent final : public wire::Agent::Server {
  kj::Promise<void> start(StartContext /*context*/) override { return kj::READY_NOW; }
  kj::Promise<void> stop(StopContext /*context*/) override { return kj::READY_NOW; }
  kj::Promise<void> forget(ForgetContext /*context*/) override { return kj::READY_NOW; }
};

struct Peer {
  Peer(const std::string& address, const Path& credential)
      : socket(io.lowLevelProvider->wrapSocketFd(connectTo(Address::parse(address), 10s))),
        stream(*socket, tls::Bundle(credential).connectAsNode()) {
    stream.handshake().wait(io.waitScope);
    rpc.emplace(stream);
  }

  wire::Controller::Client controller() { return rpc->bootstrap().castAs<wire::Controller>(); }

  void join() {
    auto call = controller().joinRequest();
    call.setAgent(kj::heap<IdleAgent>());
    call.send().wait(io.waitScope);
  }

  /// The refusal's message, if any.
  std::string found(const NodeReport& report) {
    auto call = controller().foundRequest();
    encode(report, call.initReport());
    return decode(call.send().wait(io.waitScope).getReply()).refusal.value_or(Refusal()).message;
  }

  void ended(const AttemptKey& key, const Exit& exit) {
    auto call = controller().endedRequest();
    encode(key, call.initKey());
    encode(exit, call.initExit());
    call.send().wait(io.waitScope);
  }

  void started(const AttemptKey& key) {
    auto call = controller().startedRequest();
    encode(key, call.initKey());
    call.send().wait(io.waitScope);
  }

  void endpoints(const AttemptKey& key, const EndpointReport& report) {
    auto call = controller().endpointsRequest();
    encode(key, call.initKey());
    encode(report, call.initEndpoints(1)[0]);
    call.send().wait(io.waitScope);
  }

  /// Answers the controller's calls meanwhile.
  void serveUntil(const std::string& what, const std::function<bool()>& condition) {
    until(what, [&] {
      controller().pingRequest().send().wait(io.waitScope);
      return condition();
    });
  }

  kj::AsyncIoContext io = kj::setupAsyncIo();
  kj::Own<kj::AsyncIoStream> socket;
  tls::Stream stream;
  std::optional<capnp::TwoPartyClient> rpc;
};

const NodeInfo kNode{.name = "bad", .address = "localhost", .boot = "1", .capacity = {.cpu = 1000}};
const AttemptKey kFirstAttempt{.epoch = 1, .job = 1, .role = "worker", .attempt = 1};

class BadAgent : public ClusterTest {
 protected:
  Peer connect() const { return {address(), credential("bad", {"--node", "bad"})}; }
};

TEST_F(BadAgent, CannotSubmitNorReportBeforeItJoins) {
  Peer peer = connect();
  auto gateway = peer.rpc->bootstrap().castAs<wire::Gateway>();
  auto submit = gateway.userRequest().send().getUser().submitRequest();
  encode(SubmitRequest{.jobs = {{.spec = {.roles = {{.command = {"true"}}}}}}, .directory = "/"},
         submit.initRequest());
  EXPECT_THROW(submit.send().wait(peer.io.waitScope), kj::Exception);
  EXPECT_THROW(gateway.adminRequest().send().wait(peer.io.waitScope), kj::Exception);
  EXPECT_THROW(peer.found({kNode}), kj::Exception);
  EXPECT_EQ(ok({"list", "--all", "--json"}) + ok({"nodes", "--json"}), "[]\n[]\n");
}

TEST_F(BadAgent, CannotReportOnAnotherNode) {
  startAgent("good");
  const std::string job = submit(kUntilReleased);
  await(job, "running");
  Peer peer = connect();
  peer.join();
  NodeInfo other = kNode;
  other.name = "good";
  EXPECT_TRUE(mentions(peer.found({other}), {"no other node"}));
  const Exit failure{.cause = ExitCause::exited, .code = 1};
  EXPECT_EQ(peer.found({kNode, {{.key = kFirstAttempt, .exit = failure}}}), "");
  peer.ended(kFirstAttempt, failure);
  EXPECT_EQ(show(job).fields("state pods.0.node"), "running good");
  EXPECT_EQ(node("good").fields("state capacity.cpu"), "ready 4");
  release();
  await(job, "finished");
}

TEST_F(BadAgent, CannotReportOnAnotherNodesEndpoints) {
  startAgent("good");
  const std::string job = submitFile("{command: sleep 600, endpoints: [{name: api}]}");
  await(job, "running");
  Peer peer = connect();
  peer.join();
  const EndpointReport open{.name = "api", .accepting = true, .port = 1};
  ASSERT_EQ(peer.found({kNode, {{.key = kFirstAttempt, .startedAt = 1, .endpoints = {open}}}}), "");
  peer.endpoints(kFirstAttempt, open);
  EXPECT_EQ(show(job).fields("endpoints.0.state"), "pending");
}

TEST_F(BadAgent, OneOfTheFirstReleaseStaysConnectedAndIsNamedAsTheCause) {
  Peer peer = connect();
  peer.join();
  ASSERT_EQ(peer.found({kNode}), "");
  const std::string job = submit("true");
  peer.started(kFirstAttempt);
  Child exec = start({"exec", job, "--", "true"});
  peer.serveUntil("the end of exec", [&] { return exec.hasEnded(); });
  EXPECT_TRUE(fails(exec.finish(), 1, {"node bad is too old for sessions"}));
  ok({"endpoint", "add", job, "jupyter"});
  peer.serveUntil("the endpoint's message", [&] {
    return show(job).fields("endpoints.0.message").ends_with("bad is too old for endpoints");
  });
  EXPECT_EQ(node("bad").fields("state"), "ready");
  const Child run = start({"run", "-i", "--cpus", "0", "--", "cat"});
  awaitMessage(run, "a newer rota-agent");
}

TEST_F(BadAgent, CannotBreakTheControllerWithNonsense) {
  Peer peer = connect();
  peer.join();
  for (const Resources& capacity :
       std::vector<Resources>{{.cpu = -1}, {.cpu = INT64_MAX}, {.cpu = 1000, .gpu = 8000}}) {
    NodeInfo info = kNode;
    info.capacity = capacity;
    EXPECT_TRUE(mentions(peer.found({info}), {"cannot join"}));
  }
  EXPECT_THROW(peer.found({kNode, std::vector<FoundAttempt>(200'001)}), kj::Exception);
  ASSERT_EQ(peer.found({kNode}), "");

  const std::string job = submit("true", {"--retry-lost", "no"});
  await(job, "scheduling");
  for (const AttemptKey& key : {AttemptKey(), AttemptKey{1, 1, 0, "../x", 0, 1},
                                AttemptKey{1, 1, 0, "worker", UINT32_MAX, 1}}) {
    peer.ended(key, {.code = 0});
  }
  EXPECT_EQ(show(job).fields("state"), "scheduling");
  peer.ended(kFirstAttempt, {.cause = static_cast<ExitCause>(999), .startedAt = INT64_MIN});
  await(job, "failed");
  EXPECT_TRUE(mentions(ok({"show", job, "--json"}), {"makes no sense"}));

  peer.stream.write(std::string(64, '\xff').data(), 64).wait(peer.io.waitScope);
  awaitNode("bad", "unreachable");
}

}  // namespace
}  // namespace rota::e2e
