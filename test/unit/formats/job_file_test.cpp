#include "plugins/formats/job_file.h"

#include <gtest/gtest.h>

#include "plugins/formats/json.h"
#include "plugins/formats/yaml.h"

namespace rota {
namespace {

using Words = std::vector<std::string>;

JobSpec read(const std::string& text) { return readJob({.fileName = "job.yaml", .text = text}); }

std::string refusalOf(const std::string& text) {
  try {
    return "accepted as " + toJson(read(text));
  } catch (const FileError& error) {
    return error.what();
  }
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

const char* const kClean = R"(name: 学習 😀
retries: 3
env: {A: "1", B: two}
command: |
  prepare
  train
resources:
  cpu: 0.5
  memory: 1Gi
)";

const char* const kEveryField = R"(
name: train
queue: batch
priority: 150
suspend: yes
after: [12, 3]
array: 5-9,0%2
retries: 3
backoff: 250ms
retryLost: false
timeLimit: 4h
stop: {signal: sigusr1, grace: 1m}
directory: runs
env: {EPOCHS: 10}
preemptible: true
nodeSelector: {zone: west, rack: 01}
excludeNodes: n1, n2
within: rack
startDeadline: 1m
stallLimit: 20m
onStall: Warn
timeWarning: {signal: usr2, before: 5m}
retryRules:
  - {exitCodes: 75, action: free}
  - {exitCodes: [1, 2], reasons: [OutOfMemory], action: fail}
onEnd: ./notify
roles:
  worker:
    replicas: 2
    command: [torchrun, train.py]
    resources: {memory: 16Gi, gpu: 2, gpuType: A100, tpu: 1}
  board:
    command: tensorboard
    daemon: true
    resources: {gpu: 0.25}
    env: {PORT: 6006}
)";

TEST(JobFile, ReadsEveryField) {
  const Role worker{.replicas = 2,
                    .command = {"torchrun", "train.py"},
                    .resources = Resources{1000, std::int64_t{16} << 30, 2000, {{"tpu", 1}}},
                    .gpuType = "A100"};
  const Role board{.name = "board",
                   .command = {"/bin/sh", "-c", "tensorboard"},
                   .resources = Resources{.cpu = 1000, .gpu = 250},
                   .daemon = true,
                   .env = {{"PORT", "6006"}}};
  const JobSpec expected{
      .name = "train",
      .queue = "batch",
      .priority = 150,
      .suspend = true,
      .after = {3, 12},
      .array = ArraySpec{{{0, 0}, {5, 9}}, 2},
      .retries = 3,
      .backoff = 250'000,
      .retryLost = false,
      .timeLimit = 14'400 * kSecond,
      .stop = {"USR1", 60 * kSecond},
      .directory = "runs",
      .env = {{"EPOCHS", "10"}},
      .roles = {worker, board},
      .preemptible = true,
      .nodeSelector = {{"rack", "01"}, {"zone", "west"}},
      .excludeNodes = {"n1", "n2"},
      .within = "rack",
      .startDeadline = 60 * kSecond,
      .stallLimit = 1200 * kSecond,
      .onStall = StallAction::warn,
      .timeWarning = TimeWarning{"USR2", 300 * kSecond},
      .retryRules = {{{75}, {}, RetryAction::free}, {{1, 2}, {"OutOfMemory"}, RetryAction::fail}},
      .onEnd = {"/bin/sh", "-c", "./notify"}};
  EXPECT_EQ(toJson(read(kEveryField)), toJson(expected));
}

TEST(JobFile, WhatDryRunPrintsIsAJobFile) {
  for (const char* text : {kClean, kEveryField, "command: ''"}) {
    const std::string json = toJson(read(text), JsonLayout::indented);
    EXPECT_EQ(toJson(read(json), JsonLayout::indented), json);
  }
}

TEST(JobFile, ReadsAsPeopleSaveIt) {
  const std::string clean = kClean;
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string("command: make\r\n")) {
    utf16 += {c, '\0'};
  }
  EXPECT_EQ(read(utf16), read("command: make"));
  const std::string json =
      "{\n\t\"name\":\"\\u5b66\\u7fd2 \\ud83d\\ude00\",\n\t\"retries\":3,\"timeLimit\":null,"
      R"("env":{"A":1,"B":"two"},"roles":{"worker":{"command":"prepare\ntrain\n",)"
      R"("resources":{"cpu":"500m","memory":1073741824}}}})";
  for (const std::string& text :
       Words{replaced(clean, "\n", "\r\n"), "\xef\xbb\xbf" + clean,
             "# A comment\n%YAML 1.2\n---\n" + replaced(clean, "3\n", "3  # why\n") + "...\n",
             "---\n" + clean + "---\n\n  ", replaced(clean, "1Gi", "1024Mi"),
             replaced(clean, "1Gi", "1G"), replaced(clean, R"(A: "1", B: two)", "B: 'two', A: 1"),
             "x-big: &big {cpu: 8, memory: 1Gi}\n" + replaced(clean, "memory: 1Gi", "<<: *big"),
             json}) {
    EXPECT_EQ(refusalOf(text), refusalOf(clean)) << text;
  }
  EXPECT_EQ(read(clean).name, "学習 😀");
}

TEST(JobFile, WordsStayAsWritten) {
  const JobSpec spec = read(
      "\xef\xbb\xbf"
      "command: [echo, no, 010, 1.10, 1e3, 12:30, null, ~, '', \"<<\"]\n"
      "env: {A: no, B: 010, C: null, D: True}\n");
  EXPECT_EQ(spec.roles[0].command,
            (Words{"echo", "no", "010", "1.10", "1e3", "12:30", "null", "~", "", "<<"}));
  EXPECT_EQ(spec.env,
            (std::vector<Variable>{{"A", "no"}, {"B", "010"}, {"C", "null"}, {"D", "True"}}));
  EXPECT_EQ(read(R"({"command": ["a\\ud83d"]})").roles[0].command, Words{"a\\ud83d"});
}

TEST(JobFile, OwnKeysWinOverMergesAndEarlierMergesOverLater) {
  const JobSpec spec = read(
      "x-a: &a {A: a, B: a}\nx-b: &b {B: b, C: b}\n"
      "env: {<<: [*a, *b], A: own}\ncommand: env\n");
  EXPECT_EQ(spec.env, (std::vector<Variable>{{"A", "own"}, {"B", "a"}, {"C", "b"}}));
}

TEST(JobFile, ARefusalHasFileLineFieldAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"retrys: 2", R"(2: retrys: unknown field; did you mean "retries"?)"},
      {"time_limit: 1h", R"(2: time_limit: unknown field; did you mean "timeLimit"?)"},
      {"gpus: 1", R"(2: gpus: unknown field; did you mean "resources.gpu"?)"},
      {"stop: {sginal: INT}", R"(2: stop.sginal: unknown field; did you mean "signal"?)"},
      {"resources:\n  gpus: 1", R"(3: resources.gpus: unknown field; did you mean "gpu"?)"},
      {"resources: {mem: 1G}", R"(2: resources.mem: unknown field; did you mean "memory"?)"},
      {"resources:\n  memory: lots", R"(3: resources.memory: "lots" is not a size)"},
      {"resources:\n  memory: 16", R"(3: resources.memory: "16" is less than 1Mi)"},
      {"resources:\n  cpu: 1\n  gpuType: T4", "4: resources.gpuType: is given, but no GPU"},
      {"name: a\npriority: 1001", "3: priority: must be from 1 to 1000"},
      {"replicas: 100001", "2: replicas: must be from 1 to 100000"},
      {"replicas: 4294967297", R"(2: replicas: "4294967297" is too large)"},
      {"array: 0-10000000", "2: array: has 10000001 tasks"},
      {"timeLimit: 0", R"(2: timeLimit: cannot be "0")"},
      {"resources: {gpu: 1.5}", "2: resources.gpu: "},
      {"onStall: kill", R"(2: onStall: "kill" is not one of fail, warn)"},
      {"timeWarning: 5m", "2: timeWarning: expected a mapping of fields (signal, before)"},
      {"retryRules: {exitCodes: 1}", "2: retryRules: expected a list, found a mapping"},
      {"retryRules:\n- exitCode: 1",
       R"(3: retryRules.exitCode: unknown field; did you mean "exitCodes"?)"},
      {"retryRules:\n- exitCodes:\n  - 1\n  - 2-5",
       R"(5: retryRules.exitCodes: "2-5" is not a whole)"},
      {"retryRules:\n- exitCodes: 1\n- reasons: Bored", "4: retryRules.1.reasons: must be among"},
      {"env: [A=1]", "2: env: expected a mapping (NAME: VALUE), found a list"},
      {"env:\n  A:\n  nullable: 1", "3: env.A: has no value"},
      {"env:\n  A: 1\n  A: 2", "4: env.A: duplicate key; it is also on line 3"},
      {"roles: {a: {command: b}}", "1: command: belongs inside a role"},
      {"name: caf\xe9", "2: name: \"caf\xe9\" is not UTF-8"},
      {"name: !include x", R"(2: name: unknown tag "!include")"},
      {"name: \"open\n", "2: name: not valid YAML: a quote is never closed"},
      {"name: a: b", "2: not valid YAML"},
      {"name: *nowhere", "2: name: not valid YAML"},
      {"env: &e {A: *e}", "2: env.A: an alias refers to the value that it is in"},
      {"env: {<<: text}", "2: env.<<: only mappings can be merged"},
      {"---\ncommand: other", "3: a second document begins here"}};
  for (const auto& [lines, expected] : cases) {
    const std::string message = "job.yaml:" + expected;
    EXPECT_EQ(refusalOf("command: make\n" + lines).substr(0, message.size()), message);
  }
}

TEST(JobFile, RefusesWhatIsNoJob) {
  EXPECT_EQ(refusalOf("# nothing\n"), "job.yaml:1: command: is missing; the file is empty");
  EXPECT_EQ(refusalOf("name: a"), "job.yaml:1: command: must name a program");
  EXPECT_EQ(refusalOf("roles:\n  a: {command: b}\n  c:\n    replicas: 2"),
            "job.yaml:3: roles.c.command: must name a program");
  EXPECT_EQ(refusalOf("# build\nmake\n"), "job.yaml:2: a job file is a mapping of fields");
  EXPECT_EQ(refusalOf(","), "job.yaml:1: not valid YAML: unexpected character");
}

TEST(JobFile, TellsAProgramFromAJobFile) {
  const std::string refusal = "job.yaml: looks like a program, not a job file";
  EXPECT_EQ(refusalOf("#!/bin/sh\nmake\n"), refusal);
  EXPECT_EQ(refusalOf("\177ELF\2\1\1\r: [\n"), refusal);
  EXPECT_EQ(refusalOf("#!/usr/bin/env -S rota run\ncommand: []\n"),
            "job.yaml:2: command: must name a program");
}

TEST(JobFile, NamesASlipOfPastingOrSaving) {
  for (const auto& [text, line, cause] : std::vector<std::tuple<std::string, int, std::string>>{
           {"name: a\rcommand: b\r", 1, "lines end in CR alone"},
           {"```yaml\r\ncommand: b\r\n```\r\n", 1, "this line is Markdown's code fence"},
           {"// a\n{\n  \"command\": \"b\"\n}", 1, "a comment begins with #"},
           {"command: b\nresources:\n\tcpu: 2\n", 3, "this line is indented with a tab"},
           {"name:\u00a0a\ncommand: b\n", 1, "this line has a no-break space"},
           {"{\n\t\"command\": [\"b\"\n}", 3, "illegal flow end"}}) {
    const std::string refusal = refusalOf(text);
    EXPECT_TRUE(refusal.starts_with("job.yaml:" + std::to_string(line) + ": ")) << refusal;
    EXPECT_NE(refusal.find(cause), std::string::npos) << refusal;
  }
}

TEST(JobFile, HasAtMost4MiB) {
  std::string text = "command: make\n#";
  text.resize(kMaxDocumentBytes, 'x');
  EXPECT_EQ(read(text).name, "make");
  EXPECT_EQ(refusalOf(text + "x"), "job.yaml: the file is larger than the limit of 4 MiB");
}

TEST(JobFile, AliasesCountTowardsItsSize) {
  std::string text = "command: make\nx-0: &0 [a, a]\n";
  for (int i = 1; i < 40; ++i) {
    text += replaced(replaced("x-N: &N [*M, *M]\n", "N", std::to_string(i)), "M",
                     std::to_string(i - 1));
  }
  EXPECT_TRUE(refusalOf(text).ends_with("larger than the limit of 4 MiB")) << refusalOf(text);
}

TEST(JobFile, HasAtMost64LevelsWithAliases) {
  const auto nested = [](std::size_t levels, const std::string& inner) {
    return std::string(levels, '[') + inner + std::string(levels, ']') + "\n";
  };
  const std::string start = "command: make\nx-a: &a ";
  const std::string tooDeep = ": nested deeper than the limit of 64 levels";
  EXPECT_EQ(read(start + nested(63, "")).name, "make");
  EXPECT_EQ(refusalOf(start + nested(64, "")), "job.yaml:2: x-a" + tooDeep);
  EXPECT_EQ(refusalOf(start + nested(1'000'000, "")), "job.yaml:2: x-a" + tooDeep);
  EXPECT_EQ(refusalOf(start + nested(32, "") + "x-b: " + nested(32, "*a")),
            "job.yaml:3: x-b" + tooDeep);
}

TEST(JobFile, BracketsInTextAreNotLevels) {
  const std::string brackets(5000, '[');
  EXPECT_EQ(read("command: ['" + brackets + "']").roles[0].command, Words{brackets});
}

TEST(JobFile, RefusesANulAndShowsOneThatIsEscaped) {
  using namespace std::string_literals;
  EXPECT_EQ(refusalOf("name: a\ncommand: [a\0b]"s),
            "job.yaml:2: not valid YAML: this line has a NUL character");
  EXPECT_EQ(refusalOf("{\"command\": \"a\"}\0\\uzz"s),
            "job.yaml:1: not valid YAML: this line has a NUL character");
  EXPECT_EQ(refusalOf(R"({command: a, retries: "1\0"})"),
            R"(job.yaml:1: retries: "1\x00" is not a whole number of 0 or more)");
  EXPECT_EQ(refusalOf(R"({command: a, "not\0known": 1})"),
            R"(job.yaml:1: not\x00known: unknown field)");
}

TEST(JobFile, ReadsYamlsOwnEscapesOfSpaces) {
  EXPECT_EQ(read(R"(command: ["a\_b\N", "à\_😀\N"])").roles[0].command,
            (Words{"a\u00a0b\u0085", "à\u00a0😀\u0085"}));
  EXPECT_EQ(refusalOf("command: [1\xa0]"), "job.yaml:1: command: \"1\xa0\" is not UTF-8");
}

TEST(JobFile, NamesNoLinePastItsEnd) {
  EXPECT_EQ(refusalOf("command: a\n?\n "), "job.yaml:3: a field's name is missing or is not text");
}

}  // namespace
}  // namespace rota
