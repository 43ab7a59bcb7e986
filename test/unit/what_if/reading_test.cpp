#include "plugins/formats/document.h"
#include "plugins/formats/traces/packing_trace.h"
#include "test/unit/what_if/asking.h"

namespace rota::what_if {
namespace {

const std::string kHeader = "job_id,submission_time,duration,num_gpu\n";

template <typename Read>
std::string refusalOf(Read read, const std::string& text, const std::string& name = "t.csv") {
  try {
    read(TraceFile(name, text));
  } catch (const FileError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(CsvTrace, ReadsTheSameHoweverItWasSaved) {
  const std::vector<TracedJob> jobs{{5 * kSecond, 1200 * kSecond, 16},
                                    {7 * kSecond, 90 * kSecond + kSecond / 2, 1}};
  for (const std::string& text : std::vector<std::string>{
           kHeader + "a,5,1200,16\nb,7,90.5,1\n",
           kHeader + "b,7,90.5,1\n" + kHeader + "a,5.0,1.200E+03,16.00",
           "\xef\xbb\xbfsubmission_time,duration,num_gpu\r\n5,1200,16\r\n7,90.5,1\r\n",
           "submission_time,duration,num_gpu\r5,1200,16\r7,90.5,1\r",
           ";;\nMarch, all teams;;\nNum GPU;Duration;Submission Time\n16;1200;5\n;;\n1;90,5;7\n",
           "submission_time\tduration\tnum_gpu\t\n 5 \t1200\t16\t\n7\t90.5\t1\t\n",
           kHeader + "\"a, \"\"the\"\"\nfirst\",\"5\",\"1200\",\"16\"\n5\" disk,7,90.5,1,,\n"}) {
    EXPECT_EQ(readJobTrace({"t.csv", text}).jobs, jobs) << text;
  }
}

TEST(CsvTrace, TakesUsersAndLimitsAndLeavesOutJobsWithoutGpus) {
  const JobTrace trace = readJobTrace(
      {"t.csv", "submission_time,duration,num_gpu,user,time_limit\n1,2,3,ann,60\n1,2,0,,\n1,5,1"});
  EXPECT_EQ(trace.jobs, (std::vector<TracedJob>{{kSecond, 2 * kSecond, 3, "ann", 60 * kSecond},
                                                {kSecond, 5 * kSecond, 1}}));
  EXPECT_EQ(trace.leftOut, 1);
}

TEST(CsvTrace, RefusesWhatItWouldHaveToGuess) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {kHeader + "a,\"5,810\",9,1", "t.csv:2: submission_time: \"5,810\" may be thousands"},
           {"submission_time;duration;num_gpu\n5.810;9;1", "\"5.810\" may be thousands"},
           {kHeader + "a,5,810,9,1", "t.csv:2: this row has 5 cells, and the header 4"},
           {kHeader + "a,5.14E+06,9,1", "may have lost its last digits"},
           {kHeader + "a,3/4/2021,9,1", "is not a plain number"},
           {kHeader + "a,nan,9,1", "is not a plain number"},
           {kHeader + "a,1,-9,1", "duration: \"-9\" is not from 0 to"},
           {kHeader + "a,1,9,1.5", "num_gpu: \"1.5\" is not a whole number"},
           {kHeader + "\na,1,9", "t.csv:3: num_gpu is empty"},
           {kHeader + "a,1,9,1\nTotal,1,9,1", "t.csv:3: this row holds totals"},
           {kHeader + "\"a,1,9,1\nb,1,9,1", "t.csv:2: a quote is never closed"},
           {"x\nsubmission_time,duration,gpus\n1,2,3", "t.csv:2: the header has no column num_gpu"},
           {"submission_time,duration,duration,num_gpu\n", "names duration twice"},
           {kHeader, "has a header and no rows"},
           {"", "t.csv has no header"},
           {std::string("\xff\xfej\0o\0", 6), "is not UTF-8 text"}}) {
    EXPECT_SAYS(refusalOf(readJobTrace, text), cause);
  }
}

TEST(SwfTrace, KeepsTheJobsThatRan) {
  const JobTrace trace = readJobTrace({"log.txt",
                                       "; MaxProcs: 64\n;\n"
                                       "1  0 5 100  4 -1 -1  8 600 -1 1 7 1 -1 1 -1 -1 -1\n"
                                       "2 10 5  -1 -1 -1 -1  8 600 -1 5 7 1 -1 1 -1 -1 -1\n"
                                       "3 20 5  50 -1 -1 -1 16  -1 -1 0 9 1 -1 1 -1 -1 -1\n"
                                       "3 20 5  30 16 -1 -1 16  -1 -1 2 9 1 -1 1 -1 -1 -1\n"});
  EXPECT_EQ(trace.jobs, (std::vector<TracedJob>{{0, 100 * kSecond, 4, "7", 600 * kSecond},
                                                {20 * kSecond, 50 * kSecond, 16, "9"}}));
  EXPECT_TRUE(trace.countsCpus);
  EXPECT_EQ(trace.clusterSize, 64);
  EXPECT_EQ(trace.leftOut, 2);
}

TEST(SwfTrace, NamesTheLineAndFieldThatAreWrong) {
  EXPECT_SAYS(refusalOf(readJobTrace, ";\n1 0 5 100 4\n", "t.swf"), "t.swf:2: this line has 5");
  EXPECT_SAYS(refusalOf(readJobTrace, "1 0 5 1,5 4 -1 -1 8 6 -1 1 7 1 -1 1 -1 -1 -1", "t.swf"),
              "t.swf:1: field 4: \"1,5\"");
}

TEST(PackingTrace, GivesAmountsInRotasUnits) {
  EXPECT_EQ(readNodeList({"n.csv", "sn,cpu_milli,memory_mib,gpu\nn,64000,2,8\n"}),
            (std::vector<Resources>{{64'000, 2 << 20, 8000}}));
  const std::string header = "cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n";
  EXPECT_EQ(readPodList({"p.csv", header + "500,1,1,460,\n1,0,4,1000,\n1,0,0,0,\n"}),
            (std::vector<Resources>{{500, 1 << 20, 460}, {1, 0, 4000}, {1, 0, 0}}));
  EXPECT_SAYS(refusalOf(readPodList, header + "1,1,2,500,"), "must be 1000");
  EXPECT_SAYS(refusalOf(readPodList, header + "1,1,1,500,T4"), "names GPU models");
}

TEST(CsvTrace, TakesNoTinyTimeLimitForZero) {
  const JobTrace trace =
      readJobTrace({"t.csv", "submission_time,duration,num_gpu,time_limit\n1,2,3,1e-9"});
  EXPECT_EQ(trace.jobs.at(0).timeLimit, 1);
}

// If each line made it read the row again, this would outlast the test's time limit.
TEST(CsvTrace, FindsAnOpenQuoteAboveManyEmptyCells) {
  std::string text = kHeader + "\"a,5,1200,16\n";
  for (int row = 0; row < 300'000; ++row) {
    text += "\"\",5,1200,16\n";
  }
  EXPECT_EQ(refusalOf(readJobTrace, text), "t.csv:2: a quote is never closed");
}

}  // namespace
}  // namespace rota::what_if
