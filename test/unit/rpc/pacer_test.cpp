#include "rpc/server/pacer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <thread>

#include "rpc/server/event_loop.h"
#include "rpc/server/heartbeat.h"

namespace rota {
namespace {

class Pacing : public testing::Test {
 protected:
  Pacing() {
    loop.timeTurns([this](Micros /*busy*/) { ++turn; });
  }

  /// Lines that many pieces of work up, and returns the loop's turn in which each was done.
  std::vector<int> turnsOf(Pacer& pacer, int count, std::chrono::milliseconds cost) {
    std::vector<int> turns;
    std::list<kj::Promise<void>> pieces;
    for (int piece = 0; piece < count; ++piece) {
      auto work = [this, &turns, piece, count, cost] {
        EXPECT_EQ(std::ssize(turns), piece);
        std::this_thread::sleep_for(cost);
        turns.push_back(turn);
        if (piece + 1 == count) {
          loop.stop();
        }
      };
      pieces.push_back(pacer.turn().then(std::move(work)).eagerlyEvaluate(nullptr));
    }
    loop.run();
    return turns;
  }

  static kj::Promise<void> flood() {
    return kj::evalLater([] { return flood(); });
  }

  EventLoop loop;
  int turn = 0;
};

TEST_F(Pacing, TheLoopTurnsBetweenCostlyPieces) {
  Pacer pacer(loop.uv(), std::chrono::hours(1));
  const std::vector<int> turns = turnsOf(pacer, 40, std::chrono::milliseconds(2));
  EXPECT_GE(turns.back() - turns.front(), 20);
}

TEST_F(Pacing, AStallOfTheLoopIsNotFollowedByAnother) {
  Pacer pacer(loop.uv(), std::chrono::hours(1));
  const auto stall = pacer.turn()
                         .then([] { std::this_thread::sleep_for(std::chrono::milliseconds(200)); })
                         .eagerlyEvaluate(nullptr);
  const std::vector<int> turns = turnsOf(pacer, 20, std::chrono::milliseconds(2));
  EXPECT_EQ(std::ranges::adjacent_find(turns), turns.end());
}

TEST_F(Pacing, CheapPiecesShareATurn) {
  Pacer pacer(loop.uv(), std::chrono::hours(1));
  const std::vector<int> turns = turnsOf(pacer, 1000, {});
  EXPECT_LT(turns.back() - turns.front(), 500);
}

TEST_F(Pacing, WhatIsOverdueGoesAtOnce) {
  Pacer pacer(loop.uv(), {});
  const std::vector<int> turns = turnsOf(pacer, 20, std::chrono::milliseconds(2));
  // The loop itself ends a long turn after 16 promises.
  EXPECT_LE(turns.back() - turns.front(), 3);
}

TEST_F(Pacing, NeitherAFloodNorADroppedTurnHoldsUpTheLine) {
  Pacer pacer(loop.uv(), std::chrono::hours(1));
  const auto others = flood().eagerlyEvaluate(nullptr);
  static_cast<void>(pacer.turn());
  const std::vector<int> turns = turnsOf(pacer, 100, {});
  EXPECT_EQ(turns.size(), 100U);
}

TEST(WaitInLine, APingIsAnsweredWithinTheSilenceLimitOfAnyNodeTimeout) {
  for (const int seconds : {0, 1, 3, 9, 12, 60, 3600}) {
    const Micros limit = heartbeat::silenceLimit(seconds * kSecond);
    EXPECT_LT(limit / heartbeat::kBeats + heartbeat::longestWaitInLine(seconds * kSecond), limit);
  }
  EXPECT_EQ(heartbeat::longestWaitInLine(60 * kSecond), 4 * kSecond);
}

}  // namespace
}  // namespace rota
