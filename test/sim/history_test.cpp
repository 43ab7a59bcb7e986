// rota-replay's readers, over logs with every feature and fault that the simulator draws.

#include <gtest/gtest.h>

#include <sstream>

#include "core/events.h"
#include "core/replay.h"
#include "core/wording.h"
#include "plugins/formats/json.h"
#include "test/sim/simulation.h"
#include "test/sim/world/sim_log.h"
#include "tools/replay/difference.h"
#include "tools/replay/export_file.h"
#include "tools/replay/moment.h"
#include "tools/replay/past.h"
#include "tools/replay/report.h"
#include "tools/replay/timeline.h"
#include "tools/replay/verify.h"

namespace rota::sim {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::uint64_t kHistorySeeds = 2;
#else
constexpr std::uint64_t kHistorySeeds = 25;
#endif

std::string exportOf(const std::vector<std::string>& events, bool masked) {
  const Witnesses none;
  SimLog log(none);
  log.events = events;
  std::ostringstream out;
  writeExport(log, events.size(), masked, out);
  return out.str();
}

Source sourceOf(const std::string& exported) {
  std::istringstream lines(exported);
  auto log = std::make_unique<ExportedLog>(lines, 0);
  const Position end = log->end();
  return {std::move(log), end};
}

void forEachLog(const std::function<void(const std::vector<std::string>&)>& check) {
  Coverage coverage;
  for (std::uint64_t seed = 1; seed <= kHistorySeeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    EXPECT_NO_THROW(check(simulate(seed, coverage).events));
  }
}

TEST(SimulatedHistory, AnExportReadsBackAsTheSameEvents) {
  forEachLog([](const std::vector<std::string>& events) {
    const Source source = sourceOf(exportOf(events, false));
    ASSERT_EQ(source.end(), events.size());
    source.scanEvents(0, std::nullopt, [&events](const Event& event) {
      EXPECT_EQ(event.pack(), events[event.position - 1]) << toJson(event);
      return !testing::Test::HasFailure();
    });
  });
}

TEST(SimulatedHistory, AMaskedExportVerifiesAndGivesTheSameFigures) {
  forEachLog([](const std::vector<std::string>& events) {
    const std::string text = exportOf(events, true);
    for (const char* name : {"\"n1\"", "\"ada\"", "\"root\"", "/shared", "canary-"}) {
      EXPECT_EQ(text.find(name), std::string::npos) << name;
    }
    const Source masked = sourceOf(text);
    EXPECT_EQ(verify(masked).events, events.size());
    const Window all{.last = events.size()};
    const Report expected = reportOn(sourceOf(exportOf(events, false)), all);
    const Report report = reportOn(masked, all);
    EXPECT_EQ(report.waits, expected.waits);
    EXPECT_EQ(report.jobs, expected.jobs);
    EXPECT_DOUBLE_EQ(report.gpu.used, expected.gpu.used);
  });
}

TEST(SimulatedHistory, ReportsOnTwoHalvesAddUpToTheWhole) {
  forEachLog([](const std::vector<std::string>& events) {
    const Source source = sourceOf(exportOf(events, false));
    const Position middle = lastEventOfCommand(source, source.end() / 2);
    const Report whole = reportOn(source, {.last = source.end()});
    const Report first = reportOn(source, {.last = middle});
    const Report second = reportOn(source, {middle, source.end(), first.to.time});
    EXPECT_NEAR(first.cpu.offered + second.cpu.offered, whole.cpu.offered, 1e-6);
    EXPECT_EQ(whole.cpu.undecided, 0);
    std::uint64_t submitted = 0;
    source.scanEvents(0, std::nullopt, [&submitted](const Event& event) {
      submitted += isA<JobSubmitted>(event) ? 1 : 0;
      return true;
    });
    const Outcomes& jobs = whole.jobs;
    EXPECT_EQ(jobs.finished + jobs.failed + jobs.killed + jobs.unfinished, submitted);
  });
}

TEST(SimulatedHistory, ATimelinesLanesAreInOrderAndItsTraceIsJson) {
  forEachLog([](const std::vector<std::string>& events) {
    const Source source = sourceOf(exportOf(events, false));
    const Timeline timeline = timelineOf(source, {.last = source.end()}, {.mostBars = 100'000});
    for (const std::vector<Row>* rows : {&timeline.jobs, &timeline.nodes}) {
      for (const Row& row : *rows) {
        for (const std::vector<Bar>& lane : row.lanes) {
          Micros last = timeline.from.time;
          for (const Bar& bar : lane) {
            EXPECT_TRUE(last <= bar.from && bar.from <= bar.to && bar.to <= timeline.to.time)
                << row.name;
            last = bar.to;
          }
        }
      }
    }
    std::ostringstream trace;
    writeTrace(timeline, trace);
    EXPECT_TRUE(isJson(trace.str()));
  });
}

TEST(SimulatedHistory, EachJobIsExplainedAndComparedAtAPastMoment) {
  forEachLog([](const std::vector<std::string>& events) {
    const Source source = sourceOf(exportOf(events, false));
    const Position middle = lastEventOfCommand(source, source.end() / 2);
    const State state = replay(source, middle).state;
    source.scanEvents(0, std::nullopt, [&](const Event& event) {
      if (isA<JobSubmitted>(event)) {
        EXPECT_NE(explainAt(source, state, std::nullopt, *event.job, std::nullopt).message, "");
      }
      return event.position < middle;
    });
    EXPECT_TRUE(differenceOf(source, middle, middle).changes.empty());
    EXPECT_FALSE(differenceOf(source, 0, middle).changes.empty());
  });
}

}  // namespace
}  // namespace rota::sim
