// A home in each format. test/compat/record makes them.

#include <unistd.h>

#include "test/e2e/harness/fixture.h"
#include "test/paths.h"

namespace rota::e2e {
namespace {

class OldHome : public SiteTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(home);
    const std::string archive = sourceDir() + "/test/compat/format-" + GetParam() + ".tar.gz";
    const Result unpacked =
        Child({{"/bin/tar", "-C", home, "-xzf", archive}, {{"PATH", "/usr/bin:/bin"}}, work})
            .finish();
    ASSERT_EQ(unpacked.code, 0) << unpacked;
  }
};

TEST_P(OldHome, OpensWhole) {
  const Result verdict = run({"rota-replay", "verify", home});
  EXPECT_EQ(verdict.code, 0) << verdict;
  EXPECT_TRUE(mentions(verdict.out, {" snapshot", "2600 archived tasks"}));

  startController();
  Words jobs{"1 finished", "2 failed", "3 paused", "4 queued", "5 killed", "6 finished"};
  if (GetParam() != "1") {
    jobs.emplace_back("7 paused");
    EXPECT_GT(events()["0.position"].number(), 10'000);
    EXPECT_EQ(show("7").fields("queue spec.kind spec.roles.worker.replicas spec.endpoints.0.port"),
              "team service 3 8000");
    EXPECT_TRUE(mentions(ok({"secret", "list"}), {"blobs"}));
    EXPECT_TRUE(mentions(ok({"credential", "list"}), {"ann"}));
  }
  EXPECT_EQ(json({"list", "--all"}).each("id state"), jobs);
  EXPECT_EQ(show("2").fields("exitCode retriesSpent"), "3 1");
  EXPECT_EQ(show("4").fields("priority reason"), "150 Infeasible");
  EXPECT_EQ(show("6").fields("tasks.finished"), "2600");
  EXPECT_EQ(ok({"logs", "1"}), "hello\n");
  EXPECT_EQ(json({"insight", "1"}).fields("loss"), "1");
  EXPECT_EQ(read("../home/store/FORMAT"), "rota store format 3\n");
}

TEST_P(OldHome, RunsItsWaitingJobs) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "its jobs are root's";
  }
  startController();
  EXPECT_EQ(ok({"submit", "--suspend", "--key", "once", "--env", "GIVEN=too", "--", "sh", "-c",
                R"(echo "$INHERITED $GIVEN")"}),
            "3\n");
  ok({"resume", "3"});
  await("3", "finished");
  EXPECT_EQ(ok({"logs", "3"}), "kept too\n");
}

INSTANTIATE_TEST_SUITE_P(Format, OldHome, testing::Values("1", "2", "3"));

}  // namespace
}  // namespace rota::e2e
