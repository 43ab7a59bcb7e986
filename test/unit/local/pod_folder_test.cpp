// A pod's own folder, and what the shim checks before it starts a pod.

#include <sys/mount.h>
#include <unistd.h>

#include "test/unit/local/fixture.h"
#include "test/unit/local/loopback_port.h"

namespace rota::local {
namespace {

using PodFolder = LauncherTest;
using BookedPorts = LauncherTest;

const NodeVariable kFolderVariable{"FOLDER", NodeFact::podFolder, ""};

TEST_P(EverySetting, GivesAPodItsFilesAndRemovesThemAtItsEnd) {
  const std::string odd = "a 'b' \"c\" $(d) %e\n";
  Launch launch = shell(
      "greet; cat \"$NOTE\"; echo $WHO; mkdir -p $FOLDER/tmp/a/b && touch $FOLDER/tmp/a/b/c; "
      "chmod 0 $FOLDER/tmp/a/b $FOLDER/tmp/a");
  launch.files = {{"bin/greet", "#!/bin/sh\necho hello", true}, {odd, odd}};
  launch.env.push_back({"WHO", "overridden"});
  launch.nodeEnv = {
      kFolderVariable, {"NOTE", NodeFact::podFolder, "/" + odd}, {"WHO", NodeFact::uid, ":"}};
  EXPECT_EQ(run(launch).code, 0) << outputOf(launch).err;
  EXPECT_EQ(outputOf(launch).out, concat("hello\n", odd, geteuid(), ":\n"));
  EXPECT_TRUE(std::filesystem::is_empty(layout().pods()));
  EXPECT_TRUE(std::filesystem::is_empty(layout().sockets()));
}

TEST_F(PodFolder, IsNotMadeForAPlainPod) {
  const Launch launch = shell("echo $$; echo $PATH >&2; exec sleep 600");
  startAndReadPid(launch);
  until([&] { return outputOf(launch).err == "/usr/bin:/bin\n"; });
  EXPECT_TRUE(std::filesystem::is_empty(layout().pods()));
}

TEST_F(PodFolder, IsTheOwnersToReadButNotToChange) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "needs root, to run as another account";
  }
  makeDirectory(root_ / "kept", 0755);
  ASSERT_TRUE(publishFile(root_ / "kept/file", "", 0));
  Launch launch = shell(concat("cd $FOLDER; stat -c '%U %a' . key tmp; touch new || echo refused; ",
                               "ln -s ", (root_ / "kept").string(), " tmp/link && echo $GID"));
  launch.owner = "nobody";
  launch.files = {{"key", "secret"}};
  launch.nodeEnv = {kFolderVariable, {"GID", NodeFact::gid, ""}};
  run(launch);
  EXPECT_EQ(outputOf(launch).out, "root 711\nnobody 600\nnobody 700\nrefused\n65534\n");
  EXPECT_TRUE(std::filesystem::is_empty(layout().pods()));
  EXPECT_TRUE(std::filesystem::exists(root_ / "kept/file"));
}

TEST_F(PodFolder, IsRemovedWithoutWhatIsMountedInIt) {
  Launch launch = shell(concat("echo $$; ", kAwaitRelease));
  launch.nodeEnv = {kFolderVariable};
  startAndReadPid(launch);
  ASSERT_TRUE(publishFile(work_ / "data", "kept", geteuid()));
  const Path point = layout().pod(launch.key) / "tmp/mounted";
  makeDirectory(point, 0700);
  if (mount(work_.c_str(), point.c_str(), nullptr, MS_BIND, nullptr) != 0) {
    GTEST_SKIP() << "needs root, to mount";
  }
  release();
  exitOf(launch);
  EXPECT_EQ(umount(point.c_str()), 0);
  EXPECT_EQ(contentOf("data"), "kept");
}

TEST_F(PodFolder, IsRemovedAfterAKilledShimAndAfterAReboot) {
  Launch launch = shell("echo $$; exec sleep 600");
  launch.files = {{"key", "secret"}};
  startAndReadPid(launch);
  closeController();
  const Path ofEarlierBoot = layout().pods() / "9.0.worker.0.1.1";
  makeDirectory(ofEarlierBoot, 0711);
  ASSERT_TRUE(publishFile(ofEarlierBoot / "key", "secret", geteuid()));
  controller().recover();
  EXPECT_FALSE(std::filesystem::exists(ofEarlierBoot));
  EXPECT_EQ(readFile(layout().pod(launch.key) / "key"), "secret");

  killProcess(recordOf(launch).shim.value_or(ProcessId()));
  EXPECT_EQ(exitOf(launch).cause, ExitCause::lost);
  EXPECT_TRUE(std::filesystem::is_empty(layout().pods()));
  EXPECT_TRUE(std::filesystem::is_empty(layout().sockets()));
}

TEST_F(PodFolder, TakesNoFileOutsideItself) {
  for (const char* name : {"../escaped", "/escaped", "a/b/c", "tmp/link", "", "."}) {
    Launch launch = shell("true");
    launch.files = {{"first", ""}, {name, ""}};
    const Exit exit = run(launch);
    EXPECT_EQ(exit.cause, ExitCause::startFailed);
    EXPECT_EQ(exit.message, concat("\"", name, "\" is no name for a pod's file"));
  }
  EXPECT_TRUE(std::filesystem::is_empty(layout().pods()));
}

TEST_F(PodFolder, ALaunchWithAProblemDoesNotRun) {
  Launch launch = shell("echo ran");
  launch.problem = "the secret \"blob\" is gone";
  const Exit exit = run(launch);
  EXPECT_EQ(exit.cause, ExitCause::startFailed);
  EXPECT_EQ(exit.message, launch.problem);
  EXPECT_EQ(outputOf(launch).out, "");
}

TEST_F(BookedPorts, MustBeFree) {
  LoopbackPort port;
  port.listen();
  const auto runWithPort = [&](bool fixed) {
    Launch launch = shell("true");
    launch.booking.ports = {{"api", port.number(), fixed}};
    return run(launch);
  };
  const Exit booked = runWithPort(false);
  EXPECT_EQ(booked.cause, ExitCause::lost);
  EXPECT_EQ(booked.message, concat("port ", port.number(), " (api) is in use"));
  EXPECT_EQ(runWithPort(true).cause, ExitCause::startFailed);
  port.close();
  EXPECT_EQ(runWithPort(true).code, 0);
}

}  // namespace
}  // namespace rota::local
