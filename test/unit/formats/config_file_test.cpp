#include "plugins/formats/config_file.h"

#include <gtest/gtest.h>

#include "plugins/formats/json.h"
#include "test/paths.h"

namespace rota {
namespace {

std::string outcomeOf(const std::string& text) {
  try {
    return toJson(readConfig("rota.yaml", text));
  } catch (const FileError& error) {
    return error.what();
  }
}

TEST(ConfigFile, ReadsEveryField) {
  const Config config = readConfig("rota.yaml", R"(
scheduler:
  policies: [fifo, spread]
  fairShareHalfLife: 2h
  maxOvertakes: 7
quarantine: {after: 5, most: 0}
queues:
  research:
    members: [ada, bob]
    admins: [cy]
    quota: {cpu: 1.5, memory: 1Gi, gpu: 0, licence: 2}
    gpusPerUser: 0.5
    gpuType: A100
    env: {A: no}
    multiPodEnv: {B: 010}
    onEnd: ./notify
)");
  EXPECT_EQ(toJson(config.scheduler),
            R"({"policies":["fifo","spread"],"fairShareHalfLife":7200,"maxOvertakes":7})");
  EXPECT_EQ(config.quarantine, (QuarantineConfig{5, 0}));
  const QueueConfig research{.name = "research",
                             .rules = {.members = {"ada", "bob"},
                                       .admins = {"cy"},
                                       .quota = {1500, 1 << 30, 0, {{"licence", 2}}},
                                       .gpusPerUser = 500,
                                       .gpuType = "A100",
                                       .onEnd = {"/bin/sh", "-c", "./notify"}},
                             .environment = {{{"A", "no"}}, {{"B", "010"}}}};
  EXPECT_EQ(toJson(config.queues), toJson(std::vector{research}));
}

TEST(ConfigFile, OneThatSetsNothingHasTheDefaultQueue) {
  EXPECT_EQ(toJson(readConfig("", "{}").queues),
            toJson(std::vector{QueueConfig{.name = "default"}}));
  for (const char* text : {"# nothing\n", "queues:", "queues: {default: }", "scheduler: {}"}) {
    EXPECT_EQ(outcomeOf(text), outcomeOf("{}")) << text;
  }
}

TEST(ConfigFile, ReadsAsPeopleSaveIt) {
  const std::string clean = outcomeOf("queues: {a: {members: [x, y]}, b: {quota: {gpu: 8}}}");
  for (
      const char* text :
      {"\xef\xbb\xbfqueues:\r\n  b:\r\n    quota: {gpu: 8.0}\r\n  a:\r\n    members: y, x\r\n",
       "x-big: &big {quota: {gpu: 8}}\nqueues: {a: {members: [x, y]}, b: {<<: *big}}",
       R"({"queues": {"a": {"members": ["x", "y"], "quota": null}, "b": {"quota": {"gpu": 8}}}})"}) {
    EXPECT_EQ(outcomeOf(text), clean) << text;
  }
}

TEST(ConfigFile, ARefusalHasFileLineFieldAndCause) {
  const std::string queue = "queues:\n  a:\n    ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"queue: {}", R"(1: queue: unknown field; did you mean "queues"?)"},
      {"\n", "1: the file is empty"},
      {"- a", "1: a config file is a mapping of fields"},
      {"queues: [a, b]", "1: queues: expected a mapping from each queue's name"},
      {"queues:\n  a: 4", "2: queues.a: expected a mapping of fields"},
      {"queues:\n  a:\n  a:", "3: queues.a: duplicate key"},
      {"queues:\n  a:\n  b c:", "3: queues.b c: "},
      {"scheduler:\n  policy: fifo",
       R"(2: scheduler.policy: unknown field; did you mean "policies")"},
      {"scheduler:\n  policies: [fastest]", "2: scheduler.policies: "},
      {"scheduler:\n  fairShareHalfLife: long", R"(2: scheduler.fairShareHalfLife: "long" is not)"},
      {"quarantine:\n  most: 10%", R"(2: quarantine.most: "10%" is not a whole number)"},
      {queue + "users: [x]", R"(3: queues.a.users: unknown field; did you mean "members"?)"},
      {queue + "multipodenv: {}",
       R"(3: queues.a.multipodenv: unknown field; did you mean "multiPodEnv"?)"},
      {queue + "gpus: 8", R"(3: queues.a.gpus: unknown field; did you mean "quota.gpu"?)"},
      {queue + "members: x y", "3: queues.a.members: "},
      {queue + "quota: {gpus: 8}", R"(3: queues.a.quota.gpus: unknown field; did you mean "gpu"?)"},
      {queue + "quota: {gpu: -1}", R"(3: queues.a.quota.gpu: "-1" is not an amount)"},
      {queue + "quota: {memory: 64}", R"(3: queues.a.quota.memory: "64" is less than 1Mi)"},
      {queue + "quota:\n      gpusPerUser: 2", "4: queues.a.quota.gpusPerUser: belongs beside"},
      {queue + "env:\n      A=B: 1", "4: queues.a.env.A=B: "}};
  for (const auto& [text, expected] : cases) {
    EXPECT_TRUE(outcomeOf(text).starts_with("rota.yaml:" + expected)) << outcomeOf(text);
  }
}

TEST(ConfigFile, ARefusalQuotesNoVariable) {
  for (const std::string line :
       {"env: TOKEN=hunter2", "env: {TOKEN: !hunter2 }", "multiPodEnv: {TOKEN: hunter2\xe9}"}) {
    const std::string refusal = outcomeOf("queues:\n  a:\n    " + line);
    EXPECT_TRUE(refusal.starts_with("rota.yaml:3: queues.a.")) << refusal;
    EXPECT_EQ(refusal.find("hunter2"), std::string::npos) << refusal;
  }
}

TEST(ConfigFile, NamesAFileThatCannotBeRead) {
  try {
    readConfigFile(sourceDir() + "/docs");
    ADD_FAILURE() << "a directory was read";
  } catch (const FileError& error) {
    EXPECT_EQ(error.what(), "cannot read the config file " + sourceDir() + "/docs: Is a directory");
  }
}

}  // namespace
}  // namespace rota
