// Odd bytes, wrong job files and a full disk.

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

using Input = ControllerTest;

TEST_F(Input, ArgumentsAndVariablesArriveByteForByte) {
  std::string everyByte;
  for (int byte = 1; byte < 256; ++byte) {
    everyByte += static_cast<char>(byte);
  }
  const Words odd{"",        " ",  "--",  "--help", "a=b,c",  "[x]",
                  "$HOME *", "no", "010", "名前",   everyByte};
  std::string expected;
  for (const std::string& word : odd) {
    expected += "<" + word + ">";
    env["INHERITED"] = word;
    EXPECT_EQ(ok({"run", "--env", "GIVEN=" + word, "--", "printenv", "INHERITED", "GIVEN"}),
              word + "\n" + word + "\n");
  }
  // From the log this time, and not from memory.
  ok(Words{"submit", "--suspend", "--key", "odd", "--", "printf", "<%s>"} + odd);
  restartController();
  const std::string job = linesOf(ok({"list", "--ids"})).at(0);
  ok({"resume", job});
  EXPECT_EQ(ok({"logs", "-f", job}), expected);
}

TEST_F(Input, AJobRunsInItsSubmittersDirectory) {
  std::filesystem::create_directory(work / "a b\xff");
  EXPECT_EQ(ok({"run", "--", "pwd"}), work.string() + "\n");
  EXPECT_EQ(ok({"run", "--directory", "a b\xff", "--", "pwd"}), work.string() + "/a b\xff\n");
}

TEST_F(Input, AJobFileAsPeopleSaveItRunsLikeTheCleanOne) {
  write("clean.json", R"({"name": "訓練", "env": {"A": "no"}, "resources": {"memory": "1Gi"},
                          "command": ["sh", "-c", "echo $A $0", "010"]})");
  write(
      "saved.yaml",
      "\xef\xbb\xbf# From Windows\r\n---\r\nx-size: &size {memory: 1024Mi}\r\nname: 訓練\r\n"
      "env:\r\n  A: no  # Not false\r\nresources: *size\r\ncommand: [sh, -c, echo $A $0, 010]\r\n");
  EXPECT_EQ(ok({"submit", "--dry-run", "saved.yaml"}), ok({"submit", "--dry-run", "clean.json"}));
  EXPECT_EQ(ok({"run", "saved.yaml"}), "no 010\n");
  Invocation piped = invocation({"rota", "run", "-"});
  piped.input = work / "clean.json";
  EXPECT_EQ(Child(piped).finish(), (Result{0, "no 010\n", ""}));
  EXPECT_EQ(json({"list", "--all"}).each("name"), (Words{"訓練", "訓練"}));
}

TEST_F(Input, AWrongJobFileExitsWith2AndLogsNothing) {
  const std::string before = ok({"status", "--digest"});
  for (const auto& [text, said] : std::vector<std::pair<std::string, Words>>{
           {"command: x\nretrys: 3\n", {"job.yaml:2:", "retrys", "retries"}},
           {"command: x\nresources:\n  memory: lots\n",
            {"job.yaml:3:", "resources.memory", "lots"}},
           {"command: x\ncommand: y\n", {"job.yaml:2:", "command"}},
           {"name: nothing\n", {"job.yaml", "command"}},
           {"command: [x\n", {"job.yaml:"}},
           {"command: x\nreplicas: 100001\n", {"job.yaml:2:", "replicas"}},
           {"command: x\narray: 0-10000000\n", {"job.yaml:2:", "array"}},
           {"command: " + std::string(100'000, '['), {"job.yaml:1:", "64"}},
           {"command: x\n#" + std::string(4 << 20, '#'), {"job.yaml", "4 MiB"}}}) {
    write("job.yaml", text);
    EXPECT_TRUE(fails(rota({"submit", "job.yaml"}), 2, said));
  }
  EXPECT_TRUE(fails(rota({"run", "missing.yaml"}), 2, {"missing.yaml", "No such file"}));
  EXPECT_TRUE(fails(rota({"submit", "--queue", "fast", "--", "true"}), 1, {"fast", "default"}));
  EXPECT_EQ(ok({"status", "--digest"}), before);
}

TEST_F(Input, WhatUsersWroteIsEscapedWhereverItIsShown) {
  const std::string odd = "a\x1b]0;title\a\r\n\xc2\x9b\xe2\x80\xaez";
  std::filesystem::create_directory(work / odd);
  write("odd", odd);
  const Words flags{"--name", odd, "--directory", odd, "--gpus", "2"};
  await(submit("cat ../odd; exit 1", flags), "failed");
  ok(Words{"submit"} + flags + Words{"--", odd});
  await("2", "failed");
  await(submit("exec sleep 600", flags), "running");
  submit("true", {"--gpus", "1"});
  EXPECT_EQ(show("1").fields("name"), odd);

  for (const Words& command : std::vector<Words>{{"list", "--all"},
                                                 {"show", "2"},
                                                 {"why", "1"},
                                                 {"why", "2"},
                                                 {"why", "4"},
                                                 {"events"},
                                                 {"replay", "state", home}}) {
    for (const std::string& shown : {ok(command), ok(command + Words{"--json"})}) {
      EXPECT_TRUE(mentions(shown, {"]0;title"})) << command[0];
      for (const char* raw : {"\x1b", "\a", "\r", "\xc2\x9b", "\xe2\x80\xae"}) {
        EXPECT_FALSE(mentions(shown, {raw})) << command[0];
      }
    }
  }
  EXPECT_FALSE(mentions(rota({"run", "--", odd}).err + rota({"show", odd}).err, {"\x1b"}));
}

/// The home is a tmpfs that only this process and its children see.
class SmallDisk : public SiteTest {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(home);
    mounted_ = unshare(CLONE_NEWNS) == 0 &&
               mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
               mount("tmpfs", home.c_str(), "tmpfs", 0, "size=96m,mode=711") == 0;
    if (!mounted_) {
      GTEST_SKIP() << "mounting a small disk needs root, with CAP_SYS_ADMIN";
    }
    startController();
  }

  void TearDown() override {
    SiteTest::TearDown();
    if (mounted_) {
      umount2(home.c_str(), MNT_DETACH);
    }
  }

  void fill() const {
    const local::Fd filler = local::openFile(home / "filler", O_WRONLY | O_CREAT | O_APPEND);
    while (local::writeAll(filler, std::string(1 << 16, 'x'))) {
    }
    ASSERT_EQ(std::filesystem::space(home).available, 0);
  }

 private:
  bool mounted_ = false;
};

TEST_F(SmallDisk, WhenFullRefusesSubmissionsAndLosesNothing) {
  const std::string ending = submit("echo kept; " + kUntilReleased + "; exit 7", {"--gpus", "2"});
  const std::string waiting = submit("true", {"--gpus", "2"});
  const std::string lasting = submit(kSleeper);
  await(lasting, "running");
  until("output", [&] { return ok({"logs", ending}) == "kept\n"; });
  fill();
  EXPECT_TRUE(fails(rota({"submit", "--", "true"}), 1, {"disk", "full"}));

  release();
  await(ending, "failed");
  await(waiting, "finished");
  restartController();
  EXPECT_TRUE(fails(rota({"run", "--", "true"}), 1, {"disk", "full"}));
  EXPECT_TRUE(fails(rota({"backup", root / "backup"}), 1, {"disk", "full"}));
  ok({"kill", lasting});
  await(lasting, "killed");
  EXPECT_EQ(json({"list", "--all"}).each("state exitCode"),
            (Words{"failed 7", "finished 0", "killed 143"}));
  EXPECT_EQ(ok({"logs", ending}), "kept\n");

  std::filesystem::remove(home / "filler");
  EXPECT_EQ(ok({"run", "--", "printenv", "ROTA_JOB_ID"}), "4\n");
}

TEST_F(SmallDisk, OutputCannotFillIt) {
  const Result result = rota({"run", "--", "head", "-c", "100M", "/dev/zero"});
  EXPECT_EQ(result.code, 0);
  EXPECT_TRUE(mentions(result.err, {"was cut", "disk is nearly full"}));
  await(submit("true"), "finished");
}

}  // namespace
}  // namespace rota::e2e
