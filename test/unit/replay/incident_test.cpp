// The recorded incident of docs/history.md.

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "test/paths.h"

namespace rota {
namespace {

const std::filesystem::path kDocs = std::filesystem::path(sourceDir()) / "docs";

std::string contentsOf(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Both streams of a shell's line, run beside the incident, and the exit code unless it is 0.
std::string shell(const std::string& line) {
  const std::string script = "cd '" + (kDocs / "history").string() + "'; export TZ=UTC PATH='" +
                             binDir() + "':$PATH; (" + line + ") 2>&1";
  FILE* pipe = popen(script.c_str(), "r");
  std::string output;
  for (int byte = fgetc(pipe); byte != EOF; byte = fgetc(pipe)) {
    output += static_cast<char>(byte);
  }
  const int status = pclose(pipe);
  return status == 0 ? output : output + "exit " + std::to_string(WEXITSTATUS(status));
}

std::string positionsOf(const std::string& filters) {
  return shell("rota-replay events " + filters + " incident.jsonl | cut -d' ' -f1 | xargs");
}

void expectParts(const std::string& text, std::initializer_list<const char*> parts) {
  for (const char* part : parts) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in:\n" << text;
  }
}

TEST(Incident, TheManualShowsWhatItsCommandsPrint) {
  const std::string page = contentsOf(kDocs / "history.md");
  const std::string opening = "```console\n$ ";
  int commands = 0;
  for (auto at = page.find(opening); at != std::string::npos; at = page.find(opening, at)) {
    at += opening.size();
    const auto output = page.find('\n', at) + 1;
    EXPECT_EQ(shell(page.substr(at, output - at)),
              page.substr(output, page.find("```", output) - output));
    ++commands;
  }
  EXPECT_EQ(commands, 5);
  EXPECT_EQ(shell("rota-replay timeline --format svg incident.jsonl"),
            contentsOf(kDocs / "history/incident.svg"));
}

TEST(Incident, EventsPassEveryFilter) {
  EXPECT_EQ(positionsOf("--user bob --type JobSubmitted,JobEnded"), "8 11 17 23\n");
  EXPECT_EQ(positionsOf("--pod worker-0 --node n2 --job 3 --until 29"), "27 28 29\n");
  EXPECT_EQ(positionsOf("--since '2026-12-29 05:41:24' --until 2026-12-29T06:41:31+01:00"),
            "20 21 22 23\n");
  expectParts(shell("rota-replay events --type NodeLots incident.jsonl"), {"NodeLost?", "exit 2"});
}

TEST(Incident, StateIsFoundByTimeOrByWhatItReaches) {
  const auto state = [](const std::string& flags) {
    return shell("rota-replay state --json " + flags + " incident.jsonl");
  };
  expectParts(state("--at '2026-12-29 05:41:30'"), {R"("position":20,)", "unreachable"});
  expectParts(state("--job 3 --until running"), {R"("position":19,)"});
  expectParts(state("--job 3 --until running --since 26"), {R"("position":29,)"});
  expectParts(state("--node n1 --until lost"), {R"("position":28,)"});
  expectParts(state("--node n2 --until lost"), {"never lost", "exit 1"});
  expectParts(state("--job 3 --at 10"), {"submitted later", "exit 1"});
  expectParts(state("--at 2026-02-30"), {"neither a position nor a time", "exit 2"});
}

TEST(Incident, AMaskedExportHasNoNamesAndIsReadBack) {
  const std::string masked = "rota-replay export --mask incident.jsonl | ";
  EXPECT_EQ(shell(masked + "grep -cE '\"(ada|bob|n1)\"|finetune|srv'"), "0\nexit 1");
  expectParts(shell(masked + "rota-replay why 3 --at 14 /dev/stdin"), {"job 1 (job-1) of user-2"});
}

TEST(Incident, AnExportReadsAsEditorsSaveItAndNotWhenItIsDamaged) {
  const auto verifyAfter = [](const std::string& edit) {
    return shell(edit + " incident.jsonl | rota-replay verify /dev/stdin");
  };
  expectParts(verifyAfter("cat"), {"ok: 32 events"});
  EXPECT_EQ(verifyAfter(R"(sed '1s/^/\xef\xbb\xbf/; s/$/\r\n/')"), verifyAfter("cat"));
  expectParts(verifyAfter("head -n 20"), {"cut short", "exit 2"});
  expectParts(verifyAfter("head -c -20"), {"line 33", "cut short"});
  expectParts(verifyAfter("sed 10d"), {"line 10", "event 9 is missing"});
  expectParts(verifyAfter("iconv -t UTF-16"), {"UTF-16"});
  expectParts(verifyAfter(R"(sed 's/"rotaExport":1/"rotaExport":9/')"), {"format 9"});
}

TEST(Incident, VerifyFindsABrokenPromise) {
  const auto verifyWith = [](const std::string& edit) {
    return shell("sed -E '" + edit + "' incident.jsonl | rota-replay verify /dev/stdin");
  };
  expectParts(verifyWith(R"(/GangRequeued/s/"charged":false/"charged":true/)"),
              {"position 26", "promise 6", "exit 1"});
  expectParts(verifyWith(R"(/"type":"NodeLost"/s/"clock":[0-9]+/"clock":55000000/)"),
              {"position 24", "promise 3"});
  expectParts(verifyWith(R"(/"position":12,/s/"gpus":\[0,1\]/"gpus":[0,7]/)"), {"position 12"});
}

}  // namespace
}  // namespace rota
