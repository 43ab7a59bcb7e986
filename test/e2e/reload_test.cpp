// rotad's config file, at its start and on SIGHUP.

#include <csignal>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using Reload = SiteTest;

const std::string kBadConfig = "queues:\n  batch:\n    qouta: {gpu: 1}\n";

TEST_F(Reload, ABadConfigStopsTheStartWithItsLine) {
  write("rota.yaml", kBadConfig);
  EXPECT_TRUE(fails(run({"rotad", "--config", "rota.yaml"}), 2, {"rota.yaml:3", "qouta"}));
  EXPECT_FALSE(std::filesystem::exists(home));
  EXPECT_TRUE(fails(rota({"up", "--config", "rota.yaml"}), 2, {"rota.yaml:3", "qouta"}));
  EXPECT_TRUE(fails(run({"rotad", "--config", "absent.yaml"}), 2, {"absent.yaml"}));
}

TEST_F(Reload, ABadConfigLeavesTheOldOneInForce) {
  write("rota.yaml", "queues:\n  first: {}\n");
  startController({"--config", "rota.yaml"});
  const std::string before = json({"status"}).fields("position");
  write("rota.yaml", kBadConfig);
  controller->signal(SIGHUP);
  awaitMessage(*controller, "the old config stays in force");
  EXPECT_TRUE(mentions(controller->err(), {"rota.yaml:3"}));
  EXPECT_EQ(json({"status"}).fields("position"), before);
  await(submit("true", {"--queue", "first"}), "finished");

  write("rota.yaml", "queues:\n  second: {env: {WORD: hello}}\n");
  controller->signal(SIGHUP);
  awaitMessage(*controller, "reloaded");
  EXPECT_EQ(rota({"submit", "--queue", "first", "--", "true"}).code, 1);

  restartController();
  controller->signal(SIGHUP);
  awaitMessage(*controller, "nothing to reload");
  EXPECT_EQ(ok({"run", "--queue", "second", "--", "printenv", "WORD"}), "hello\n");
}

}  // namespace
}  // namespace rota::e2e
