// A pod's own view of the files, and the copies around its command.

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/needs.h"
#include "test/unit/local/fixture.h"

namespace rota::local {
namespace {

void putFile(const Path& path, const std::string& content, mode_t mode = 0666) {
  std::filesystem::create_directories(path.parent_path());
  ASSERT_TRUE(writeAll(openFile(path, O_WRONLY | O_CREAT | O_TRUNC), content));
  ASSERT_EQ(chmod(path.c_str(), mode), 0);
}

enum class Runner : std::uint8_t { daemonsAccount, anotherAccount, withoutRoot };

class Mounting : public LauncherTest, public testing::WithParamInterface<Runner> {
 protected:
  void SetUp() override {
    LauncherTest::SetUp();
    source_ = root_ / "source";
    makeDirectory(source_, 0777);
    putFile(source_ / "given", "given\n");
    if (GetParam() != Runner::daemonsAccount && geteuid() != 0) {
      GTEST_SKIP() << "needs root, to change accounts";
    }
    if (GetParam() == Runner::withoutRoot) {
      becomeNobody();
    }
    if (!offers(feature::kMounts) || !offers(feature::kCopies)) {
      ASSERT_EQ(std::getenv("CI"), nullptr) << "bubblewrap or rclone does not work";
      GTEST_SKIP() << "needs bubblewrap, with user namespaces, and rclone";
    }
  }

  bool offers(std::string_view name) { return std::ranges::count(node().features, name) > 0; }

  /// With the source at a path that the host lacks.
  Launch mounted(const std::string& script) {
    Launch launch = shell(script);
    launch.owner = GetParam() == Runner::anotherAccount ? "nobody" : launch.owner;
    launch.mounts = {{.path = "/rota-test/data", .hostPath = source_}};
    return launch;
  }

  std::string printedBy(const Launch& launch) {
    const Exit exit = run(launch);
    EXPECT_EQ(exit.code, 0) << exit.message << outputOf(launch).err;
    return outputOf(launch).out;
  }

  std::string startFailureOf(const Launch& launch) {
    const Exit exit = run(launch);
    EXPECT_EQ(exit.cause, ExitCause::startFailed);
    return concat(exit.code.value_or(-1), " ", exit.message);
  }

  uid_t ownersUid() const { return GetParam() == Runner::daemonsAccount ? geteuid() : kNobody; }

  Path source_;
};

std::string nameOfRunner(const testing::TestParamInfo<Runner>& runner) {
  constexpr std::array kNames{"DaemonsAccount", "AnotherAccount", "WithoutRoot"};
  return kNames.at(static_cast<std::size_t>(runner.param));
}

INSTANTIATE_TEST_SUITE_P(, Mounting,
                         testing::Values(Runner::daemonsAccount, Runner::anotherAccount,
                                         Runner::withoutRoot),
                         nameOfRunner);

TEST_P(Mounting, IsPrivateAndLeavesTheRestOfTheHostAsItIs) {
  const auto hostMounts = readFile("/proc/self/mountinfo");
  const Launch launch = mounted(
      concat("cat /rota-test/data/given; echo new >/rota-test/data/made; echo here >cwd; id -u; "
             "head -c2 /dev/zero | wc -c; readlink /proc/self/ns/pid /proc/self/ns/net; ls -d "
             "/sys/kernel; "
             "echo $$ >pid; ",
             kAwaitRelease));
  launcher().start(launch);
  until([&] { return contentOf("pid").ends_with('\n'); });
  EXPECT_FALSE(std::filesystem::exists("/rota-test"));
  EXPECT_EQ(readFile("/proc/self/mountinfo").value_or("").find(root_), std::string::npos);
  EXPECT_EQ(findProcess(std::stoi(contentOf("pid"))).value().parent, recordOf(launch).shim->pid);
  release();
  EXPECT_EQ(exitOf(launch).code, 0) << outputOf(launch).err;
  EXPECT_EQ(outputOf(launch).out,
            concat("given\n", ownersUid(), "\n2\n",
                   std::filesystem::read_symlink("/proc/self/ns/pid").string(), "\n",
                   std::filesystem::read_symlink("/proc/self/ns/net").string(), "\n/sys/kernel\n"));
  EXPECT_EQ(readFile(source_ / "made"), "new\n");
  EXPECT_EQ(contentOf("cwd"), "here\n");
}

TEST_P(Mounting, ReadOnlyHoldsAndNoProgramGainsPrivilege) {
  Launch launch = mounted(
      "touch /rota-test/data/made 2>&1 | grep -o 'Read-only'; grep NoNewPrivs /proc/self/status; "
      "[ $(id -u) = 0 ] || grep -c 'Cap\\(Prm\\|Eff\\|Amb\\).*[1-9a-f]0*$' /proc/self/status; "
      "true");
  launch.mounts[0].readOnly = true;
  EXPECT_EQ(printedBy(launch),
            concat("Read-only\nNoNewPrivs:\t1\n", ownersUid() == 0 ? "" : "0\n"));
  EXPECT_FALSE(std::filesystem::exists(source_ / "made"));
}

TEST_P(Mounting, AFolderThatLacksTheMountPointKeepsItsEntriesAndLosesNoWrite) {
  putFile(work_ / "old", "old\n");
  std::filesystem::create_symlink("old", work_ / "link");
  Launch launch =
      mounted("cat data/given link; echo more >>old; touch new 2>&1 | grep -o Read-only");
  launch.mounts[0].path = work_ / "data";
  EXPECT_EQ(printedBy(launch), "given\nold\nRead-only\n");
  EXPECT_EQ(contentOf("old"), "old\nmore\n");
  EXPECT_FALSE(std::filesystem::exists(work_ / "data"));

  makeDirectory(work_ / "tmp", 01777);
  Launch scratch = mounted("cp tmp/data/given tmp/copy; cat tmp/copy");
  scratch.mounts[0].path = work_ / "tmp/data";
  EXPECT_EQ(printedBy(scratch), "given\n");
  EXPECT_TRUE(std::filesystem::is_empty(work_ / "tmp"));
}

TEST_P(Mounting, OneMayLieInAnotherOrBehindALink) {
  std::filesystem::create_symlink("/rota-job", work_ / "link");
  Launch launch = mounted(
      "cat /rota-job/hosts /rota-job/in/given /rota-ro/given /rota-ro/hosts; touch /rota-job/made");
  launch.files = {{"some/hosts", "worker-0\n"}};
  launch.mounts = {{.path = "/rota-job", .hostPath = source_, .subPath = "a/b", .create = true},
                   {.path = "/rota-job/hosts", .podFile = "some/hosts", .readOnly = true},
                   {.path = "/rota-ro", .hostPath = source_, .readOnly = true},
                   {.path = "/rota-ro/hosts", .podFile = "some/hosts"},
                   {.path = work_ / "link/in", .hostPath = source_}};
  EXPECT_EQ(printedBy(launch), "worker-0\ngiven\ngiven\nworker-0\n");
  EXPECT_FALSE(std::filesystem::exists(source_ / "hosts"));
  for (const char* made : {"a", "a/b/made"}) {
    struct stat status{};
    ASSERT_EQ(stat((source_ / made).c_str(), &status), 0);
    EXPECT_EQ(status.st_uid, ownersUid());
  }
}

TEST_P(Mounting, RotasOwnFilesStayInSight) {
  Launch launch = mounted("cat $ROTA_HOSTFILE; hello");
  launch.files = {{"bin/hello", "#!/bin/sh\necho hello\n", true}};
  launch.mounts[0].path = root_ / "home";
  EXPECT_EQ(printedBy(launch), "localhost\nhello\n");
}

TEST_P(Mounting, OddCharactersStayText) {
  const std::string odd = "-a b\n'\"$(touch ran)%s\\040,é";
  Launch launch = mounted("echo odd >\"$AT/file\"");
  launch.env.push_back({"AT", "/" + odd});
  makeDirectory(source_ / odd, 0777);
  launch.mounts = {{.path = "/" + odd, .hostPath = source_ / odd, .subPath = odd, .create = true}};
  printedBy(launch);
  EXPECT_EQ(readFile(source_ / odd / odd / "file"), "odd\n");
  EXPECT_TRUE(std::filesystem::is_empty(work_));
}

TEST_P(Mounting, ExitsAreAsTrueAsWithout) {
  EXPECT_EQ(run(mounted("exit 137")).cause, ExitCause::exited);
  const Exit signaled = run(mounted("kill -SEGV $$"));
  EXPECT_EQ(signaled.cause, ExitCause::signaled);
  EXPECT_EQ(signaled.signal, "SEGV");

  Launch stopped =
      mounted("trap 'cat $ROTA_STOP_FILE; exit 5' USR1; echo $$; while :; do sleep 0.01; done");
  stopped.stop.signal = "USR1";
  startAndReadPid(stopped);
  launcher().stop(stopped.key, Reason::paused);
  EXPECT_EQ(exitOf(stopped).cause, ExitCause::stopped);
  EXPECT_EQ(exitOf(stopped).code, 5);
  EXPECT_TRUE(outputOf(stopped).out.ends_with("\nPaused\n"));

  if (GetParam() != Runner::withoutRoot && !node().limits.empty() && node().limitsProblem.empty()) {
    Launch greedy = mounted("exec tail /dev/zero");
    greedy.booking.resources.memory = 64 << 20;
    EXPECT_EQ(run(greedy).cause, ExitCause::outOfMemory);
  }
}

TEST_P(Mounting, AFailedStartNamesItsCause) {
  Launch program = mounted("");
  program.command = {"/rota-test/data/absent"};
  EXPECT_EQ(startFailureOf(program),
            "127 cannot run \"/rota-test/data/absent\": No such file or directory");

  Launch directory = mounted("true");
  directory.directory = "/rota-test/data/absent";
  EXPECT_EQ(startFailureOf(directory),
            "127 cannot enter directory \"/rota-test/data/absent\": No such file or directory");

  Launch source = mounted("true");
  source.mounts[0].subPath = "absent";
  EXPECT_EQ(startFailureOf(source), concat("127 cannot mount \"", source_.string(), "/absent\" at ",
                                           "\"/rota-test/data\": No such file or directory"));
  EXPECT_FALSE(exitOf(source).startedAt);

  Launch kind = mounted("true");
  kind.mounts[0].path = "/etc/passwd";
  EXPECT_TRUE(startFailureOf(kind).ends_with("a folder cannot be mounted on a file"));
}

TEST_P(Mounting, ASourceIsReachedAsTheOwner) {
  if (ownersUid() == 0) {
    GTEST_SKIP() << "root may reach everything";
  }
  makeDirectory(source_ / "closed", 0);
  std::filesystem::create_symlink("closed/inner", source_ / "link");
  for (const char* subPath : {"closed/inner", "link"}) {
    Launch launch = mounted("true");
    launch.mounts[0].subPath = subPath;
    launch.mounts[0].create = true;
    EXPECT_TRUE(startFailureOf(launch).ends_with("Permission denied")) << subPath;
  }
  EXPECT_EQ(rmdir((source_ / "closed").c_str()), 0);
}

TEST_P(Mounting, CopiesSeeTheMountsAndStageOutFollowsAFailureButNoStop) {
  Launch launch = mounted("cat in/given >out; exit 3");
  launch.stageIn = {{"/rota-test/data", "in"}};
  launch.stageOut = {{"out", "/rota-test/data/deep/result"}};
  EXPECT_EQ(run(launch).code, 3) << exitOf(launch).message;
  EXPECT_EQ(readFile(source_ / "deep/result"), "given\n");

  Launch stopped = mounted("echo $$; exec sleep 600");
  stopped.stageOut = {{"out", "/rota-test/data/never"}};
  startAndReadPid(stopped);
  launcher().stop(stopped.key, Reason::killed);
  EXPECT_EQ(exitOf(stopped).cause, ExitCause::stopped);
  EXPECT_FALSE(std::filesystem::exists(source_ / "never"));
}

TEST_P(Mounting, AFailedCopyFailsThePod) {
  Launch in = mounted("touch ran");
  in.stageIn = {{"absent", "in"}};
  EXPECT_EQ(startFailureOf(in), "127 cannot copy \"absent\" to \"in\": No such file or directory");
  EXPECT_FALSE(std::filesystem::exists(work_ / "ran"));

  Launch out = mounted("true");
  out.stageOut = {{"absent", "out"}};
  const Exit exit = run(out);
  EXPECT_EQ(exit.cause, ExitCause::exited);
  EXPECT_EQ(exit.code, 1);
  EXPECT_EQ(exit.message, "cannot copy \"absent\" to \"out\": No such file or directory");
}

/// A FUSE mount that nobody serves.
class DeadMount {
 public:
  explicit DeadMount(Path at) : path(std::move(at)) {
    makeDirectory(path, 0755);
    const std::string options =
        concat("fd=", device_.get(), ",rootmode=40000,user_id=0,group_id=0");
    EXPECT_EQ(mount("dead", path.c_str(), "fuse", 0, options.c_str()), 0);
  }
  ~DeadMount() {
    device_.reset();
    umount2(path.c_str(), MNT_DETACH);
  }

  const Path path;

 private:
  Fd device_ = openFile("/dev/fuse", O_RDWR);
};

using DeadFileServer = LauncherTest;

TEST_F(DeadFileServer, HoldsUpNeitherTheSurveyNorTheDaemonAndFailsItsPodAtTheDeadline) {
  if (std::ranges::count(node().features, feature::kStores) == 0 || unshare(CLONE_NEWNS) != 0) {
    GTEST_SKIP() << "needs root, FUSE and bubblewrap";
  }
  closeController();
  ASSERT_EQ(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), 0);
  // One each, since a second process that waits in a folder cannot be killed before the first.
  const DeadMount surveyed(root_ / "surveyed");
  const DeadMount mounted(root_ / "mounted");
  launcher().survey({root_ / "absent", surveyed.path / "data", work_});
  Launch launch = shell("true");
  launch.mounts = {{.path = "/rota-test", .hostPath = mounted.path / "data"}};
  launcher().start(launch);
  until([&] { return !controller().heard.empty(); });
  EXPECT_EQ(controller().recover().node.hostPaths, std::vector<std::string>{work_});

  launcher().stop(launch.key, Reason::startDeadline);
  EXPECT_EQ(exitOf(launch).cause, ExitCause::startFailed);
  EXPECT_EQ(exitOf(launch).message,
            concat("trying to mount \"", mounted.path.string(),
                   "/data\" at \"/rota-test\" hung until the start deadline"));
}

/// Puts a script before the real programs on the daemon's PATH.
class StandIn : public LauncherTest {
 protected:
  void install(const std::string& name, const std::string& script) {
    putFile(root_ / "bin" / name, "#!/bin/sh\nPATH=/usr/bin:/bin\n" + script, 0755);
    setenv("PATH", concat(root_.string(), "/bin:", path_).c_str(), 1);
  }

  void TearDown() override {
    setenv("PATH", path_.c_str(), 1);
    LauncherTest::TearDown();
  }

 private:
  std::string path_ = std::getenv("PATH");
};

TEST_F(StandIn, ANodeWhoseBubblewrapFailsOffersNoMounts) {
  install("bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1");
  for (const std::string_view name : {feature::kMounts, feature::kNfs, feature::kStores}) {
    EXPECT_EQ(std::ranges::count(node().features, name), 0) << name;
  }
  EXPECT_TRUE(std::ranges::is_sorted(node().features));
}

TEST_F(StandIn, ATrialThatHangsHoldsUpNeitherTheNodeNorItsLaterMounts) {
  if (std::ranges::count(controller().recover().node.features, feature::kMounts) == 0) {
    GTEST_SKIP() << "needs bubblewrap";
  }
  closeController();
  install("bwrap", concat("cd ", work_.string(), "; ", kAwaitRelease, "; exec bwrap \"$@\""));
  EXPECT_EQ(std::ranges::count(controller().recover().node.features, feature::kMounts), 0);
  EXPECT_EQ(run(shell("true")).code, 0);
  const std::size_t heard = controller().heard.size();
  release();
  until([&] { return controller().heard.size() > heard; });
  EXPECT_EQ(std::ranges::count(controller().recover().node.features, feature::kMounts), 1);
}

// This checks Rota's part alone: the helper mounts a tmpfs where it would mount the export.
TEST_F(StandIn, AnNfsExportIsMountedForThePodAlone) {
  install("mount.nfs", concat("echo \"$1 $5\" >>", work_.string(), "/calls\n", R"(
    [ "$1" = server:/export ] || { echo "mount.nfs: access denied by server" >&2; exit 32; }
    mount -t tmpfs -o nosuid,nodev,mode=777 export "$2" && echo top >"$2/top")"));
  if (geteuid() != 0 || std::ranges::count(node().features, feature::kMounts) == 0) {
    GTEST_SKIP() << "needs root and bubblewrap";
  }
  Launch launch = shell(concat(
      "touch /rota-nfs/made; ls /rota-nfs; grep -c ' export ' /proc/self/mountinfo; echo up; ",
      kAwaitRelease));
  launch.owner = "nobody";
  launch.mounts = {{.path = "/rota-nfs", .nfs = "server:/export", .subPath = "a", .create = true}};
  launcher().start(launch);
  until([&] { return outputOf(launch).out.ends_with("up\n") || !controller().ended.empty(); });
  EXPECT_EQ(outputOf(launch).out, "made\n1\nup\n");
  EXPECT_EQ(readFile("/proc/self/mountinfo").value_or("").find(root_), std::string::npos);
  release();
  EXPECT_EQ(exitOf(launch).code, 0) << exitOf(launch).message;

  Launch refused = shell("true");
  refused.mounts = {{.path = "/rota-nfs", .nfs = "server:/other", .readOnly = true}};
  EXPECT_EQ(run(refused).message,
            "cannot mount \"server:/other\" at \"/rota-nfs\": mount.nfs: access denied by server");
  EXPECT_EQ(contentOf("calls"),
            "server:/export rw,nosuid,nodev,retry=0\nserver:/other ro,nosuid,nodev,retry=0\n");
}

TEST_F(StandIn, PodsThatCopyToOnePlaceTakeTurns) {
  install("rclone", concat("cd ", work_.string(), "; mkdir busy || exit 1; echo >>begun; ",
                           kAwaitRelease, "; rmdir busy"));
  makeDirectory(work_ / "from", 0755);
  std::vector<Launch> launches;
  for (const char* to : {"to", "./to/", "from/../to"}) {
    launches.push_back(shell("true"));
    launches.back().stageIn = {{"from", to}};
    launcher().start(launches.back());
  }
  until([&] { return controller().started.size() == 3 && !contentOf("begun").empty(); });
  release();
  for (const Launch& launch : launches) {
    EXPECT_EQ(exitOf(launch).code, 0) << exitOf(launch).message;
  }
  EXPECT_EQ(contentOf("begun"), "\n\n\n");
}

TEST_F(StandIn, AStopEndsACopyThatHangs) {
  install("rclone", concat("echo $$ >", work_.string(), "/pid; exec sleep 600"));
  Launch in = shell("touch ran");
  in.stageIn = {{".", "to"}};
  in.stallLimit = 1;
  launcher().start(in);
  until([&] { return contentOf("pid").ends_with('\n') && controller().started.contains(in.key); });
  const ProcessId copier = findProcess(std::stoi(contentOf("pid"))).value().id;
  launcher().stop(in.key, Reason::killed);
  EXPECT_EQ(exitOf(in).cause, ExitCause::stopped);
  EXPECT_FALSE(isAlive(copier) || std::filesystem::exists(work_ / "ran"));
  EXPECT_TRUE(controller().silences.empty());

  Launch out = shell("true");
  out.stageOut = {{".", "to"}};
  out.stop.grace = 0;
  std::filesystem::remove(work_ / "pid");
  launcher().start(out);
  until([&] { return contentOf("pid").ends_with('\n'); });
  launcher().stop(out.key, Reason::killed);
  const Exit exit = exitOf(out);
  EXPECT_EQ(exit.cause, ExitCause::stopped);
  EXPECT_EQ(exit.message, "there was no time left to copy \".\" to \"to\"");
}

}  // namespace
}  // namespace rota::local
