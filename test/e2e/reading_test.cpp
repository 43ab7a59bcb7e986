// What run, logs, wait, list, show and events print and exit with.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "rpc/client.h"
#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using RotaRun = ControllerTest;
using Logs = ControllerTest;
using Wait = ControllerTest;
using Reading = ControllerTest;

TEST_F(RotaRun, KeepsStreamsApartAndExitsWithTheJobsCode) {
  EXPECT_EQ(rota({"run", "--", "sh", "-c", "echo out; printf err >&2; exit 42"}),
            (Result{42, "out\n", "err"}));
  EXPECT_EQ(rota({"run", "--", "cat"}), (Result{0, "", ""}));
  EXPECT_TRUE(fails(rota({"run", "--", "sh", "-c", "kill -KILL $$"}), 137, {"SIGKILL"}));
  EXPECT_TRUE(fails(rota({"run", "--after", "1", "--", "true"}), 1, {"DependencyFailed"}));
}

TEST_F(RotaRun, StreamsEachPodAndAttempt) {
  EXPECT_EQ(ok({"run", "--retries", "2", "--backoff", "1ms", "--", "sh", "-c",
                "echo $ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 3 ]"}),
            "1\n2\n3\n");
  Child client = start(
      {"run", "--replicas", "2", "--", "sh", "-c", "echo rank $ROTA_RANK; " + kUntilReleased});
  client.awaitOutput("[worker-0] rank 0\n");
  client.awaitOutput("[worker-1] rank 1\n");
  release();
  EXPECT_EQ(client.finish().code, 0);
  EXPECT_EQ(linesOf(client.out()).size(), 2);
}

TEST_F(RotaRun, CtrlCKillsTheJobAndStreamsItsLastWords) {
  Child client = start(
      {"run", "--", "sh", "-c", "trap 'echo saved; exit' TERM; echo ready; " + kUntilReleased});
  client.awaitOutput("ready\n");
  client.signal(SIGINT);
  const Result result = client.finish();
  EXPECT_EQ(result.code, 130);
  EXPECT_EQ(result.out, "ready\nsaved\n");
  EXPECT_TRUE(mentions(result.err, {"killing job 1"}));
  EXPECT_EQ(show("1").fields("state reason"), "killed Killed");
}

TEST_F(RotaRun, ASecondCtrlCLeavesAtOnce) {
  Child client = start({"run", "--stop-grace", "10m", "--", "sh", "-c",
                        "trap '' TERM; echo ready; " + kUntilReleased});
  client.awaitOutput("ready\n");
  client.signal(SIGINT);
  await("1", "killing");
  client.signal(SIGINT);
  EXPECT_EQ(client.finish().code, 130);
  release();
  await("1", "killed");
}

TEST_F(RotaRun, CtrlCEndsAJobThatWaits) {
  Child client = start({"run", "--gpus", "3", "--", "true"});
  until("the warning", [&] { return mentions(client.err(), {"Insufficient gpu: needs 3"}); });
  client.signal(SIGINT);
  EXPECT_EQ(client.finish().code, 130);
  EXPECT_EQ(show("1").fields("state"), "killed");
}

TEST_F(RotaRun, OutputThatCannotBeWrittenEndsTheJob) {
  Invocation full = invocation({"rota", "run", "--", "sh", "-c", "echo lost; exec sleep 600"});
  full.output = "/dev/full";
  EXPECT_TRUE(fails(Child(full).finish(), 1, {"No space left"}));
  await("1", "killed");
}

TEST_F(Logs, AreByteForByte) {
  std::string bytes;
  for (std::size_t i = 0; i < 3'000'001; ++i) {
    bytes += static_cast<char>(i * i / 7 % 256);
  }
  write("bytes", bytes);
  const std::string script = "cat bytes; head -c 500000 bytes >&2";
  const Result expected{0, bytes, bytes.substr(0, 500'000)};
  EXPECT_TRUE(rota({"run", "--", "sh", "-c", script}) == expected);
  EXPECT_TRUE(rota({"logs", "1"}) == expected);
  EXPECT_TRUE(rota({"logs", "-f", "1"}) == expected);
}

TEST_F(Logs, FollowFromBeforeTheStartToTheEnd) {
  const std::string job = submit("printf 'no newline'; " + kUntilReleased + "; echo !; exit 1",
                                 {"--suspend", "--retries", "1", "--backoff", "1ms"});
  EXPECT_EQ(rota({"logs", job}), (Result{0, "", ""}));
  Child follower = start({"logs", "-f", job});
  ok({"resume", job});
  follower.awaitOutput("no newline");
  release();
  EXPECT_EQ(follower.finish(), (Result{0, "no newline!\nno newline!\n", ""}));
}

TEST_F(Logs, SelectAPodAndAnAttempt) {
  const std::string job = submit(R"(
    echo $ROTA_RANK.$ROTA_ATTEMPT; touch said$ROTA_RANK
    until [ -e said0 -a -e said1 ]; do sleep 0.01; done; [ $ROTA_ATTEMPT = 2 ])",
                                 {"--replicas", "2", "--retries", "1", "--backoff", "1ms"});
  await(job, "finished");
  EXPECT_EQ(ok({"logs", job, "--pod", "worker-1"}), "1.1\n1.2\n");
  EXPECT_EQ(ok({"logs", job, "--attempt", "2"}), "[worker-0] 0.2\n[worker-1] 1.2\n");
  EXPECT_EQ(Json::ofLines(ok({"logs", job, "--pod", "worker-0", "--json"}))
                .each("job task pod attempt stream text"),
            (Words{"1 0 worker-0 1 stdout 0.1\n", "1 0 worker-0 2 stdout 0.2\n"}));
  EXPECT_TRUE(fails(rota({"logs", job, "--pod", "chief"}), 1, {"chief", "worker-0 to worker-1"}));
  EXPECT_TRUE(fails(rota({"logs", job, "--attempt", "3"}), 1, {"no attempt 3"}));
}

TEST_F(Logs, SayWhenTheyAreCut) {
  restartController({"--output-limit", "1Ki"});
  const Result live = rota({"run", "--", "seq", "100000"});
  EXPECT_EQ(live.code, 0);
  EXPECT_EQ(live.out, sequence(1, 1000).substr(0, 1024));
  EXPECT_TRUE(mentions(live.err, {"cut", "1Ki", "--output-limit"}));
  EXPECT_EQ(rota({"logs", "1"}), live);
  EXPECT_EQ(show("1").fields("pods.0.outputCut"), "true");
}

TEST_F(Wait, ExitsWith0OnceReached) {
  const std::string job = submit(kUntilReleased);
  EXPECT_EQ(rota({"wait", job, "--for", "Running"}), (Result{0, "", ""}));
  EXPECT_EQ(rota({"wait", job, "--for", "running", "--timeout", "0"}).code, 0);
  Child waiter = start({"wait", "--json", submit("true"), job});
  waiter.awaitOutput("\n");
  release();
  EXPECT_EQ(waiter.finish().code, 0);
  EXPECT_EQ(Json::ofLines(waiter.out()).each("id state"), (Words{"2 finished", "1 finished"}));
  EXPECT_EQ(rota({"wait", job, "--for", "Succeeded"}).code, 0);
}

TEST_F(Wait, ExitsWith1IfItNoLongerCanBe) {
  EXPECT_TRUE(fails(rota({"wait", submit("true"), submit("false")}), 1, {"job 2", "failed"}));
  EXPECT_EQ(rota({"wait", "2", "--for", "Failed"}).code, 0);
  EXPECT_EQ(rota({"wait", "1", "--for", "paused"}).code, 1);
  EXPECT_TRUE(fails(rota({"wait", "3"}), 1, {"no job 3"}));
}

TEST_F(Wait, ExitsWith124OnTimeout) {
  const std::string job = submit(kSleeper);
  EXPECT_TRUE(fails(rota({"wait", job, "--timeout", "50ms"}), 124, {"50ms", "job 1"}));
  EXPECT_EQ(rota({"wait", job, "--timeout", "0"}).code, 124);

  Child waiter = start(
      {"wait", "--json", submit("true", {"--suspend"}), job, "--for", "paused", "--timeout", "1s"});
  waiter.awaitOutput("\n");
  killController();
  EXPECT_EQ(waiter.finish().code, 124);
}

TEST_F(Reading, ListFiltersAndPages) {
  await(submit("true"), "finished");
  await(submit("false"), "failed");
  await(submit(kSleeper), "running");
  submit("true", {"--suspend"});
  const auto ids = [this](const Words& flags) { return ok(Words{"list", "--ids"} + flags); };
  EXPECT_EQ(ids({}), "3\n4\n");
  EXPECT_EQ(ids({"--all"}), "1\n2\n3\n4\n");
  EXPECT_EQ(ids({"--state", "failed"}), "2\n");
  EXPECT_EQ(ids({"--state", "paused"}), "4\n");
  EXPECT_EQ(ids({"--user", show("1").fields("owner"), "--queue", "default"}), "3\n4\n");
  EXPECT_EQ(ids({"--user", "someone"}) + ids({"--queue", "other"}), "");
  EXPECT_EQ(ids({"--all", "--after", "1", "--limit", "2"}), "2\n3\n");
  const Words table = linesOf(ok({"list", "--all"}));
  ASSERT_EQ(table.size(), 5);
  EXPECT_EQ(table[2].find("failed"), table[0].find("STATE"));
}

TEST_F(Reading, ListAndEventsGoOnPastOneReply) {
  // A thousand and five submissions from one process, which is quicker than from as many.
  Client client({.home = home});
  SubmitRequest request =
      Client::requestFor({.suspend = true, .roles = {{.name = "worker", .command = {"true"}}}});
  request.jobs.resize(1005, request.jobs[0]);
  ASSERT_EQ(client.submit(request).results.back().id, 1005);
  EXPECT_EQ(ok({"list", "--ids"}), sequence(1, 1005));
  ok(Words{"kill"} + linesOf(sequence(2, 1004)));
  EXPECT_EQ(ok({"list", "--ids"}), "1\n1005\n");
  EXPECT_EQ(json({"list", "--all"}).each("id"), linesOf(sequence(1, 1005)));
  EXPECT_EQ(linesOf(ok({"list", "--state", "killed", "--limit", "1001"})).size(), 1 + 1001);
  EXPECT_EQ(events().each("position"),
            linesOf(sequence(1, std::stoi(json({"status"}).fields("position")))));
}

TEST_F(Reading, EventsTellAJobsHistoryAndResumeFromAPosition) {
  const std::string job = submit("true");
  await(job, "finished");
  EXPECT_EQ(events({job}).each("type"), (Words{"JobSubmitted", "GangPlaced", "AttemptStarted",
                                               "AttemptEnded", "GangEnded", "JobEnded"}));
  EXPECT_EQ(ok({"events", "-f", job}), ok({"events", job}));
  const std::string position = json({"status"}).fields("position");
  Child follower = start({"events", "-f", "--json", "--after", position});
  submit("true", {"--suspend"});
  follower.awaitOutput("\n");
  EXPECT_EQ(Json::ofLines(follower.out()).fields("0.position 0.type 0.job"),
            concat(std::stoi(position) + 1, " JobSubmitted 2"));
  EXPECT_EQ(rota({"events", "-f", job, "--after", position}), (Result{0, "", ""}));
  EXPECT_TRUE(fails(rota({"events", "3"}), 1, {"no job 3"}));
}

TEST_F(Reading, JsonHasTheFieldsThatScriptsRelyOn) {
  await(submit("exit 3", {"--gpus", "2"}), "failed");
  const Json job = show("1");
  EXPECT_EQ(job.types("id priority exitCode retriesSpent"), "number number number number");
  EXPECT_EQ(job.types("name owner queue state reason message"),
            "string string string string string string");
  EXPECT_EQ(job["conditions.0"].types("type status reason message time"),
            "string boolean string string string");
  EXPECT_EQ(job["pods.0"].fields("name attempt state reason exitCode gpus"),
            "worker-0 1 failed NonZeroExit 3 [0,1]");
  EXPECT_EQ(job.fields("pods.0.node"), json({"nodes"}).fields("0.name"));
  EXPECT_EQ(json({"list", "--all"})["0"].fields("id name owner queue state"),
            job.fields("id name owner queue state"));
  EXPECT_EQ(json({"status", "--digest"}).types("version pid position http digest"),
            "string number number string string");
  EXPECT_EQ(json({"status"})["pid"].number(), controller->pid());
  EXPECT_EQ(events({"1"})["0"].types("position time type job"), "number string string number");

  std::tm time{};
  const std::string text = job.fields("conditions.0.time");
  ASSERT_NE(strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time), nullptr) << text;
  EXPECT_TRUE(text.ends_with('Z')) << text;
  EXPECT_NEAR(timegm(&time), std::time(nullptr), 300);
}

TEST_F(Reading, ShowTellsWhatRanAndHowItEnded) {
  await(submit("exit 3", {"--name", "train", "--gpus", "1"}), "failed");
  EXPECT_TRUE(mentions(ok({"show", "1"}), {"train", "failed", "Created, Failed", work,
                                           "sh -c 'exit 3'", "worker-0", "exited with code 3"}));
}

TEST_F(Reading, ColourAppearsOnlyOnATerminal) {
  await(submit("true"), "finished");
  const auto onTerminal = [this] {
    const local::Fd terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    EXPECT_EQ(unlockpt(terminal.get()), 0);
    Invocation why = invocation({"rota", "why", "1"});
    why.output = ptsname(terminal.get());
    Child(why).finish();
    std::string screen;
    for (char byte = 0; ::read(terminal.get(), &byte, 1) == 1;) {
      screen += byte;
    }
    return screen;
  };
  env["TERM"] = "xterm";
  EXPECT_TRUE(mentions(onTerminal(), {"\x1b[32mfinished"}));
  EXPECT_TRUE(mentions(ok({"why", "1"}), {"job 1 finished"}));
  env["NO_COLOR"] = "1";
  EXPECT_TRUE(mentions(onTerminal(), {"job 1 finished"}));
}

}  // namespace
}  // namespace rota::e2e
