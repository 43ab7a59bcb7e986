#include <gtest/gtest.h>

#include "core/invariant.h"
#include "core/job_table.h"
#include "core/replay.h"
#include "core/spec.h"
#include "core/task_ranges.h"
#include "test/sim/world/world.h"
#include "test/unit/core/specs.h"

namespace rota {
namespace {

template <typename Record>
bool survives(const Record& record) {
  return Record::unpack(record.pack()) == record;
}

template <typename... Bodies>
void expectEachSurvives(const std::variant<std::monostate, Bodies...>& /*types*/) {
  for (const Event& event : {Event{1, -2, 3, 4, true, Bodies()}...}) {
    EXPECT_TRUE(survives(event)) << event.type();
  }
}

TEST(Codec, KeepsEveryTypeOfEvent) { expectEachSurvives(Event::Body()); }

TEST(Codec, KeepsAnyBytesInText) {
  EXPECT_TRUE(survives(Role{.command = {"", "\xff\xfe", "日本語", std::string("a\0b", 3)}}));
}

TEST(Codec, TellsZeroAndEmptyFromAbsentAndDefault) {
  EXPECT_TRUE(survives(Exit{.code = 0}));
  EXPECT_TRUE(survives(Exit{.code = std::nullopt}));
  EXPECT_TRUE(survives(GangEnded{.failedRank = 0}));
  EXPECT_TRUE(survives(Role{.name = "", .replicas = 0, .resources = Resources()}));
  EXPECT_TRUE(survives(JobSpec{.queue = "", .backoff = 0, .retryLost = false}));
}

TEST(Codec, KeepsAJobOfTheLargestSize) {
  Job job{.submission = Shared(Submission{"ann", specWith(kMaxPods)})};
  job.gangs[7] = {.task = 7, .pods = std::vector(kMaxPods, Pod{"worker", 1, {"n1"}})};
  EXPECT_TRUE(survives(job));
}

TEST(Codec, GivesEqualBytesForEqualTasksHoweverTheyCame) {
  Job edited;
  for (const TaskId task : {9, 1, 5, 3, 2}) {
    insert(edited.failedTasks, task);
  }
  EXPECT_EQ(edited.pack(), (Job{.failedTasks = {{1, 3}, {5, 5}, {9, 9}}}.pack()));
  EXPECT_TRUE(survives(edited));
}

TEST(Codec, ThrowsAtARecordThatIsCutShort) {
  const std::string bytes = specWith().pack();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_ANY_THROW(JobSpec::unpack(bytes.substr(0, size))) << size;
  }
}

std::string damageFoundAfter(const std::function<void(std::vector<std::string>&)>& damage) {
  sim::World world;
  world.start();
  world.ask({{"ann"}, SubmitRequest{{{specWith()}, {specWith()}}, "/"}});
  world.drain();
  damage(world.log.events);
  try {
    replay(world.log);
    return "";
  } catch (const Corruption& found) {
    return found.what();
  }
}

TEST(Replay, NamesThePositionOfDamage) {
  const auto withLast = [](const Event& event) {
    return damageFoundAfter([&event](auto& events) { events.back() = event.pack(); });
  };
  EXPECT_EQ(damageFoundAfter([](auto& events) { events.erase(events.begin() + 2); }),
            "the log is damaged: position 3 is missing, and 4 is in its place");
  EXPECT_EQ(withLast({.position = 4, .job = 1, .body = JobResumed()}),
            "the JobResumed event at position 4 cannot be applied: it is not paused");
  EXPECT_EQ(withLast({.position = 4, .clock = -1, .body = ControllerStarted()}),
            "the ControllerStarted event at position 4 cannot be applied: its clock goes back");
  EXPECT_EQ(withLast({.position = 4, .job = 9, .body = JobSubmitted{Shared(Submission())}}),
            "the JobSubmitted event at position 4 cannot be applied: it has no spec with a role");
  EXPECT_EQ(withLast({.position = 4, .job = 9, .body = JobRetried{"", Shared(Job{.id = 9})}}),
            "the JobRetried event at position 4 cannot be applied: it has no spec with a role");
}

TEST(Snapshot, DoesNotChangeWithTheJobsThatItShares) {
  Snapshot live;
  for (const JobId id : {1, 2, 200}) {
    live.jobs.insert({.id = id});
  }
  const Snapshot copy = live;
  const std::string digest = digestOf(live);
  live.jobs.edit(1).priority = 5;
  EXPECT_NE(digestOf(live), digest);
  live.jobs.take(200);
  live.jobs.insert({.id = 3});
  EXPECT_EQ(digestOf(copy), digest);
}

}  // namespace
}  // namespace rota
