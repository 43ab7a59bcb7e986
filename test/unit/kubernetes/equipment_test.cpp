// What a pod gets beside its image. test/kube/images_test.cpp runs such pods.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "core/wording.h"
#include "plugins/kubernetes/objects/objects.h"
#include "plugins/kubernetes/pod_programs/account.h"
#include "plugins/kubernetes/tools/layout.h"
#include "plugins/kubernetes/tools/pod_endpoints.h"
#include "test/unit/kubernetes/launches.h"

namespace rota::kube {
namespace {

Launch launchWithEndpoints(const std::string& jobFile) {
  Launch launch = launchOfFile("image: i\n" + jobFile);
  launch.timeWarning = launch.container->spec->timeWarning;
  launch.access = PodAccess{.endpoints = launch.container->spec->endpoints};
  return launch;
}

Json equippedSpecOf(const Launch& launch) {
  return Json::parse(objectsOf(launch, "space", Identity{1000, 100}).pod.body).at("spec");
}

/// Its init containers, each with the uid that it runs as.
std::string helpersOf(const Launch& launch) {
  std::vector<std::string> helpers;
  for (const Json& helper : equippedSpecOf(launch).value("initContainers", Json::array())) {
    helpers.push_back(concat(helper.at("name").get<std::string>(), "=",
                             helper.at("securityContext").at("runAsUser").dump()));
  }
  return joined(helpers, " ");
}

TEST(Equipment, ToolsComeOnlyForANeedAndAreRootOnlyForSudo) {
  const std::string both = "rota-tools=1000 rota-account=1000";
  for (const auto& [fields, helpers] : std::map<std::string, std::string>{
           {"", ""},
           {"endpoints: [{name: api, port: 8000}]", ""},
           {"endpoints: [ssh]", both},
           {"endpoints: [jupyter]", both},
           {"timeLimit: 1h\ntimeWarning: {before: 1m}", both},
           {"kubernetes: {account: true}", both},
           {"kubernetes: {account: true, runAsUser: 0}", "rota-tools=0"},
           {"kubernetes: {sudo: true}", "rota-tools=0"}}) {
    EXPECT_EQ(helpersOf(launchWithEndpoints("command: [a]\n" + fields)), helpers) << fields;
  }
}

TEST(Equipment, AnImageWithItsOwnSshdKeepsItsAccounts) {
  Launch launch = launchWithEndpoints("command: [sshd]\nendpoints: [ssh, jupyter]");
  launch.container.edit().spec.edit().roles[0].ownSshd = true;
  EXPECT_EQ(helpersOf(launch), "rota-tools=1000");
  launch.access->endpoints = {{.kind = EndpointKind::ssh}};
  EXPECT_EQ(helpersOf(launch), "");
}

TEST(Equipment, CopiesCannotGoAroundAnEntrypoint) {
  Launch launch = launchWithEndpoints("");
  launch.stageOut = {{.from = "a", .to = "b"}};
  EXPECT_THROW(equippedSpecOf(launch), CannotRun);
}

TEST(ToolsReport, CountsOnlyWhereItFitsTheExit) {
  const auto causeAfter = [](const std::string& message, int code) {
    Exit exit{.cause = ExitCause::exited, .code = code};
    takeToolsReport(message, exit);
    return exit.cause;
  };
  const std::string warned = concat("the job's own words\n", kWarnedMark, "138\n");
  EXPECT_EQ(causeAfter(warned, 138), ExitCause::timeLimit);
  EXPECT_EQ(causeAfter(warned, 1), ExitCause::exited);
  EXPECT_EQ(causeAfter(concat(kStartFailedMark, "why"), 127), ExitCause::startFailed);
  EXPECT_EQ(causeAfter(concat(kStartFailedMark, "why"), 0), ExitCause::exited);
}

TEST(ToolsReport, TheLastWordOnTheCopiesCounts) {
  const std::string begun = concat(kDataLostMark, "cut short\n");
  Exit exit{.cause = ExitCause::exited, .code = 0};
  takeToolsReport(concat(begun, kDataLostMark, "\n"), exit);
  EXPECT_FALSE(exit.dataLost);
  takeToolsReport(begun, exit);
  EXPECT_TRUE(exit.dataLost);
  EXPECT_EQ(exit.message, "cut short");
}

TEST(OwnerAccount, ComesFirstAndTakesTheHomeOfItsUid) {
  const std::string root = "root:x:0:0::/root:/bin/sh\n";
  const std::string app = "app:x:1000:1000::/app:/bin/false\n";
  EXPECT_EQ(passwdWith(root + app + "ada:x:7:7::/:/bin/sh", {"ada", 1000, 100}),
            "ada:x:1000:100::/app:/bin/sh\n" + root + app);
  EXPECT_EQ(passwdWith("", {"ada", 1000, 100}), "ada:x:1000:100::/.rota/home:/bin/sh\n");
  EXPECT_EQ(passwdWith(root + app, {"root", 1000, 100}), root + app);
  EXPECT_EQ(passwdWith(root, {"root", 5, 5}), "rota:x:5:5::/.rota/home:/bin/sh\n" + root);
}

TEST(OwnerAccount, ItsGroupGetsANameThatIsFree) {
  EXPECT_EQ(groupWith("users:x:100:\n", {"ada", 1000, 100}), "users:x:100:\n");
  EXPECT_EQ(groupWith("", {"ada", 1000, 100}), "ada:x:100:\n");
  EXPECT_EQ(groupWith("ada:x:7:\n", {"ada", 1000, 100}), "rota:x:100:\nada:x:7:\n");
}

}  // namespace
}  // namespace rota::kube
