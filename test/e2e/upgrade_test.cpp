// Today's programs with those of the last release, which test/compat/build-release builds.

#include <kj/common.h>

#include <csignal>

#include "test/e2e/harness/fixture.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

class SlowUpgrade : public SiteTest {
 protected:
  void SetUp() override {
    const std::string commit = local::readFile(sourceDir() + "/test/compat/release").value();
    release_ = Path(sourceDir()) / "build/compat" / linesOf(commit).at(0);
    if (!std::filesystem::exists(release_)) {
      const std::string why =
          concat("there is no ", release_.string(), ", which test/compat/build-release builds");
      ASSERT_TRUE(std::getenv("ROTA_TEST_FULL") == nullptr) << why;
      GTEST_SKIP() << why;
    }
  }

  /// The programs that `steps` starts are the release's.
  template <typename Steps>
  auto inRelease(Steps steps) {
    const Path today = std::exchange(programs, release_);
    KJ_DEFER(programs = today);
    return steps();
  }

  Result old(const Words& words) {
    return inRelease([&] { return run(words); });
  }

  bool isOfRelease(pid_t pid) const {
    return std::filesystem::equivalent(
        std::filesystem::read_symlink(concat("/proc/", pid, "/exe")).parent_path(), release_);
  }

  void startOldAgent() {
    startController({"--no-local-node"});
    inRelease([&] { startAgent("n1"); });
    ASSERT_TRUE(isOfRelease(agents.at("n1")->pid()));
  }

  /// Starts three pods under the release's shims. `down` and `up` then replace the daemons, and
  /// one pod ends between the two, one after them, and one is killed.
  void expectPodsToOutlive(const std::function<void()>& down, const std::function<void()>& up) {
    const auto submitOld = [this](const std::string& name, int code) {
      return inRelease([&] {
        return submit(concat("seq 1000; echo $$ >", name, "; until [ -e end-", name,
                             " ]; do sleep 0.01; done; seq 1001 50000; echo oops >&2; exit ",
                             code));
      });
    };
    const std::string during = submitOld("during", 42);
    const std::string after = submitOld("after", 0);
    const std::string killed = submitOld("killed", 0);
    const std::string waiting =
        inRelease([&] { return submit("echo $A", {"--env", "A=kept", "--after", after}); });
    const ProcessId shim = parentOf(processIn("during"));
    const ProcessId survivor = processIn("after");
    const ProcessId victim = processIn("killed");
    ASSERT_TRUE(isOfRelease(shim.pid));

    down();
    write("end-during", "");
    awaitEnd(shim);
    up();
    await(during, "failed");
    EXPECT_TRUE(isAlive(survivor));
    EXPECT_TRUE(fails(rota({"exec", after, "--", "true"}), 1, {"started by an older Rota"}));
    ok({"endpoint", "add", killed, "tensorboard"});
    awaitEndpointProblem(killed, "started by an older Rota");

    Child follower = start({"logs", "-f", after});
    follower.awaitOutput("\n1000\n");
    write("end-after", "");
    ok({"kill", killed});
    const Result whole{0, sequence(1, 50'000), "oops\n"};
    EXPECT_TRUE(follower.finish() == whole);
    EXPECT_TRUE(rota({"logs", during}) == whole);
    await(killed, "killed");
    await(waiting, "finished");
    EXPECT_FALSE(isAlive(victim));
    EXPECT_EQ(show(during).fields("exitCode pods.0.attempt"), "42 1");
    EXPECT_EQ(show(after).fields("state exitCode pods.0.attempt"), "finished 0 1");
    EXPECT_EQ(ok({"logs", waiting}), "kept\n");
    EXPECT_TRUE(isIdle());
  }

  void awaitEndpointProblem(const std::string& job, const std::string& problem) const {
    until("the endpoint to say: " + problem,
          [&] { return bool(mentions(show(job).fields("endpoints.0.message"), {problem})); });
  }

  static void terminate(Child& daemon) {
    daemon.signal(SIGTERM);
    EXPECT_EQ(daemon.finish().code, 0);
  }

  /// Each path under the home, with its mode and its content.
  std::map<std::string, std::string> contentsOfHome() const {
    std::map<std::string, std::string> contents;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(home)) {
      contents[entry.path()] =
          concat(static_cast<int>(entry.status().permissions()), " ",
                 entry.is_regular_file() ? local::readFile(entry.path()).value() : "");
    }
    return contents;
  }

 private:
  Path release_;
};

TEST_F(SlowUpgrade, AnOldAgentRunsStreamsAndKillsJobs) {
  startOldAgent();
  EXPECT_EQ(rota({"run", "--gpus", "2", "--", "sh", "-c",
                  "echo $ROTA_NODE $CUDA_VISIBLE_DEVICES; echo oops >&2; exit 7"}),
            (Result{7, "n1 0,1\n", "oops\n"}));

  const std::string job = submit("trap 'cat $ROTA_STOP_FILE; exit' TERM; echo $$ >pid; echo one; " +
                                 kUntilReleased + "; echo two; sleep 600 & wait");
  const ProcessId pod = processIn("pid");
  EXPECT_TRUE(isOfRelease(parentOf(pod).pid));
  Child follower = start({"logs", "-f", job});
  follower.awaitOutput("one\n");
  restartController({"--no-local-node"});
  release();
  follower.awaitOutput("two\n");
  ok({"kill", job});
  EXPECT_EQ(follower.finish().out, "one\ntwo\nKilled\n");
  EXPECT_EQ(show(job).fields("state pods.0.attempt"), "killed 1");
  EXPECT_FALSE(isAlive(pod));
  EXPECT_TRUE(isIdle());
}

TEST_F(SlowUpgrade, AGangSpansAnOldAgentAndANewOneUnlessItBooksPorts) {
  startOldAgent();
  startAgent("n2");
  const std::string job =
      submit("echo $ROTA_NODE $(wc -l <$ROTA_HOSTFILE) >>ran", {"--replicas", "2", "--cpus", "4"});
  await(job, "finished");
  EXPECT_TRUE(mentions(read("ran"), {"n1 2\n", "n2 2\n"}));

  const std::string ports =
      submit("true", {"--replicas", "2", "--cpus", "4", "--framework", "tensorflow"});
  EXPECT_TRUE(mentions(ok({"why", ports}), {"node n1 cannot run it without a newer rota-agent"}));
}

TEST_F(SlowUpgrade, AnOldAgentsPodsSayWhatTheyLack) {
  startOldAgent();
  const std::string job = submit(kUntilReleased);
  await(job, "running");
  EXPECT_TRUE(fails(rota({"exec", job, "--", "true"}), 1, {"node n1 is too old for sessions"}));
  ok({"endpoint", "add", job, "tensorboard"});
  awaitEndpointProblem(job, "node n1 is too old for endpoints");
  release();
  await(job, "finished");
  EXPECT_TRUE(events().where("type", "NodeUnreachable").items().empty());
}

TEST_F(SlowUpgrade, JobsThatNeedMoreThanAnOldAgentHasSaySoAndWaitForItsUpgrade) {
  startOldAgent();
  const std::string ports = submit("echo $MASTER_PORT >port", {"--framework", "pytorch"});
  const Words others{submitFile("command: 'true'\nendpoints: [ssh]"),
                     submitFile(concat("command: 'true'\nmounts: [{path: /data, hostPath: ",
                                       work.string(), "}]"))};
  for (const std::string& job : others + Words{ports}) {
    EXPECT_TRUE(mentions(ok({"why", job}), {"it needs a newer rota-agent than any node has",
                                            "node n1 cannot run it without a newer rota-agent"}));
    EXPECT_EQ(show(job).fields("state reason"), "queued Infeasible");
  }
  Child fed = start({"run", "-i", "--", "echo", "fed"});
  awaitMessage(fed, "a newer rota-agent");

  terminate(*agents.at("n1"));
  startAgent("n1");
  await(ports, "finished");
  EXPECT_GT(std::stoi(read("port")), 0);
  EXPECT_EQ(fed.finish().out, "fed\n");
}

TEST_F(SlowUpgrade, PodsOutliveAnUpgradeOfTheControllerOnItsOwnNode) {
  inRelease([&] { startController(); });
  expectPodsToOutlive([&] { terminate(*controller); }, [&] { startController(); });
}

TEST_F(SlowUpgrade, PodsOutliveAnUpgradeOfTheControllerAndThenTheAgent) {
  inRelease([&] {
    startController({"--no-local-node"});
    startAgent("n1");
  });
  expectPodsToOutlive(
      [&] {
        terminate(*controller);
        startController({"--no-local-node"});
        awaitNode("n1", "ready");
        terminate(*agents.at("n1"));
      },
      [&] { startAgent("n1"); });
}

TEST_F(SlowUpgrade, AnOldRunGoesOnThroughAnUpgrade) {
  inRelease([&] { startController(); });
  Child client(inRelease([&] {
    return invocation(
        {"rota", "run", "--", "sh", "-c", "echo one; " + kUntilReleased + "; echo two; exit 5"});
  }));
  client.awaitOutput("one\n");
  terminate(*controller);
  startController();
  release();
  const Result result = client.finish();
  EXPECT_EQ(result.code, 5) << result;
  EXPECT_EQ(result.out, "one\ntwo\n");
}

TEST_F(SlowUpgrade, TheOldClientWorksWithANewController) {
  startController();
  // Its events and its spec have parts that the old client does not know.
  const std::string modern = submit(kUntilReleased, {"--framework", "pytorch"});
  await(modern, "running");
  ok({"endpoint", "add", modern, "web:8080"});
  const Path admin = credential("admin", {"--user", json({"status"}).fields("user"), "--admin"});

  inRelease([&] {
    EXPECT_EQ(rota({"run", "--", "sh", "-c", "echo out; echo err >&2; exit 7"}),
              (Result{7, "out\n", "err\n"}));
    const std::string job = submit("echo $A; " + kSleeper, {"--env", "A=given", "--suspend"});
    ok({"priority", job, "150"});
    ok({"update", job, "timeLimit=1h"});
    ok({"resume", job});
    lineIn("pid");
    ok({"kill", job});
    await(job, "killed");
    EXPECT_EQ(ok({"logs", job}), "given\n");
    EXPECT_EQ(show(job).fields("priority spec.timeLimit"), "150 3600");
    EXPECT_EQ(json({"list", "--all"}).each("state"), (Words{"running", "failed", "killed"}));
    EXPECT_TRUE(mentions(ok({"show", modern}) + ok({"why", modern}), {"running"}));
    EXPECT_EQ(events({modern}).each("type").at(0), "JobSubmitted");
    EXPECT_FALSE(events({modern}).where("type", "Unknown").items().empty());
    EXPECT_EQ(linesOf(ok({"events", modern})).size(), events({modern}).items().size());
    EXPECT_EQ(json({"queues"}).fields("queues.0.running"), "1");

    connectWith(admin);
    ok({"node", "drain", json({"nodes"}).fields("0.name")});
    EXPECT_EQ(json({"nodes"}).fields("0.state 0.pods"), "draining 1");
    release();
    await(modern, "finished");
  });
}

TEST_F(SlowUpgrade, OldProgramsRefuseANewStoreAndLeaveItUntouched) {
  startController();
  await(submit("true"), "finished");
  terminate(*controller);
  const std::string format = linesOf(local::readFile(home / "store/FORMAT").value()).at(0);
  const Words refusal{
      (home / "store").string() + " has format version" + format.substr(format.rfind(' ')),
      "use the newer Rota"};
  const auto before = contentsOfHome();
  EXPECT_TRUE(fails(old({"rotad", "--home", home}), 1, refusal));
  for (const char* command : {"events", "state", "digest", "verify"}) {
    EXPECT_TRUE(fails(old({"rota-replay", command, home}), 1, refusal)) << command;
  }
  EXPECT_TRUE(contentsOfHome() == before);
}

TEST_F(SlowUpgrade, ACopyFromBeforeTheUpgradeIsAWayBack) {
  inRelease([&] {
    startController();
    await(submit("echo before"), "finished");
  });
  terminate(*controller);
  const Path copy = root / "copy";
  ASSERT_EQ(run({"/bin/cp", "-a", home, copy}), Result{});
  startController();
  await(submit("true"), "finished");
  terminate(*controller);

  std::filesystem::remove_all(home);
  std::filesystem::rename(copy, home);
  inRelease([&] {
    startController();
    EXPECT_EQ(json({"list", "--all"}).each("id state"), Words{"1 finished"});
    EXPECT_EQ(ok({"logs", "1"}), "before\n");
  });
}

}  // namespace
}  // namespace rota::e2e
