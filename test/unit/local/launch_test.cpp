// What a pod sees, and what becomes of its output.

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

using Launching = LauncherTest;
using Output = LauncherTest;

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_P(EverySetting, ReportsStartExitAndBothStreams) {
  const Launch launch = shell(
      "echo a; echo b >/dev/stdout; echo c; echo x >&2; echo y >/dev/stderr; echo z >&2; exit 3");
  const Exit exit = run(launch);
  EXPECT_EQ(exit.cause, ExitCause::exited) << exit.message;
  EXPECT_EQ(exit.code, 3);
  EXPECT_EQ(exit.startedAt, controller().started.at(launch.key));
  EXPECT_GE(exit.endedAt, exit.startedAt);
  EXPECT_FALSE(exit.outputCut);
  EXPECT_EQ(outputOf(launch).out, "a\nb\nc\n");
  EXPECT_EQ(outputOf(launch).err, "x\ny\nz\n");
}

TEST_F(Launching, PassesArgumentsAndVariablesByteForByte) {
  const std::string odd = "a b\n\t'\"$HOME\\ \xff\xfe=é*" + std::string(100'000, 'x');
  const Launch arguments = command({"printf", "%s|", odd, "", odd, odd});
  run(arguments);
  EXPECT_EQ(outputOf(arguments).out, concat(odd, "||", odd, "|", odd, "|"));

  Launch variables = command({"/usr/bin/env", "-0"});
  variables.env = {{"odd.name", odd}, {"EMPTY", ""}, {"ROTA_STOP_FILE", "/inherited"}};
  run(variables);
  const std::string out = outputOf(variables).out;
  const auto seen = split(out, '\0');
  ASSERT_EQ(seen.size(), 4);
  EXPECT_EQ(seen[0], "odd.name=" + odd);
  EXPECT_EQ(seen[1], "EMPTY=");
  EXPECT_TRUE(seen[2].starts_with("ROTA_HOSTFILE=/"));
  EXPECT_EQ(seen[3], "ROTA_STOP_FILE=" + layout().stopFile(variables.key).string());
}

TEST_F(Launching, LeaksNothingOfTheControllerToThePod) {
  const Fd inheritable(open("/dev/zero", O_RDONLY));
  const auto previous = signal(SIGPIPE, SIG_IGN);
  const Launch signals = command({"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"});
  signal(SIGPIPE, previous);
  run(signals);
  EXPECT_EQ(outputOf(signals).out, "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");

  Launch rest = shell("ls /proc/$$/fd; readlink /proc/$$/fd/0; umask; pwd");
  rest.umask = 027;
  run(rest);
  EXPECT_EQ(outputOf(rest).out, concat("0\n1\n2\n/dev/null\n0027\n", work_.string(), "\n"));
}

TEST_F(Launching, ShimHasItsOwnSessionAndNoneOfTheControllersFiles) {
  const Fd homeLock(open((root_ / "lock").c_str(), O_RDWR | O_CREAT, 0600));
  const Launch launch = shell("echo $$; exec sleep 600");
  const pid_t shim = startAndReadPid(launch).parent;
  until([&] { return controller().started.contains(launch.key); });
  EXPECT_EQ(getsid(shim), shim);
  int sockets = 0;
  for (const auto& entry : std::filesystem::directory_iterator(concat("/proc/", shim, "/fd"))) {
    std::error_code closedMeanwhile;
    const Path target = std::filesystem::read_symlink(entry, closedMeanwhile);
    EXPECT_NE(target, root_ / "lock");
    sockets += target.string().starts_with("socket:") ? 1 : 0;
  }
  EXPECT_EQ(sockets, 2) << "the one that it listens on, and its line to the zygote";
}

TEST_F(Launching, SearchesThePodsOwnPath) {
  std::filesystem::create_symlink("/bin/echo", work_ / "mine");
  Launch launch = command({"mine", "found"});
  launch.env = {{"PATH", "/nowhere:" + work_.string()}};
  EXPECT_EQ(run(launch).code, 0);
  EXPECT_EQ(outputOf(launch).out, "found\n");
}

TEST_F(Launching, NamesWhatItCannotRun) {
  const auto expectFailure = [&](const Launch& launch, int code, const std::string& named) {
    const Exit exit = run(launch);
    EXPECT_EQ(exit.cause, ExitCause::startFailed);
    EXPECT_EQ(exit.code, code);
    EXPECT_TRUE(has(exit.message, named)) << exit.message;
    EXPECT_FALSE(exit.startedAt || controller().started.contains(launch.key));
  };
  expectFailure(command({"no-such-program"}), 127, "\"no-such-program\"");
  expectFailure(command({"/etc/passwd"}), 126, "\"/etc/passwd\": Permission denied");
  expectFailure(command({"true", std::string(1 << 20, 'x')}), 126, "Argument list too long");
  expectFailure(command({"/" + std::string(50'000, 'x')}), 126, "xxx...");
  Launch elsewhere = command({"true"});
  elsewhere.directory = "/no/such/directory";
  expectFailure(elsewhere, 127, "directory \"/no/such/directory\"");
  Launch ownerless = command({"true"});
  ownerless.owner = "no-such-account";
  expectFailure(ownerless, 126, "\"no-such-account\"");
}

TEST_F(Launching, AGangSharesOneHostfile) {
  Launch first = shell("cat $ROTA_HOSTFILE; echo $ROTA_HOSTFILE >&2");
  first.hostfile = Shared<std::string>("a\nb\n");
  Launch second = first;
  second.key.index = 1;
  Launch retry = first;
  retry.key.attempt = 2;
  retry.hostfile = Shared<std::string>("c\nd\n");
  for (const Launch& launch : {first, second, retry}) {
    run(launch);
    EXPECT_EQ(outputOf(launch).out, *launch.hostfile);
  }
  EXPECT_EQ(outputOf(first).err, outputOf(second).err);
}

TEST_F(Launching, KeepsSecretsOffTheDisk) {
  Launch launch = shell("echo $$; exec sleep 600");
  launch.env.push_back({"TOKEN", "hunter2"});
  startAndReadPid(launch);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(options_.directory)) {
    EXPECT_FALSE(has(readFile(entry).value_or(""), "hunter2")) << entry;
  }
}

TEST_F(Launching, AsRootRunsAsTheOwnerWhoCanOnlyRead) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "needs root";
  }
  Launch launch = shell(R"sh(
    [ "$(id)" = "$(id nobody)" ] && echo same >/dev/stdout
    cat $ROTA_HOSTFILE
    files=$(dirname $ROTA_HOSTFILE)
    ls $files || ls $files/../../attempts || touch $files/new || rm -f $ROTA_HOSTFILE || echo barred
  )sh");
  launch.owner = "nobody";
  EXPECT_EQ(run(launch).code, 0);
  EXPECT_EQ(outputOf(launch).out, "same\nlocalhost\nbarred\n");

  const Path out = layout().out(launch.key);
  for (const auto& [reader, code] : {std::pair("nobody", 0), std::pair("54321", 1)}) {
    Launch reading = command({"cat", out});
    reading.owner = reader;
    EXPECT_EQ(run(reading).code, code) << reader;
  }

  makeDirectory(root_ / "private", 0700);
  Launch entering = command({"true"});
  entering.owner = "nobody";
  entering.directory = root_ / "private";
  EXPECT_TRUE(has(run(entering).message, "private\": Permission denied"));
}

TEST_P(EverySetting, OnlyRootRunsAnothersJob) {
  Launch launch = command({"id", "-u"});
  launch.owner = "54321";
  const Exit exit = run(launch);
  EXPECT_EQ(exit.cause, geteuid() == 0 ? ExitCause::exited : ExitCause::startFailed);
  EXPECT_EQ(outputOf(launch).out, geteuid() == 0 ? "54321\n" : "");
}

TEST_F(Output, ReadsInPagesAndFromTheEnd) {
  const Launch launch = shell("printf 0123456789; printf abc >&2");
  run(launch);
  launcher().forget(launch.key);
  const auto read = [&](const OutputCursor& cursor) {
    OutputChunk result;
    launcher().readOutput(cursor, 4, [&](OutputChunk chunk) { result = std::move(chunk); });
    return result;
  };
  EXPECT_EQ(read({launch.key, "", 0, 0}), (OutputChunk{"0123", "abc", 4, 3, true}));
  EXPECT_EQ(read({launch.key, "", 6, 3}), (OutputChunk{"6789", "", 10, 3, false}));
  EXPECT_EQ(read({launch.key, "", -2, -100}), (OutputChunk{"89", "abc", 10, 3, false}));
  EXPECT_EQ(read({{.job = 99, .role = "worker"}, "", -5, 0}), OutputChunk{.absent = true});
  EXPECT_NE(read({{.job = 1, .role = "../x"}}).problem, "");
}

TEST_F(Output, IsCutAtItsLimitWhileThePodGoesOn) {
  options_.outputLimit = 100'000;
  const Launch within = shell("head -c 100000 /dev/zero");
  EXPECT_FALSE(run(within).outputCut);

  const Launch beyond = shell("head -c 5000000 /dev/zero && exit 7");
  const Exit exit = run(beyond);
  EXPECT_EQ(exit.code, 7);
  EXPECT_TRUE(exit.outputCut);
  EXPECT_EQ(outputOf(beyond).out.size(), 100'000);
  EXPECT_TRUE(has(outputOf(beyond).err, "output is cut here, as it reached the limit"));
}

TEST_F(Output, CanBeWatchedBeforeTheAttemptBegins) {
  const Launch launch = shell(concat("echo one; ", kAwaitRelease, "; echo two >&2"));
  OutputChunk seen;
  const Subscription lasting = launcher().watchOutput(launch.key, [&] { seen = outputOf(launch); });
  int calls = 0;
  Subscription once = launcher().watchOutput(launch.key, [&] {
    once.reset();
    ++calls;
  });
  launcher().start(launch);
  until([&] { return seen.out == "one\n"; });
  release();
  until([&] { return seen.err == "two\n"; });
  EXPECT_EQ(calls, 1);
  closeController();  // Before the subscription ends.
}

class SmallDisk : public LauncherTest {
 protected:
  void SetUp() override {
    LauncherTest::SetUp();
    if (unshare(CLONE_NEWNS) != 0 ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("small", (root_ / "home").c_str(), "tmpfs", 0, "size=72m") != 0) {
      GTEST_SKIP() << "needs the right to mount a small file system";
    }
  }

  void TearDown() override {
    LauncherTest::TearDown();
    umount2((root_ / "home").c_str(), MNT_DETACH);
    std::filesystem::remove_all(root_);
  }

  void fill() const {
    const Fd filler = openFile(root_ / "home/filler", O_WRONLY | O_CREAT);
    ASSERT_FALSE(writeAll(filler, std::string(std::size_t{72} << 20, 'x')));
  }
};

TEST_F(SmallDisk, OutputLeavesRoomForTheLog) {
  const Launch launch = shell("head -c 20000000 /dev/zero");
  const Exit exit = run(launch);
  EXPECT_EQ(exit.code, 0);
  EXPECT_TRUE(exit.outputCut);
  EXPECT_GT(outputOf(launch).out.size(), 7 << 20);
  EXPECT_TRUE(has(outputOf(launch).err, "disk is nearly full"));
  EXPECT_GT(std::filesystem::space(root_ / "home").available, 63 << 20);
}

TEST_F(SmallDisk, WhenFullStillRecordsExitsAndStopsPods) {
  const Launch ending = shell(concat("echo $$; ", kAwaitRelease, "; echo more >&2; exit 5"));
  const Launch stopping = shell("echo $$; exec sleep 600");
  startAndReadPid(ending);
  startAndReadPid(stopping);
  fill();
  closeController();
  release();
  await([&] { return recordOf(ending).exit.has_value(); });
  controller().recover();
  EXPECT_EQ(exitOf(ending).code, 5);
  launcher().stop(stopping.key, Reason::killed);
  EXPECT_EQ(exitOf(stopping).cause, ExitCause::stopped);

  const Launch late = shell("echo ran >runs");
  const Exit exit = run(late);
  EXPECT_EQ(exit.cause, ExitCause::lost);
  EXPECT_TRUE(has(exit.message, "No space left")) << exit.message;
  EXPECT_EQ(contentOf("runs"), "");
}

TEST_F(LauncherTest, APodWhoseSocketCannotBeMadeIsLostForThatReason) {
  const Launch launch = command({"sleep", "600"});
  std::filesystem::remove(layout().sockets());
  const Exit exit = run(launch);
  EXPECT_EQ(exit.cause, ExitCause::lost);
  EXPECT_NE(exit.message.find("cannot make " + layout().sockets().string()), std::string::npos)
      << exit.message;
}

}  // namespace
}  // namespace rota::local
