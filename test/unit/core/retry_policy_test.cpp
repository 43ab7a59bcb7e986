#include "core/retry_policy.h"

#include <gtest/gtest.h>

#include "core/wording.h"
#include "test/unit/core/specs.h"

namespace rota {
namespace {

/// A gang of two workers and a daemon, whose pods were all stopped unless a test says otherwise.
class RetryPolicy : public testing::Test {
 protected:
  RetryPolicy() {
    spec_.retries = 1000;
    spec_.roles.push_back({.name = "server", .daemon = true});
    for (const char* role : {"worker", "worker", "server"}) {
      gang_.pods.push_back({.role = role, .state = PodState::stopped});
    }
  }

  void end(std::uint32_t rank, PodState state, Reason reason, Micros time = 0) {
    Pod& pod = gang_.pods.at(rank);
    pod.state = state;
    pod.reason = reason;
    pod.exit = Exit{.endedAt = time};
  }

  std::string fate(Micros now = 0) const {
    const Job job{.submission = Shared(Submission{.spec = spec_}), .state = state_};
    const Event::Body body = fateOf(job, gang_, now);
    if (const auto* ended = std::get_if<GangEnded>(&body)) {
      return std::string(nameOf(ended->outcome));
    }
    const auto& again = std::get<GangRequeued>(body);
    return concat(again.charged ? "charged" : "free", " after ", formatDuration(again.backoff));
  }

  JobSpec spec_ = specWith(2);
  JobState state_ = JobState::running;
  Gang gang_{.unfinishedPods = 2, .stopReason = Reason::peerFailed};
};

TEST_F(RetryPolicy, DoublesTheBackoffUpToFiveMinutesUntilTheRetriesAreSpent) {
  end(0, PodState::failed, Reason::nonZeroExit);
  for (const auto& [spent, expected] : {std::pair{0, "charged after 1s"},
                                        {1, "charged after 2s"},
                                        {8, "charged after 4m16s"},
                                        {999, "charged after 5m"},
                                        {1000, "failed"}}) {
    gang_.retriesSpent = spent;
    EXPECT_EQ(fate(), expected);
  }
}

TEST_F(RetryPolicy, KeepsABackoffThatIsZeroOrLongerThanFiveMinutes) {
  end(0, PodState::failed, Reason::outOfMemory);
  gang_.retriesSpent = 3;
  spec_.backoff = 0;
  EXPECT_EQ(fate(), "charged after 0s");
  spec_.backoff = 3600 * kSecond;
  EXPECT_EQ(fate(), "charged after 1h");
}

TEST_F(RetryPolicy, DoesNotRetryATimeLimit) {
  end(1, PodState::failed, Reason::timeLimit);
  EXPECT_EQ(fate(), "failed");
}

TEST_F(RetryPolicy, BlamesTheEarliestFailureButALossBeforeAll) {
  end(0, PodState::failed, Reason::nonZeroExit, 20);
  end(1, PodState::failed, Reason::signaled, 10);
  end(2, PodState::failed, Reason::nonZeroExit, 5);
  EXPECT_EQ(culpritOf(spec_, gang_), 1U);
  end(2, PodState::failed, Reason::startFailed, 5);
  EXPECT_EQ(culpritOf(spec_, gang_), 2U);
  end(0, PodState::lost, Reason::nodeLost, 30);
  EXPECT_EQ(culpritOf(spec_, gang_), 0U);
  EXPECT_EQ(fate(), "free after 0s");
}

TEST_F(RetryPolicy, SlowsAStreakOfLossesUntilAnAttemptLastsTenMinutes) {
  spec_.retries = 0;
  end(0, PodState::lost, Reason::supervisorLost);
  gang_.losses = 3;
  EXPECT_EQ(fate(599 * kSecond), "free after 4s");
  EXPECT_EQ(fate(600 * kSecond), "free after 0s");
}

TEST_F(RetryPolicy, FailsALossWithoutRetryLostWhateverRetriesAreLeft) {
  spec_.retryLost = false;
  end(0, PodState::lost, Reason::nodeRebooted);
  EXPECT_EQ(fate(), "failed");
}

TEST_F(RetryPolicy, ChargesAFailureOnlyIfItCameBeforeThePause) {
  state_ = JobState::pausing;
  end(0, PodState::failed, Reason::nonZeroExit);
  EXPECT_EQ(fate(), "charged after 1s");
  gang_.stopReason = Reason::paused;
  EXPECT_EQ(fate(), "free after 0s");
}

TEST_F(RetryPolicy, LetsAKillEndAllButFinishedWork) {
  state_ = JobState::killing;
  end(0, PodState::failed, Reason::nonZeroExit);
  EXPECT_EQ(fate(), "killed");
  gang_.unfinishedPods = 0;
  EXPECT_EQ(fate(), "finished");
}

}  // namespace
}  // namespace rota
