// Which agents a job gets: by their labels, and by what has failed on them.

#include <set>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using Nodes = std::set<std::string>;

class Placement : public ClusterTest {
 protected:
  Nodes nodesOf(const std::string& job) const {
    const Words nodes = show(job)["pods"].each("node");
    return {nodes.begin(), nodes.end()};
  }

  Nodes nodesOfFinished(const Words& flags) const {
    const std::string job = submit("true", flags);
    await(job, "finished");
    return nodesOf(job);
  }

  /// Runs a job that fails on `bad`, n1 or n2, and then finishes on n3.
  void failOn(const std::string& bad) const {
    ok({"node", "drain", "n3"});
    const std::string job =
        submit(concat("[ $ROTA_NODE != ", bad,
                      " ] || { until [ -e go$ROTA_JOB_ID ]; do sleep 0.01; done;", " exit 1; }"),
               {"--retries", "1", "--backoff", "0", "--exclude-nodes", bad == "n1" ? "n2" : "n1"});
    await(job, "running");
    ok({"node", "enable", "n3"});
    write("go" + job, "");
    await(job, "finished");
    EXPECT_EQ(show(job).fields("retriesSpent pods.0.node"), "1 n3");
  }
};

TEST_F(Placement, FollowsSelectorsExclusionsAndWithin) {
  startAgent("n1", {"--label", "rack=a", "--label", "disk=ssd"});
  startAgent("n2", {"--label", "rack=b", "--label", "disk=ssd", "--address", "127.0.0.2"});
  startAgent("n3", {"--label", "rack=b", "--address", "127.0.0.3"});
  EXPECT_EQ(node("n1").fields("labels.rack labels.disk"), "a ssd");

  const Words pair{"--replicas", "2", "--gpus", "2"};
  EXPECT_EQ(nodesOfFinished({"--node-selector", "node=n3"}), Nodes{"n3"});
  EXPECT_EQ(nodesOfFinished({"--node-selector", "rack=b", "--node-selector", "disk=ssd"}),
            Nodes{"n2"});
  EXPECT_EQ(nodesOfFinished(pair + Words{"--exclude-nodes", "n2"}), (Nodes{"n1", "n3"}));
  await(submit("sort $ROTA_HOSTFILE >hosts$ROTA_RANK", pair + Words{"--within", "rack"}),
        "finished");
  EXPECT_EQ(read("hosts0"), "127.0.0.2\n127.0.0.3\n");

  const std::string waiting =
      submit("true", pair + Words{"--within", "rack", "--node-selector", "disk=ssd"});
  EXPECT_EQ(show(waiting).fields("state"), "queued");
  EXPECT_TRUE(mentions(ok({"why", waiting}), {"rack"}));
  startAgent("n4", {"--label", "rack=a", "--label", "disk=ssd"});
  await(waiting, "finished");
  EXPECT_EQ(nodesOf(waiting), (Nodes{"n1", "n4"}));
}

TEST_F(Placement, AGangKeepsItsGoodNodeAndReplacesTheOneThatFailed) {
  startAgent("n1");
  startAgent("n2");
  const std::string job =
      submit(concat(kUntilReleased, "; [ $ROTA_NODE != n2 ] || exit 1; exec sleep 600"),
             {"--replicas", "2", "--gpus", "2", "--retries", "1", "--backoff", "1s"});
  await(job, "running");
  const std::string rival = submit("true", {"--node-selector", "node=n1", "--gpus", "2"});
  startAgent("n3");
  release();
  until("the second attempt",
        [&] { return show(job)["pods"].each("attempt state") == Words{"2 running", "2 running"}; });
  EXPECT_EQ(nodesOf(job), (Nodes{"n1", "n3"}));
  EXPECT_EQ(show(rival).fields("state"), "queued");
}

TEST_F(Placement, AGangLeavesAnUnhealthyNodeForFreeEvenIfItsPeerIsFirstToReport) {
  const Words health{"--health-interval", "20ms", "--health-command",
                     "while [ -e hold ]; do sleep 0.01; done; ! [ -e broken ]"};
  startAgent("n1");
  startAgent("n2", health);
  const std::string job = submit(concat(kUntilReleased, R"(
    [ $ROTA_ATTEMPT = 2 ] && exit
    [ $ROTA_NODE = n2 ] && { echo $$ >pid; until [ -e fail ]; do sleep 0.01; done; exit 1; }
    until [ -e peer ]; do sleep 0.01; done; exit 2)"),
                                 {"--replicas", "2", "--gpus", "2"});
  await(job, "running");
  startAgent("n3");
  release();
  const ProcessId shim = parentOf(processIn("pid"));
  for (const char* file : {"hold", "broken", "fail"}) {
    write(file, "");
  }
  awaitEnd(shim);
  write("peer", "");
  until("the gang's stop",
        [&] { return !events({job}).where("type", "GangStopping").items().empty(); });
  std::filesystem::remove(work / "hold");
  await(job, "finished");
  EXPECT_EQ(show(job).fields("retriesSpent"), "0");
  EXPECT_EQ(nodesOf(job), (Nodes{"n1", "n3"}));
  EXPECT_EQ(node("n2").fields("state"), "quarantined");

  std::filesystem::remove(work / "broken");
  awaitNode("n2", "ready");
}

TEST_F(Placement, AGangHasStalledOnceItIsSilentOnEveryAgent) {
  startAgent("n1");
  startAgent("n2");
  const std::string job =
      submit("until [ $ROTA_NODE = n1 -o -e released ]; do echo; sleep 0.01; done; exec sleep 600",
             {"--replicas", "2", "--gpus", "2", "--stall-limit", "1s"});
  await(job, "running");
  killAgent("n1");
  release();
  startAgent("n1");
  await(job, "failed");
  EXPECT_EQ(show(job).fields("reason"), "Stalled");
}

TEST_F(Placement, ANodeWhereJobsFailAloneIsQuarantinedUpToTheCap) {
  for (const char* name : {"n1", "n2", "n3"}) {
    startAgent(name);
  }
  for (int jobs = 0; jobs < 3; ++jobs) {
    EXPECT_EQ(node("n1").fields("state"), "ready");
    failOn("n1");
  }
  EXPECT_EQ(node("n1").fields("state"), "quarantined");
  EXPECT_TRUE(mentions(node("n1").fields("message"), {"failed there and finished elsewhere"}));

  for (int jobs = 0; jobs < 4; ++jobs) {
    failOn("n2");
  }
  EXPECT_EQ(json({"nodes"}).each("state"), (Words{"quarantined", "ready", "ready"}));

  const std::string pinned = submit("true", {"--node-selector", "node=n1"});
  EXPECT_EQ(show(pinned).fields("state"), "queued");
  ok({"node", "enable", "n1"});
  await(pinned, "finished");
}

}  // namespace
}  // namespace rota::e2e
