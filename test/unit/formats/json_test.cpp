#include "plugins/formats/json.h"

#include <gtest/gtest.h>

#include "core/schema/events.h"
#include "core/schema/status.h"

namespace rota {
namespace {

TEST(Json, GivesWholeUnitsAndFlattensCustomResources) {
  EXPECT_EQ(toJson(Resources{.cpu = 250, .memory = 1024, .gpu = 2000, .custom = {{"licence", 3}}}),
            R"({"cpu":0.25,"memory":1024,"gpu":2,"licence":3})");
}

TEST(Json, GivesDurationsInSeconds) {
  EXPECT_EQ(toJson(StopPolicy{.grace = 1'500'000}), R"({"signal":"TERM","grace":1.5})");
}

TEST(Json, GivesHoursAsFractions) {
  EXPECT_EQ(toJson(UsageStatus{"ada", "a", 0.25, 1.5}),
            R"({"user":"ada","queue":"a","gpuHours":0.25,"cpuHours":1.5})");
}

TEST(Json, TellsNoQuotaFromAQuotaOfZero) {
  EXPECT_EQ(toJson(Quota{.gpu = 0, .custom = {{"licence", 3}}}),
            R"({"cpu":null,"memory":null,"gpu":0,"licence":3})");
}

TEST(Json, TellsAbsentFromZero) {
  EXPECT_EQ(toJson(Exit{.cause = ExitCause::timeLimit, .code = 0, .endedAt = 86'400'000'042}),
            R"({"cause":"TimeLimit","code":0,"signal":"","message":"","startedAt":null,)"
            R"("endedAt":"1970-01-02T00:00:00.000042Z","outputCut":false,"dataLost":false})");
  EXPECT_NE(toJson(Exit{}).find(R"("code":null)"), std::string::npos);
}

TEST(Json, GivesMarkedListsAsObjects) {
  const GivenEnvironment given{.env = {{"A", "1"}}, .roles = {{"ps", {{"B", "2"}}}}};
  EXPECT_EQ(toJson(given),
            R"({"env":{"A":"1"},"roles":{"ps":{"env":{"B":"2"},"podTemplate":""}},"secrets":{}})");
}

TEST(Json, PutsAnEventsFieldsBesideItsType) {
  EXPECT_EQ(toJson(Event{.position = 7, .job = 3, .body = PriorityChanged{150, "ada"}}),
            R"({"position":7,"time":"1970-01-01T00:00:00.000000Z","clock":0,"job":3,)"
            R"("continued":false,"type":"PriorityChanged","priority":150,"by":"ada"})");
  EXPECT_TRUE(toJson(Event{.body = JobPaused{}}).ends_with(R"("type":"JobPaused"})"));
}

TEST(Json, ShowHasTheSummarysFieldsAtTheTop) {
  EXPECT_TRUE(toJson(JobStatus{.summary = {.id = 4, .name = "train"}})
                  .starts_with(R"({"id":4,"name":"train",)"));
}

TEST(Json, ListsOfRecordsAreArrays) {
  EXPECT_EQ(toJson(std::vector<TaskRange>{}), "[]");
  EXPECT_EQ(toJson(std::vector<TaskRange>{{1, 2}}), R"([{"first":1,"last":2}])");
}

TEST(Json, ReplacesBytesThatAreNotUtf8) {
  EXPECT_EQ(toJson(Variable{"名前", "a\xffz\n"}), "{\"name\":\"名前\",\"value\":\"a\ufffdz\\n\"}");
}

TEST(Json, DoesNotEndAtANul) {
  const std::string text("{}\0rest", 7);
  EXPECT_FALSE(isJson(text));
  EXPECT_THROW(fromJson<Resources>(text), std::invalid_argument);
}

TEST(Json, RefusesNumbersThatASumCouldNotHold) {
  EXPECT_EQ(fromJson<Resources>(R"({"memory":9007199254740991})").memory, 9007199254740991);
  EXPECT_THROW(fromJson<Resources>(R"({"memory":9223372036854775807})"), std::invalid_argument);
  EXPECT_THROW(fromJson<Resources>(R"({"tpu":-9223372036854775808})"), std::invalid_argument);
  EXPECT_THROW(fromJson<StopPolicy>(R"({"grace":9223372036854})"), std::invalid_argument);
}

}  // namespace
}  // namespace rota
