#include <sys/wait.h>

#include <algorithm>
#include <cstdio>

#include "test/paths.h"
#include "test/unit/replay/recorded_home.h"

namespace rota {
namespace {

struct Outcome {
  int exitCode = 0;
  std::string output;  // Of both streams.

  std::size_t lines() const { return std::ranges::count(output, '\n'); }
  bool says(const std::string& part) const { return output.find(part) != std::string::npos; }
};

class ReplayProgram : public RecordedHome {
 protected:
  Outcome run(const std::string& arguments, const std::string& within = "") const {
    const std::string line =
        "'" + binDir() + "/rota-replay' " + arguments + " '" + (home / within).string() + "' 2>&1";
    FILE* pipe = popen(line.c_str(), "r");
    Outcome outcome;
    for (int byte = fgetc(pipe); byte != EOF; byte = fgetc(pipe)) {
      outcome.output += static_cast<char>(byte);
    }
    const int status = pclose(pipe);
    outcome.exitCode = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return outcome;
  }
};

TEST_F(ReplayProgram, GivesTheLiveDigestAtEveryPosition) {
  store();
  for (Position position = 0; position < digests.size(); ++position) {
    EXPECT_EQ(run("digest --at " + std::to_string(position)).output, digests[position] + "\n");
  }
  EXPECT_EQ(run("digest").output, digests.back() + "\n");
  EXPECT_EQ(run("digest --json").output, R"({"position":20,"digest":")" + digests.back() + "\"}\n");
}

TEST_F(ReplayProgram, PrintsOneEventALineWithoutSecretsOrEscapes) {
  store();
  for (const char* arguments : {"events", "events --json"}) {
    const Outcome events = run(arguments);
    EXPECT_EQ(events.exitCode, 0);
    EXPECT_EQ(events.lines(), 20U);
    EXPECT_TRUE(events.says("JobSubmitted"));
    EXPECT_FALSE(events.says("hunter2"));
    EXPECT_FALSE(events.says("\x1b"));
  }
  EXPECT_EQ(run("events --job 2").lines(), 6U);
  EXPECT_EQ(run("events --job 9").exitCode, 1);
}

TEST_F(ReplayProgram, ShowsTheStateAtAPosition) {
  store();
  EXPECT_TRUE(run("state --at 6 --json").says(R"("state":"running")"));
  EXPECT_TRUE(run("state").says("waits"));
  EXPECT_FALSE(run("state --at 6").says("waits"));
}

TEST_F(ReplayProgram, ShowsNoStateFromInsideACommand) {
  store();
  for (const Batch& batch : batches) {
    const Position last = batch.events.back().position;
    for (const Event& event : batch.events) {
      const Outcome state = run("state --json --at " + std::to_string(event.position));
      EXPECT_EQ(state.exitCode, 0) << event.position;
      EXPECT_TRUE(state.says(digests[last])) << state.output;
      EXPECT_EQ(state.says("is part of a command"), event.position != last);
    }
  }
}

TEST_F(ReplayProgram, VerifyExitsZeroWhenAllIsWell) {
  store();
  const Outcome verdict = run("verify");
  EXPECT_EQ(verdict.exitCode, 0);
  EXPECT_TRUE(verdict.says("ok: 20 events, 1 snapshot, 2 archived jobs")) << verdict.output;
}

TEST_F(ReplayProgram, VerifyExitsOneAtAFault) {
  ++snapshot.cluster.epoch;
  store();
  const Outcome verdict = run("verify");
  EXPECT_EQ(verdict.exitCode, 1);
  EXPECT_TRUE(verdict.says("position 10")) << verdict.output;
}

TEST_F(ReplayProgram, NamesTheEndForAPositionPastIt) {
  store();
  const Outcome outcome = run("digest --at 21");
  EXPECT_EQ(outcome.exitCode, 1);
  EXPECT_TRUE(outcome.says("past the log's end, at 20")) << outcome.output;
  EXPECT_EQ(run("digest --at soon").exitCode, 2);
}

TEST_F(ReplayProgram, ExplainsAWrongDirectory) {
  EXPECT_TRUE(run("events").says("is not a Rota home"));
  EXPECT_EQ(run("events").exitCode, 2);
  EXPECT_TRUE(run("events", "absent").says("is not a directory"));
  store();
  EXPECT_TRUE(run("events", "store").says("Give the directory above it"));
}

}  // namespace
}  // namespace rota
