// A pod's output, copied from its kubelet.

#include "test/kube/harness/fixture.h"

namespace rota::e2e {
namespace {

/// Has a pod wait until the test calls letGo() with this name.
std::string gate(const std::string& name) {
  return concat("until [ -e /tmp/", name, " ]; do sleep 0.05; done; ");
}

class PodOutput : public NodeTierTest {
 protected:
  void letGo(const std::string& pod, const std::string& name) const {
    // The pod's end may take the command with it.
    Child(kubectlInvocation({"exec", pod, "--", "touch", "/tmp/" + name})).finish();
  }

  void awaitOutput(const std::string& job, const std::string& text) const {
    until("the output " + text, [&] { return mentions(rota({"logs", job}).out, {text}); });
  }

  void awaitLog(const std::string& pod, const std::string& text) const {
    until("the log to have " + text, [&] {
      return mentions(request("GET", concat("pods/", pod, "/log?tailLines=1")).body, {text});
    });
  }
};

using SlowPodOutput = PodOutput;

TEST_F(PodOutput, IsWholeAfterKillsAndAnOutage) {
  Proxy& proxy = proxyApi();
  startController();
  const std::string job = submitInImage(
      concat("seq 1 20000; head -c 100000 /dev/zero | tr '\\0' x; ", gate("a"),
             "printf '\\n\\0\\377 \\r2030-01-01T00:00:00.000000000Z \\n\\n'; seq 20001 30000; ",
             gate("b"), "seq 30001 40000; ", gate("c"), "printf end"));
  const std::string pod = awaitPods(job, 1)[0];
  awaitOutput(job, "20000\nxxxx");
  restartController();
  proxy.refuse();
  letGo(pod, "a");
  awaitLog(pod, "30000");
  proxy.mend();
  awaitOutput(job, "\n30000\n");
  killController();
  letGo(pod, "b");
  awaitLog(pod, "40000");  // A busy node's runtime drops what it has not read when the pod ends.
  letGo(pod, "c");
  awaitObject("pods/" + pod, "status.phase", "Succeeded");
  startController();
  await(job, "finished");

  const Result logs = rota({"logs", job});
  EXPECT_TRUE(logs.out == concat(sequence(1, 20000), std::string(100000, 'x'), "\n",
                                 std::string(1, '\0'), "\377 \r2030-01-01T00:00:00.000000000Z \n\n",
                                 sequence(20001, 40000), "end"))
      << logs.out.size() << " bytes, ending in " << logs.out.substr(logs.out.size() - 20);
  EXPECT_EQ(logs.err, "");
}

TEST_F(PodOutput, IsCutAtTheLimitAndStillCountsAgainstSilence) {
  startController({"--output-limit", "1Ki"});
  const std::string job = submitInImage(
      "seq 1 1000; for _ in $(seq 30); do echo more; sleep 0.1; done; echo last; exec sleep 600",
      {"--stall-limit", "2s"});
  const std::string pod = awaitPods(job, 1)[0];
  awaitLog(pod, "last");
  await(job, "failed");
  EXPECT_EQ(show(job).fields("reason pods.0.outputCut"), "Stalled true");
  const Result logs = rota({"logs", job});
  EXPECT_EQ(logs.out, sequence(1, 1000).substr(0, 1024));
  EXPECT_TRUE(mentions(logs.err, {"reached the limit of 1Ki"}));
}

TEST_F(SlowPodOutput, AnOutageIsNoSilence) {
  Proxy& proxy = proxyApi();
  startController();
  const std::string job = submitInImage(
      "i=0; until [ -e /tmp/a ]; do echo $((i += 1)); sleep 0.1; done", {"--stall-limit", "2s"});
  const std::string pod = awaitPods(job, 1)[0];
  awaitOutput(job, "1\n");
  proxy.cut();
  until("four stall limits",
        [&] { return linesOf(request("GET", concat("pods/", pod, "/log")).body).size() > 80; });
  proxy.mend();
  letGo(pod, "a");
  await(job, "finished");
  const std::string out = ok({"logs", job});
  EXPECT_EQ(out, sequence(1, static_cast<int>(linesOf(out).size())));
}

TEST_F(SlowPodOutput, FollowsARotationAndMarksOneThatItMissed) {
  startController();
  // A kubelet looks every 10 s for logs of over 10 MiB.
  const std::string flood = "head -c 12000000 /dev/zero | tr '\\0' x; echo; ";
  const std::string job =
      submitInImage(concat(flood, "echo first; ", gate("a"), "echo second; ", gate("b"), flood,
                           "echo lost; ", gate("c"), "echo third"));
  const std::string pod = awaitPods(job, 1)[0];
  const auto awaitRotation = [&] {
    until("a rotation",
          [&] { return request("GET", concat("pods/", pod, "/log?limitBytes=1")).body.empty(); });
  };
  await(job, "running");
  awaitOutput(job, "x");
  awaitRotation();
  letGo(pod, "a");
  awaitOutput(job, "second");
  killController();
  letGo(pod, "b");
  awaitRotation();
  letGo(pod, "c");
  startController();
  await(job, "finished");

  const Result logs = rota({"logs", job});
  ASSERT_EQ(logs.out.find('\n'), 12'000'000);
  EXPECT_TRUE(logs.out.substr(12'000'000).starts_with("\nfirst\nsecond\n"));
  EXPECT_TRUE(logs.out.ends_with("third\n"));
  EXPECT_TRUE(mentions(logs.err, {"output may be missing after byte 12000014", "rotated"}));
}

}  // namespace
}  // namespace rota::e2e
