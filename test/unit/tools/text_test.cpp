#include <gtest/gtest.h>

#include <sstream>

#include "tools/common/cluster_text.h"
#include "tools/common/event_text.h"
#include "tools/common/job_text.h"
#include "tools/common/status_text.h"
#include "tools/common/terminal.h"
#include "tools/rota/output_printer.h"
#include "tools/rota/queue_text.h"

namespace rota {
namespace {

TEST(Terminal, LeavesTextInAnyScriptAlone) {
  const std::string text = "naïve 学習 تدريب 👩‍🔬 C:\\dir";
  EXPECT_EQ(printable(text), text);
}

TEST(Terminal, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[2J\r\n\t\x7f"), R"(a\x1b[2J\r\n\t\u007f)");
  EXPECT_EQ(printable(std::string("a\0b", 3)), R"(a\x00b)");
  EXPECT_EQ(printable("\u009b \u202egnp\u202c \u2066x\u2069"),
            R"(\u009b \u202egnp\u202c \u2066x\u2069)");
}

TEST(Terminal, EscapesBytesThatAreNotUtf8) {
  EXPECT_EQ(printable("caf\xe9 \xc0\x80 \xed\xa0\x80 \xe5\xad"),
            R"(caf\xe9 \xc0\x80 \xed\xa0\x80 \xe5\xad)");
}

TEST(Terminal, AlignsColumnsByDisplayWidth) {
  Table table({"NAME", "N"});
  table.add({"学習中", "1"});
  table.add({"e\u0301\n", "2"});
  table.add({"last", ""});
  EXPECT_EQ(table.text(Palette()), "NAME    N\n学習中  1\ne\u0301\\n     2\nlast\n");
}

TEST(Terminal, PaintsNothingButATerminal) {
  std::FILE* file = std::tmpfile();
  ASSERT_NE(file, nullptr);
  EXPECT_EQ(Palette(fileno(file)).paint("failed", Colour::red), "failed");
  EXPECT_EQ(std::fclose(file), 0);
}

TEST(StatusText, QuotesACommandForAShell) {
  EXPECT_EQ(commandText({"sh", "-c", "echo 'a b'", ""}), R"(sh -c 'echo '\''a b'\''' '')");
}

TEST(StatusText, EscapesWhateverUsersWrote) {
  const std::string hostile = "\x1b]0;x\a";
  const JobSpec spec{.name = hostile,
                     .roles = {{.command = {hostile}, .gpuType = hostile, .image = hostile}},
                     .managedBy = hostile,
                     .mounts = {{.path = hostile}},
                     .stageIn = {{hostile, hostile}}};
  const JobStatus job{.summary = {.name = hostile},
                      .message = hostile,
                      .directory = hostile,
                      .pods = {{.message = hostile}},
                      .spec = spec,
                      .endpoints = {{.host = hostile, .port = 1, .message = hostile}}};
  const Explanation why{.message = hostile,
                        .details = {hostile},
                        .hint = hostile,
                        .failure = PodStatus{},
                        .lastLines = {hostile}};
  const Event event{.body = JobSubmitted{Shared(Submission{.spec = spec})}};
  for (const std::string& text :
       {jobText(job, {}), explanationText(why, {}), EventText().of(event),
        stateText({.jobs = {job}}, {}),
        nodesText({{.message = hostile, .labels = {{"a", hostile}}}}, {}),
        queuesText({{.rules = {.onEnd = {hostile}}}}, {{.user = hostile}}, {}),
        demandText({{.gpuType = hostile}}, {})}) {
    EXPECT_EQ(text.find_first_of("\x1b\a"), std::string::npos) << text;
    EXPECT_NE(text.find(R"(\x1b]0;x\x07)"), std::string::npos) << text;
  }
}

TEST(StatusText, ShowsImagesMountsEndpointsAndFeatures) {
  const JobSpec spec{
      .roles = {{.image = "torch:2"}},
      .mounts = {{.path = "/data", .volume = "sets", .subPath = "a", .readOnly = true}}};
  const std::string text = jobText(
      {.spec = spec, .endpoints = {{"e-1-api", "port", "api", "worker-0", "running", "::1", 80}}},
      {});
  for (const char* part :
       {"/data from volume sets/a (read-only)\n", "worker  1     cpu 1  torch:2  -\n",
        "e-1-api   port  worker-0  running  [::1]:80\n"}) {
    EXPECT_NE(text.find(part), std::string::npos) << text;
  }
  EXPECT_NE(nodesText({{.features = {"mounts", "ssh"}}}, {}).find(" mounts,ssh "),
            std::string::npos);
}

TEST(StatusText, ShowsTheKubernetesSideOfJobsNodesAndQueues) {
  const Taint taint{"team", "a", "NoSchedule"};
  const JobSpec spec{.roles = {{.image = "i"}},
                     .mounts = {{.path = "/runs", .claim = "runs"}},
                     .kubernetes = Shared(KubernetesOptions{.hostNetwork = true,
                                                            .tolerations = {taint},
                                                            .minResources = Resources{.cpu = 500},
                                                            .leave = {"secret:s"}})};
  const NodeStatus node{
      .name = "n1",
      .capacity = {.custom = {{"ephemeral-storage", 2 << 20}}},
      .free = {.custom = {{"ephemeral-storage", 1 << 20}}},
      .labels = {{"kubernetes.io/os", "linux"}, {"rack", "r1"}},
      .kubernetes = KubernetesNode{.heldByOthers = {.cpu = 100}, .taints = {taint}}};
  const std::string text = jobText({.spec = spec}, {}) + nodesText({node}, {}) +
                           rulesText({.kubernetes = {.placement = "volcano",
                                                     .allow = {"anyUser", "claim:*"},
                                                     .pullSecrets = {"hub"}}});
  for (const char* part :
       {"host network; tolerates team=a:NoSchedule; minResources cpu 0.5; ",
        "its templates need secret:s\n", "/runs from claim runs\n", "ephemeral-storage 1Mi/2Mi",
        "rack=r1; 1 more in --json\n", "n1: tainted team=a:NoSchedule; others' pods hold cpu 0.1\n",
        "placed by volcano; pull secrets hub; leave for anyUser, claim:*"}) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in\n" << text;
  }
}

TEST(EventText, SaysWhereAnEndpointRuns) {
  const Endpoint endpoint{
      .id = "e-4-api", .state = EndpointState::running, .host = "n1", .port = 80};
  EXPECT_TRUE(EventText()
                  .of({.job = 4, .body = EndpointChanged{Shared(endpoint)}})
                  .ends_with("e-4-api running at n1:80"));
}

TEST(QueueText, ShowsUseAgainstQuotas) {
  const QueueStatus queue{
      .name = "a",
      .rules = {.admins = {"cy"}, .quota = {.gpu = 8000, .custom = {{"fpga", 2}}}},
      .used = {.cpu = 1500, .gpu = 250},
      .borrowed = {.cpu = 1000},
      .queued = 3,
      .running = 1};
  EXPECT_EQ(queuesText({queue}, {{"ada", "a", 1.0 / 3, 12}}, {}),
            "QUEUE  UNAPPROVED  QUEUED  RUNNING  CPU  MEMORY  GPU     OTHER\n"
            "a      0           3       1        1.5  0       0.25/8  fpga 0/2\n\n"
            "a: admins cy; preemptible jobs hold cpu 1\n\n"
            "USER  QUEUE  GPU-HOURS  CPU-HOURS\n"
            "ada   a      0.333      12\n");
}

TEST(EventText, SaysHowAnAttemptEnded) {
  const AttemptEnded ended{.task = 3,
                           .role = "worker",
                           .index = 1,
                           .attempt = 2,
                           .state = PodState::failed,
                           .reason = Reason::signaled,
                           .exit = Shared(Exit{.code = 137, .signal = "KILL"})};
  EXPECT_EQ(EventText().of({.position = 9, .job = 4, .body = ended}),
            "9      " + timeText(0) +
                "  job 4     AttemptEnded        task 3: worker-1 attempt 2 failed (Signaled), "
                "exit code 137, SIGKILL");
}

std::pair<std::string, std::string> printed(OutputStyle style) {
  std::ostringstream out;
  std::ostringstream err;
  OutputPrinter printer({.job = 4, .role = "ps", .attempt = 1}, "ps-0", style, out, err);
  printer.print({.out = "one\nt\xc3", .err = "\xff"});
  printer.print({.out = "\xa9\n"});
  printer.finish();
  return {out.str(), err.str()};
}

TEST(OutputPrinter, KeepsOnePodsBytes) {
  EXPECT_EQ(printed(OutputStyle::raw).first, "one\nté\n");
  EXPECT_EQ(printed(OutputStyle::raw).second, "\xff");
}

TEST(OutputPrinter, PrefixesWholeLines) {
  EXPECT_EQ(printed(OutputStyle::prefixed).first, "[ps-0] one\n[ps-0] té\n");
  EXPECT_EQ(printed(OutputStyle::prefixed).second, "[ps-0] \xff\n");
}

TEST(OutputPrinter, GivesAnObjectForEachLine) {
  const std::string start = R"({"job":4,"task":0,"pod":"ps-0","attempt":1,"stream":)";
  EXPECT_EQ(printed(OutputStyle::json).first, start + R"("stdout","text":"one\n"})" + "\n" + start +
                                                  R"("stdout","text":"té\n"})" + "\n" + start +
                                                  "\"stderr\",\"text\":\"\ufffd\"}\n");
}

}  // namespace
}  // namespace rota
