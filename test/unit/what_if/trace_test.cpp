#include "test/unit/what_if/asking.h"
#include "tools/replay/what_if/simulation.h"

namespace rota::what_if {
namespace {

// On two nodes of 8. Job 2 needs both; job 3 ends before job 1 does, and job 4 after.
const std::string kFourJobs =
    "submission_time,duration,num_gpu\n0,100,8\n10,50,16\n20,30,8\n30,200,8\n";

std::vector<Micros> waitsUnder(std::optional<Baseline> baseline, const std::string& trace) {
  Workload workload = workloadOf(readJobTrace({"t.csv", trace}), 8);
  resize(workload.nodes, 2);
  return waitsOf(workload, simulate(workload, baseline));
}

TEST(Baselines, DifferInWhoMayOvertake) {
  EXPECT_EQ(waitsUnder(Baseline::fifo, kFourJobs), (std::vector<Micros>{0, 90, 130, 120}));
  EXPECT_EQ(waitsUnder(Baseline::greedy, kFourJobs), (std::vector<Micros>{0, 240, 0, 20}));
  EXPECT_EQ(waitsUnder(Baseline::easy, kFourJobs), (std::vector<Micros>{0, 90, 0, 120}));
}

TEST(Baselines, EasyLetsALongJobHaveOnlyWhatTheBlockedOneLeaves) {
  // Job 3 will leave 2 GPUs of the first node.
  EXPECT_EQ(waitsUnder(Baseline::easy,
                       "submission_time,duration,num_gpu\n"
                       "0,100,4\n0,900,8\n1,10,6\n2,500,2\n3,500,2\n"),
            (std::vector<Micros>{0, 0, 99, 0, 107}));
}

TEST(Baselines, AreNotHeldUpByAJobThatCouldNeverRun) {
  EXPECT_EQ(waitsUnder(Baseline::fifo, "submission_time,duration,num_gpu\n0,9,17\n1,0,16\n1,9,9\n"),
            (std::vector<Micros>{0, 0}));
}

TEST(RealScheduler, FillsAGapOnlyIfTimeLimitsShowOne) {
  EXPECT_EQ(waitsUnder({}, kFourJobs), (std::vector<Micros>{0, 90, 130, 120}));
  EXPECT_EQ(waitsUnder({},
                       "submission_time,duration,num_gpu,time_limit\n"
                       "0,100,8,100\n10,50,16,50\n20,30,8,30\n30,200,8,200\n"),
            (std::vector<Micros>{0, 90, 0, 120}));
}

TEST(WhatIfCommand, SetsResultsSideBySide) {
  const ScratchFile trace("jobs.csv", kFourJobs);
  EXPECT_EQ(whatIf({"--nodes", "2", "--nodes", "1", "--policy", "greedy", "--policy", "easy",
                    trace.path}),
            "POLICY  NODES  JOBS  MEAN  P99    MULTI-NODE  LONGEST  WAITED  UTILISATION\n"
            "greedy  2      4     65.0  240.0  240.0       240.0    50.0%   66.67%\n"
            "easy    2      4     52.5  120.0  90.0        120.0    50.0%   66.67%\n"
            "greedy  1      3     60.0  100.0  -           100.0    66.7%   100.00%\n"
            "easy    1      3     60.0  100.0  -           100.0    66.7%   100.00%\n"
            "Waits are in seconds.\n"
            "Under greedy on 1 node, 1 job could never start, which its waits leave out.\n"
            "Under easy on 1 node, 1 job could never start, which its waits leave out.\n");
}

TEST(WhatIfCommand, PrintsJsonUnderAQuota) {
  const ScratchFile trace("jobs", kFourJobs);
  for (const char* policy : {"default", "fifo", "greedy", "easy", "fifo,spread"}) {
    EXPECT_SAYS(whatIf({"--trace", trace.path, "--nodes", "4", "--gpus-per-node", "8", "--quota",
                        "gpu=8", "--policy", policy, "--json"}),
                R"("quota":"gpu=8","jobs":3,"meanWait":60,"p99Wait":100,"multiNodeMeanWait":null,)"
                R"("longestWait":100,"sumOfWaits":180.0,"waited":2,"neverStarted":1,)");
  }
}

TEST(WhatIfCommand, TakesTheProcessorsOfAnSwfTraceAsOneNodeOrAsTold) {
  const ScratchFile trace("jobs.swf",
                          "; MaxProcs: 8\n"
                          "1 0 0 100 5 -1 -1 5 -1 -1 1 1 1 -1 1 -1 -1 -1\n"
                          "2 0 0 100 3 -1 -1 3 -1 -1 1 1 1 -1 1 -1 -1 -1\n");
  EXPECT_SAYS(whatIf({"--json", trace.path}), R"("nodes":1,"quota":"","jobs":2,"meanWait":0,)");
  EXPECT_SAYS(whatIf({"--json", "--nodes", "2", "--cpus-per-node", "4", trace.path}),
              R"("jobs":2,"meanWait":50,)");
  EXPECT_SAYS(whatIf({"--nodes", "2", trace.path}), "2: --nodes and --cpus-per-node go together");
}

TEST(WhatIfCommand, SaysWhatIsWrongWithAQuestion) {
  const ScratchFile trace("jobs.csv", kFourJobs);
  const auto with = [&trace](const std::string& flag, const std::string& value) {
    return whatIf({"--nodes", "2", flag, value, trace.path});
  };
  EXPECT_EQ(whatIf({}), "2: name one log or one trace");
  EXPECT_SAYS(whatIf({trace.path}), "does not say how large its cluster was");
  EXPECT_SAYS(whatIf({"--nodes", "2", trace.path + ".csv"}), "2: cannot read ");
  EXPECT_SAYS(with("--policy", "sjf"), "2: --policy: there is no policy \"sjf\"");
  EXPECT_SAYS(with("--nodes", "0"), "must be at least 1");
  EXPECT_SAYS(with("--quota", "8"), "is no quota");
  EXPECT_SAYS(with("--quota", "gpus=8"), "2: --quota: no node has \"gpus\"");
  EXPECT_SAYS(with("--quota", "lab:gpu=8"), "2: --quota: there is no queue \"lab\"");
  EXPECT_SAYS(with("--seeds", "5-4"), "is no range");
}

TEST(WhatIfCommand, PacksPodsUntilTheirCpusStrandGpus) {
  const ScratchFile nodes("nodes.csv", "cpu_milli,memory_mib,gpu\n3000,9,2\n9000,9,2\n");
  const ScratchFile pods("pods.csv", "cpu_milli,memory_mib,num_gpu,gpu_milli\n1000,1,1,500\n");
  // The first node holds three such pods and the second four, in any order.
  for (const char* policy : {"default", "first-fit", "best-fit", "fgd"}) {
    EXPECT_SAYS(
        whatIf(
            {"--placement", nodes.path, "--policy", policy, "--seeds", "7", "--json", pods.path}),
        R"([{"seed":7,"pods":10,"allocatedAt100":87.5,"allocatedAt130":87.5,"allocatedGpus":3.5}])");
  }
  EXPECT_EQ(whatIf({"--placement", nodes.path, pods.path}),
            "POLICY   AT 100%  AT 130%  LOWEST  HIGHEST  DEVIATION\n"
            "default  87.50%   87.50%   87.50%  87.50%   0.00\n"
            "GPUs allocated when so much had been asked for, over 10 seeds.\n");
}

}  // namespace
}  // namespace rota::what_if
