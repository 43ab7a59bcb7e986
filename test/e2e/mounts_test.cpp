// Who gets which mounts, who may name what, and which nodes can provide them.

#include <unistd.h>

#include <csignal>

#include "test/e2e/data_site.h"

namespace rota::e2e {
namespace {

class Mounts : public DataSite {
 protected:
  /// A folder that all accounts can write to, with a file `name` that holds its name.
  std::string folder(const std::string& name) const {
    local::makeDirectory(work / name, 0777);
    write(name + "/name", name + "\n");
    return work / name;
  }
};

TEST_F(Mounts, AJobGetsTheClustersAndItsQueuesButMultiPodOnesOnlyWithPeers) {
  startWith(concat("mounts:\n- {path: /rota-all, hostPath: ", folder("all"), "}\n",
                   "- {path: /rota-ib, hostPath: ", folder("ib"), ", multiPod: true}\n",
                   "queues:\n  default: {}\n  lab:\n    mounts: [{path: /rota-lab, hostPath: ",
                   folder("lab"), "}]\n"));
  REQUIRE_FEATURE("mounts");
  const Words look{"--", "sh", "-c", "cat /rota-*/name"};
  EXPECT_EQ(ok(Words{"run"} + look), "all\n");
  EXPECT_EQ(ok(Words{"run", "--queue", "lab"} + look), "all\nlab\n");
  const std::string pair = submit(look.back(), {"--replicas", "2"});
  await(pair, "finished");
  EXPECT_EQ(ok({"logs", pair, "--pod", "worker-1"}), "all\nib\n");
}

TEST_F(Mounts, AUserMayNameOnlyWhatTheAdminAllows) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "acting as a user who is no admin needs root";
  }
  sharePrograms();
  startWith(concat("allowMounts: {hostPaths: [", folder("open"), "]}\n",
                   "volumes: {homes: {hostPath: ", folder("homes"), "}}\n"));
  REQUIRE_FEATURE("mounts");
  account = "nobody";
  const auto mounting = [&](const std::string& source) {
    write("job.yaml",
          concat("command: id -un >/rota-d/who\nmounts: [{path: /rota-d, ", source, "}]"));
    return rota({"run", "job.yaml"});
  };
  EXPECT_EQ(mounting("hostPath: " + (work / "open").string()).code, 0);
  EXPECT_EQ(read("open/who"), "nobody\n");
  EXPECT_EQ(mounting("volume: homes, subPath: '{user}', create: true").code, 0);
  EXPECT_EQ(read("homes/nobody/who"), "nobody\n");

  setSecret({"blob"}, "type=local");
  for (const std::string& source :
       Words{"hostPath: " + folder("open-not"), "nfs: 'localhost:/x'", "store: 'blob:bucket'"}) {
    EXPECT_TRUE(fails(mounting(source), 1, {"does not allow mounting", "volume homes"})) << source;
  }
  EXPECT_TRUE(fails(mounting("volume: absent"), 1, {"no volume \"absent\""}));
  EXPECT_TRUE(fails(mounting(concat("hostPath: ", work.string(), "/open/../homes")), 2, {".."}));
}

TEST_F(Mounts, ANodeThatCannotProvideOneIsNotChosenAndWhySaysSo) {
  const std::string late = work / "late";
  startWith(
      concat("volumes: {here: {hostPath: ", folder("here"), "}, late: {hostPath: ", late, "}}\n"),
      {"--no-local-node"});
  const auto use = [&](const std::string& volume) {
    return submitFile(
        concat("command: cat /rota-d/name\nmounts: [{path: /rota-d, volume: ", volume, "}]\n"));
  };
  env["PATH"] = "/nonexistent";
  startAgent("bare");
  env["PATH"] = "/usr/bin:/bin";
  EXPECT_TRUE(
      mentions(agents["bare"]->err(), {"lacks the feature mounts: bwrap is not installed"}));
  const std::string job = use("here");
  until("the reason", [&] { return mentions(ok({"why", job}), {"give a pod mounts"}); });
  EXPECT_EQ(show(job).fields("state"), "queued");

  startAgent("able");
  if (!mentions(node("able").fields("features"), {"mounts"})) {
    SKIP_FOR_LACK_OF("mounts");
  }
  await(job, "finished");
  EXPECT_EQ(show(job).fields("pods.0.node"), "able");

  const std::string waiting = use("late");
  EXPECT_TRUE(mentions(ok({"why", waiting}), {"provide the host path \"" + late + "\""}));
  folder("late");
  controller->signal(SIGHUP);
  await(waiting, "finished");
  EXPECT_EQ(ok({"logs", waiting}), "late\n");
}

TEST_F(Mounts, AnExecAndALoginSeeThemAndGainNoPrivilege) {
  sharePrograms();
  startWith("allowMounts: {hostPaths: [/]}");
  REQUIRE_FEATURE("mounts");
  REQUIRE_FEATURE("ssh");
  account = geteuid() == 0 ? "nobody" : "";
  const std::string odd = R"(/rota a'$(id)%d)";
  const std::string job =
      submitFile(concat("command: sleep 600\nendpoints: [ssh]\n", "mounts: [{path: \"", odd,
                        "\", hostPath: ", folder("d"), "}]\nenv: {AT: \"", odd, "\"}\n"));
  await(job, "running");
  const std::string look = "cat \"$AT/name\"; grep NoNewPrivs /proc/self/status";
  EXPECT_EQ(ok({"exec", job, "--", "sh", "-c", look}), "d\nNoNewPrivs:\t1\n");
  EXPECT_EQ(ok({"ssh", job, "--", look}), "d\nNoNewPrivs:\t1\n");
}

}  // namespace
}  // namespace rota::e2e
