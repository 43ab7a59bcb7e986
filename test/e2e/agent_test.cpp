// Agents that die, links that are cut, and nodes that come and go.

#include <unistd.h>

#include <csignal>

#include "test/e2e/harness/fixture.h"
#include "test/e2e/harness/proxy.h"

namespace rota::e2e {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

const std::string kTwoLines =
    "echo before; echo $$ >pid; " + kUntilReleased + "; echo after; echo done >ended";

// A silent link is given up after a second.
const Words kShortTimeout{"--no-local-node", "--node-timeout", "3s"};

class Agents : public ClusterTest {
 protected:
  void expectOneAttempt(const std::string& job) const {
    await(job, "finished");
    EXPECT_EQ(show(job).fields("retriesSpent pods.0.attempt"), "0 1");
    EXPECT_EQ(ok({"logs", job}), "before\nafter\n");
  }

  Words nodeEvents() const {
    Words types;
    for (const std::string& type : events().each("type")) {
      if (type.starts_with("Node")) {
        types.push_back(type);
      }
    }
    return types;
  }
};

TEST_F(Agents, ANodeOffersWhatItsFlagsSayUnderItsCredentialsName) {
  startAgent("n1", {"--gpus", "3", "--resource", "licence=2", "--label", "rack=a"});
  startAgent("n2", {"--address", "n2.example"});
  EXPECT_EQ(node("n1").fields("state capacity.gpu capacity.licence labels.rack address"),
            "ready 3 2 a 127.0.0.1");
  EXPECT_EQ(node("n2").fields("address"), "n2.example");
  EXPECT_EQ(rota({"run", "--gpus", "3", "--", "sh", "-c",
                  "echo $ROTA_NODE $CUDA_VISIBLE_DEVICES; echo oops >&2; exit 7"}),
            (Result{7, "n1 0,1,2\n", "oops\n"}));
}

TEST_F(Agents, AKilledAgentComesBackToTheSameAttempt) {
  startAgent("n1");
  const std::string job = submit(kTwoLines);
  const ProcessId pod = processIn("pid");
  killAgent("n1");
  startAgent("n1");
  EXPECT_TRUE(isAlive(pod));

  killAgent("n1");
  awaitNode("n1", "unreachable");
  const std::string later = submit("true");
  release();
  awaitEnd(pod);
  EXPECT_EQ(show(later).fields("state"), "queued");
  startAgent("n1");
  expectOneAttempt(job);
  await(later, "finished");
}

TEST_F(Agents, AShortCutDisturbsNothing) {
  Proxy link(address());
  startAgent("n1", {"--join", link.address()});
  const std::string job = submit(kTwoLines);
  await(job, "running");
  link.cut();
  release();
  lineIn("ended");
  EXPECT_EQ(show(job).fields("state"), "running");
  link.mend();
  expectOneAttempt(job);
  EXPECT_EQ(nodeEvents(), Words{"NodeJoined"});
}

TEST_F(Agents, ASilentLinkIsUnreachableAndIsReplaced) {
  restartController({"--no-local-node", "--node-timeout", "9s"});
  Proxy link(address());
  startAgent("n1", {"--join", link.address()});
  const std::string job = submit(kTwoLines);
  await(job, "running");
  link.cut();
  awaitNode("n1", "unreachable");
  awaitMessage(*agents.at("n1"), "it does not answer");
  release();
  link.mend();
  expectOneAttempt(job);
  EXPECT_EQ(nodeEvents(), (Words{"NodeJoined", "NodeUnreachable", "NodeJoined"}));
}

TEST_F(Agents, AStartThatWasCutOffIsMadeOnce) {
  Proxy link(address());
  startAgent("n1", {"--join", link.address()});
  link.cut();
  const std::string job = submit("echo ran >>runs");
  await(job, "scheduling");
  link.reset();
  link.mend();
  await(job, "finished");
  EXPECT_EQ(show(job).fields("pods.0.attempt") + " " + read("runs"), "1 ran\n");
}

TEST_F(Agents, APodThatIsKilledWhileItsAgentIsDownIsRetried) {
  startAgent("n1");
  const std::string job = submit("[ $ROTA_ATTEMPT = 2 ] || { " + kSleeper + "; }",
                                 {"--retries", "1", "--backoff", "0"});
  const ProcessId pod = processIn("pid");
  killAgent("n1");
  local::killProcess(pod);
  awaitEnd(pod);
  startAgent("n1");
  await(job, "finished");
  EXPECT_EQ(show(job).fields("retriesSpent pods.0.attempt"), "1 2");
}

TEST_F(Agents, ANodeCutOffPastTheTimeoutIsLostAndKillsItsStraysOnReturn) {
  restartController(kShortTimeout);
  Proxy link(address());
  startAgent("n1", {"--join", link.address()});
  const std::string job = submit(
      "if [ $ROTA_NODE = n1 ]; then trap 'echo >asked' TERM; echo $$ >pid;"
      "  until [ -e die ]; do sleep 0.01; done; exit 9; fi; echo >moved; " +
          kUntilReleased,
      {"--gpus", "2"});
  const ProcessId stray = processIn("pid");
  startAgent("n2");
  link.cut();
  lineIn("moved");
  await(job, "running");
  EXPECT_EQ(node("n1").fields("state"), "lost");
  EXPECT_TRUE(isAlive(stray));

  const std::string next = submit(concat("! kill -0 ", stray.pid), {"--gpus", "2"});
  link.mend();
  lineIn("asked");
  EXPECT_EQ(show(next).fields("state"), "queued");
  write("die", "");
  await(next, "finished");
  EXPECT_EQ(show(next).fields("pods.0.node"), "n1");
  EXPECT_EQ(show(job).fields("state retriesSpent pods.0.node pods.0.attempt"), "running 0 n2 2");
  release();
  await(job, "finished");
}

TEST_F(Agents, AControllersOutageLosesNoNode) {
  restartController(kShortTimeout);
  const std::string before = address();
  startAgent("n1");
  const std::string job = submit(kTwoLines);
  await(job, "running");
  killController();
  const auto pastTimeout = Steady::now() + 4s;
  until("the node timeout to pass", [&] { return Steady::now() > pastTimeout; });
  startController(kShortTimeout);
  EXPECT_EQ(address(), before);
  awaitNode("n1", "ready");
  release();
  expectOneAttempt(job);
  EXPECT_EQ(std::ranges::count(nodeEvents(), "NodeLost"), 0);
}

TEST_F(Agents, OutputIsFollowedAcrossEveryKindOfReconnect) {
  Proxy link(address());
  startAgent("n1", {"--join", link.address()});
  connectWith(credential("admin", {"--user", json({"status"}).fields("user"), "--admin"}));
  const std::string script =
      "for n in 1 2 3; do echo $n; until [ -e $n ]; do sleep 0.01; done; done;"
      "seq 4 200000; echo >ended";
  Child client = start({"run", "--", "sh", "-c", script});
  client.awaitOutput("1\n");
  Child follower = start({"logs", "-f", "1"});
  follower.awaitOutput("1\n");
  link.reset();
  write("1", "");
  client.awaitOutput("2\n");
  killAgent("n1");
  write("2", "");
  startAgent("n1", {"--join", link.address()});
  client.awaitOutput("3\n");
  killController();
  write("3", "");
  lineIn("ended");
  startController({"--no-local-node"});
  EXPECT_TRUE(client.finish() == (Result{0, sequence(1, 200000), ""})) << client.err();
  EXPECT_TRUE(follower.finish() == client.finish()) << follower.err();
}

TEST_F(Agents, AFollowerWaitsForTheOutputOfAnUnreachableNode) {
  startAgent("n1");
  const std::string job = submit("echo kept");
  await(job, "finished");
  killAgent("n1");
  awaitNode("n1", "unreachable");
  Child follower = start({"logs", "-f", job});
  EXPECT_TRUE(fails(rota({"logs", job}), 1, {"node n1 cannot be reached"}));
  startAgent("n1");
  EXPECT_EQ(follower.finish(), (Result{0, "kept\n", ""}));
}

TEST_F(Agents, DisableEvictsForFree) {
  startAgent("n1");
  const std::string job = submit("[ $ROTA_ATTEMPT = 2 ] || { " + kSleeper + "; }");
  const ProcessId pod = processIn("pid");
  ok({"node", "disable", "n1"});
  await(job, "queued");
  EXPECT_FALSE(isAlive(pod));
  EXPECT_EQ(node("n1").fields("state"), "disabled");
  ok({"node", "enable", "n1"});
  await(job, "finished");
  EXPECT_EQ(show(job).fields("retriesSpent pods.0.attempt"), "0 2");
}

TEST_F(Agents, DrainLetsTheJobFinishAndSendsNewWorkElsewhere) {
  startAgent("n1");
  const std::string job = submit(kTwoLines);
  await(job, "running");
  ok({"node", "drain", "n1"});
  ok({"node", "enable", "n1"});
  ok({"node", "drain", "n1"});
  const std::string next = submit("true");
  EXPECT_EQ(show(next).fields("state"), "queued");
  startAgent("n2");
  await(next, "finished");
  EXPECT_EQ(show(next).fields("pods.0.node"), "n2");
  release();
  expectOneAttempt(job);
  killAgent("n1");
  startAgent("n1");
  EXPECT_EQ(node("n1").fields("state pods"), "draining 0");
}

TEST_F(Agents, AJobThatNoNodeCanHoldStartsWhenOneJoins) {
  startAgent("n1");
  const std::string job = submit("true", {"--resource", "fpga=1"});
  await(submit("true"), "finished");
  EXPECT_EQ(show(job).fields("state"), "queued");
  EXPECT_EQ(conditionsOf(show(job)), Words{"Created"});
  EXPECT_EQ(json({"demand"}).each("resources.fpga pending infeasible"), Words{"1 0 1"});
  startAgent("n2", {"--resource", "fpga=1"});
  await(job, "finished");
  EXPECT_EQ(show(job).fields("pods.0.node"), "n2");
}

TEST_F(Agents, OfTwoGangsThatNeedTheWholeClusterOneHoldsNothing) {
  startAgent("n1");
  startAgent("n2");
  const Words whole{"--replicas", "2", "--gpus", "2"};
  const std::string first = submit(kUntilReleased, whole);
  const std::string second = submit("echo $ROTA_NODE", whole);
  await(first, "running");
  EXPECT_EQ(show(second).fields("state pods"), "queued []");
  EXPECT_EQ(json({"nodes"}).each("pods free.gpu free.cpu"), (Words{"1 0 3", "1 0 3"}));
  release();
  await(second, "finished");
  EXPECT_TRUE(mentions(ok({"logs", second}), {"n1\n", "n2\n"}));
}

TEST_F(Agents, ManyLargeLaunchesAndReportsCrossWithoutDeadlock) {
  startAgent("n1", {"--cpus", "200"});
  env["BALLAST"] = std::string(100'000, 'x');
  await(submit("true", {"--array", "1-200"}), "finished");
  EXPECT_EQ(nodeEvents(), Words{"NodeJoined"});
}

TEST_F(Agents, EachPodOfALargeGangHasTheWholeHostfile) {
  startAgent("n1", {"--cpus", "120", "--address", "127.0.0.1"});
  await(submit("yes 127.0.0.1 | head -n 120 | cmp - \"$ROTA_HOSTFILE\"", {"--replicas", "120"}),
        "finished");
}

TEST_F(Agents, ASecondAgentOfTheSameNameIsRefused) {
  startAgent("n1");
  const std::string job = submit(kTwoLines);
  EXPECT_TRUE(fails(Child(agentInvocation("n1", {"--home", root / "other"})).finish(), 1,
                    {"the name n1 is taken by another agent"}));
  EXPECT_TRUE(fails(Child(agentInvocation("n1")).finish(), 1, {"another agent is running in"}));
  release();
  expectOneAttempt(job);
  EXPECT_EQ(nodeEvents(), Words{"NodeJoined"});
}

TEST_F(Agents, AnAgentCannotTakeTheLocalNodesName) {
  restartController();
  const std::string name = json({"nodes"}).fields("0.name");
  EXPECT_TRUE(fails(Child(agentInvocation(name)).finish(), 1, {"the controller's own node"}));
  EXPECT_EQ(node(name).fields("state capacity.cpu"), "ready 8");
}

TEST_F(Agents, AnAttemptIsNeverStartedAgainFromAnotherHome) {
  Proxy link(address());
  startAgent("n1", {"--join", link.address()});
  link.cut();
  const std::string job = submit("echo $ROTA_ATTEMPT");
  await(job, "scheduling");
  killAgent("n1");
  link.reset();
  startAgent("n1", {"--home", root / "other"});
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job, "--attempt", "2"}), "2\n");
}

TEST_F(Agents, AHomeServesOneNodeOfOneController) {
  startAgent("n1");
  agents.at("n1")->signal(SIGTERM);
  EXPECT_EQ(agents.at("n1")->finish().code, 0);
  const Words inHomeOfN1{"--home", root / "agent-n1"};
  EXPECT_TRUE(fails(Child(agentInvocation("n2", inHomeOfN1)).finish(), 1, {"n1, not of n2"}));
  EXPECT_TRUE(
      fails(Child(agentInvocation("n2", {"--home", home})).finish(), 1, {"a controller's home"}));
  EXPECT_TRUE(fails(run(Words{"rotad"} + inHomeOfN1), 1, {"an agent's home"}));

  env["ROTA_HOME"] = home = root / "second";
  restartController({"--no-local-node"});
  credential("n1", {"--node", "n1"});
  EXPECT_TRUE(fails(Child(agentInvocation("n1")).finish(), 1, {"of another controller"}));
}

TEST_F(Agents, AnAgentWaitsForItsController) {
  const Invocation invocation = agentInvocation("n1");
  killController();
  const Child agent(invocation);
  awaitMessage(agent, "Connection refused");
  startController({"--no-local-node"});
  awaitNode("n1", "ready");
}

TEST_F(Agents, BadFlagsAreNamed) {
  EXPECT_TRUE(fails(run({"rota-agent", "--home", "h"}), 2, {"--join is missing"}));
  EXPECT_TRUE(fails(run({"rota-agent", "--join", "head"}), 2, {"--join", "HOST:PORT"}));
  EXPECT_TRUE(fails(Child(agentInvocation("n1", {"--credential", "absent"})).finish(), 2,
                    {"absent", "No such file"}));
}

TEST_F(Agents, AJobRunsAsItsOwnerWhoMustHaveAnAccount) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "running as another account needs root";
  }
  startAgent("n1");
  const Path ghost = credential("ghost", {"--user", "no-such-account"});
  connectWith(credential("nobody", {"--user", "nobody"}));
  EXPECT_EQ(ok({"run", "--", "id", "-un"}), "nobody\n");
  connectWith(ghost);
  const std::string job = submit("echo >ran");
  await(job, "failed");
  EXPECT_TRUE(mentions(ok({"why", job}), {"no account \"no-such-account\""}));
  EXPECT_EQ(read("ran"), "");
}

TEST_F(Agents, WithoutRootAnAgentGetsOnlyItsOwnAccountsJobs) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "acting as two users needs root";
  }
  sharePrograms();
  account = "nobody";
  env["ROTA_HOME"] = home = work / "home";
  restartController({"--no-local-node"});
  startAgent("own", {"--home", work / "own"});
  connectWith(credential("daemon", {"--user", "daemon"}));
  const std::string job = submit("id -un");
  connectLocally();
  EXPECT_EQ(ok({"run", "--", "id", "-un"}), "nobody\n");
  EXPECT_EQ(show(job).fields("state"), "queued");
  account.clear();
  startAgent("rooted");
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job}), "daemon\n");
}

TEST_F(ClusterTest, AnAgentOpensALateEndpointAndFindsItAgainAfterARestart) {
  startAgent("far");
  const std::string job = submit(kUntilReleased);
  await(job, "running");
  ok({"endpoint", "add", job, "ssh"});
  until("the endpoint", [&] { return show(job).fields("endpoints.0.state") == "running"; });
  killAgent("far");
  startAgent("far");
  EXPECT_EQ(ok({"ssh", job, "--", "echo", "in"}), "in\n");
}

}  // namespace
}  // namespace rota::e2e
