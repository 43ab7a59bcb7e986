// The real engine writes a log, and what-if reads it.

#include "core/wording.h"
#include "test/sim/random.h"
#include "test/sim/world/world.h"
#include "test/unit/core/specs.h"
#include "test/unit/what_if/asking.h"
#include "tools/replay/what_if/recording.h"
#include "tools/replay/what_if/simulation.h"

namespace rota::what_if {
namespace {

class RecordedLog : public testing::Test {
 protected:
  RecordedLog() { world_.start(); }

  void join(const std::string& name, std::int64_t cpus) {
    world_.addNode(sim::machine(name, {.cpu = cpus * kWhole}));
    world_.drain();
  }

  /// Each of its attempts exits after so many seconds.
  JobId submit(JobSpec spec, Micros seconds, const std::string& user = "ann") {
    const JobResult result =
        world_.engine().submit({user}, {.jobs = {{std::move(spec)}}, .directory = "/"}).at(0);
    EXPECT_FALSE(result.refusal) << result.refusal->message;
    lengths_[result.id] = seconds * kSecond;
    world_.drain();
    return result.id;
  }

  void control(JobAction action, JobId job) {
    EXPECT_FALSE(world_.engine().control({"ann"}, {action, {job}}).at(0).refusal);
    world_.drain();
  }

  void pass(int seconds) {
    for (; seconds > 0; --seconds) {
      world_.wait(kSecond);
      while (endOne()) {
        world_.drain();
      }
    }
  }

  std::vector<Micros> recordedWaits() const {
    const Recording recording = recordingOf(world_.log);
    return waitsOf(recording.workload, recording.runs);
  }

  std::vector<Micros> waitsOn(std::size_t nodes, std::optional<Baseline> baseline = {}) const {
    Workload workload = recordingOf(world_.log).workload;
    resize(workload.nodes, nodes);
    return waitsOf(workload, simulate(workload, baseline));
  }

  std::string ask(Arguments arguments) const {
    arguments.emplace_back("home");
    return whatIf(arguments, [this](const auto& /*path*/) {
      return std::make_unique<sim::SimLog>(world_.log);
    });
  }

  sim::World world_;
  int exitCode_ = 0;

 private:
  bool endOne() {
    std::map<AttemptKey, sim::SimNode*> due;
    for (auto& [name, node] : world_.nodes) {
      for (const auto& [key, process] : node.processes()) {
        if (!process.launch.worker &&
            *process.startedAt + lengths_.at(key.job) <= world_.clock.wall()) {
          due[key] = &node;
        }
      }
    }
    if (!due.empty()) {
      due.begin()->second->end(due.begin()->first, {.code = exitCode_});
    }
    return !due.empty();
  }

  std::map<JobId, Micros> lengths_;
};

TEST_F(RecordedLog, CountsABookingAsAJobAndLeavesItsPoolOut) {
  join("a", 1);
  submit(specWith(1, {.cpu = kWhole}), 10);
  world_.attach({"ann", "python"});
  const CallsRequest request{
      .pool = {.command = {"work"}, .directory = "/", .setupTimeout = kSecond}};
  const JobResult calls =
      world_.engine().openCalls({"ann"}, specWith(1, {.cpu = kWhole}), request, "python", {});
  ASSERT_FALSE(calls.refusal) << calls.refusal->message;
  pass(4);
  world_.engine().staff({.wanted = {{calls.id, 1}}});
  world_.drain();
  pass(20);
  world_.engine().closeCalls(calls.id);
  world_.drain();

  EXPECT_EQ(recordingOf(world_.log).leftOut, 0);
  EXPECT_EQ(recordedWaits(), (std::vector<Micros>{0, 6}));
  EXPECT_EQ(waitsOn(2), (std::vector<Micros>{0, 0}));
}

TEST_F(RecordedLog, GivesTheRecordedWaitsIfNothingIsChanged) {
  for (const char* name : {"a", "b", "c"}) {
    join(name, 4);
  }
  sim::Random random(1);
  const auto below = [&random](std::uint32_t limit) {
    return static_cast<std::uint32_t>(random.below(limit));
  };
  for (JobId job = 1; job <= 60; ++job) {
    JobSpec spec = specWith(1 + below(3), {.cpu = (1 + below(4)) * kWhole});
    spec.priority = 100 + 50 * below(2);
    if (below(5) == 0) {
      spec.array = ArraySpec{.tasks = {{0, 2}}, .parallel = 2};
    }
    if (job > 1 && below(5) == 0) {
      spec.after = {job - 1};
    }
    if (below(2) == 0) {
      spec.timeLimit = 60 * kSecond;
    }
    submit(spec, 1 + below(40), concat("user", below(3)));
    pass(static_cast<int>(below(10)));
  }
  pass(2000);
  ASSERT_EQ(world_.state().jobs.size(), 0);
  EXPECT_GT(std::ranges::count_if(recordedWaits(), [](Micros wait) { return wait > 0; }), 30);
  EXPECT_EQ(waitsOn(3), recordedWaits());
  for (const Baseline baseline : {Baseline::fifo, Baseline::greedy, Baseline::easy}) {
    EXPECT_EQ(waitsOn(3, baseline).size(), recordedWaits().size());
    EXPECT_NE(waitsOn(3, baseline), recordedWaits());
  }
}

TEST_F(RecordedLog, IsSetBesideMoreNodesAndAQuota) {
  join("a", 1);
  submit(specWith(), 30);
  submit(specWith(), 30);
  submit(specWith(9), 30);
  pass(60);
  EXPECT_EQ(
      ask({"--nodes", "2", "--quota", "none", "--quota", "default:cpu=1"}),
      "POLICY      NODES  QUOTA          JOBS  MEAN  P99   MULTI-NODE  LONGEST  WAITED  "
      "UTILISATION\n"
      "(recorded)  1      -              2     15.0  30.0  -           30.0     50.0%   0.00%\n"
      "configured  2      none           2     0.0   0.0   -           0.0      0.0%    0.00%\n"
      "configured  2      default:cpu=1  2     15.0  30.0  -           30.0     50.0%   0.00%\n"
      "Waits are in seconds.\n"
      "Left out, for want of a duration or a size: 1 job.\n");
  EXPECT_SAYS(ask({"--json"}), R"("leftOut":1,"recorded":{"jobs":2,"meanWait":15,)");
}

TEST_F(RecordedLog, IsRefusedIfNothingRan) {
  submit(specWith(), 30);
  EXPECT_EQ(ask({}), "1: no job of this log has run on a node");
}

TEST_F(RecordedLog, KeepsTheTimesAtWhichANodeTookNoWork) {
  submit(specWith(), 5);
  pass(10);
  join("a", 1);
  world_.engine().controlNodes({"root", true}, {NodeAction::drain, {"a"}});
  submit(specWith(), 5);
  pass(20);
  world_.engine().controlNodes({"root", true}, {NodeAction::enable, {"a"}});
  world_.drain();
  pass(5);
  EXPECT_EQ(recordedWaits(), (std::vector<Micros>{10, 20}));
  EXPECT_EQ(waitsOn(1), recordedWaits());
  EXPECT_EQ(waitsOn(2), (std::vector<Micros>{0, 0}));
}

TEST_F(RecordedLog, CountsFailedAttemptsAndNoTimeSpentPaused) {
  join("a", 1);
  JobSpec spec = specWith();
  spec.suspend = true;
  spec.retries = 1;
  const JobId job = submit(spec, 7);
  pass(100);
  control(JobAction::resume, job);
  exitCode_ = 1;
  pass(30);
  const Recording recording = recordingOf(world_.log);
  EXPECT_EQ(recording.workload.jobs.at(0).lengths.at(0), 14 * kSecond);
  EXPECT_EQ(recordedWaits(), std::vector<Micros>{0});
}

TEST_F(RecordedLog, PreemptsAgainAndRunsTheVictimFromItsStart) {
  join("a", 1);
  JobSpec borrower = specWith();
  borrower.preemptible = true;
  submit(borrower, 50);
  pass(20);
  submit(specWith(), 10);
  pass(100);
  const Recording recording = recordingOf(world_.log);
  EXPECT_EQ(recording.workload.jobs.at(0).lengths.at(0), 50 * kSecond);
  const GangRun victim = simulate(recording.workload).at({1, 0});
  EXPECT_EQ(victim.lastStart - victim.firstStart, 30 * kSecond);
  EXPECT_EQ(waitsOn(1), (std::vector<Micros>{0, 0}));
  EXPECT_EQ(waitsOn(1, Baseline::greedy), (std::vector<Micros>{0, 30}));
}

TEST_F(RecordedLog, TakesEachPodOfAServiceAsAJob) {
  join("a", 1);
  join("b", 1);
  JobSpec service = specWith();
  service.kind = JobKind::service;
  const JobId job = submit(service, 1000);
  pass(10);
  EXPECT_FALSE(world_.engine().scale({"ann"}, {job, {{"worker", 2}}}));
  world_.drain();
  pass(30);
  control(JobAction::kill, job);
  EXPECT_EQ(waitsOn(2), (std::vector<Micros>{0, 0}));
  EXPECT_EQ(waitsOn(1), (std::vector<Micros>{0, 30}));
}

}  // namespace
}  // namespace rota::what_if
