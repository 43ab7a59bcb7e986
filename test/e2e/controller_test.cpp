// Starting and watching a controller, reading its home, and who may do what.

#include <arpa/inet.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/e2e/harness/fixture.h"

namespace rota::e2e {
namespace {

namespace fs = std::filesystem;

using NoController = SiteTest;
using Controller = ControllerTest;

TEST_F(NoController, UpAndDownLeaveJobsRunning) {
  EXPECT_TRUE(mentions(ok({"up", "--cpus", "3"}), {"started", home}));
  const std::string pid = json({"status"}).fields("pid");
  EXPECT_TRUE(mentions(ok({"status"}), {pid, home}));
  const Result again = rota({"up", "--cpus", "5"});
  EXPECT_TRUE(mentions(again.out + again.err, {"already running", pid, "keeps the flags"}));
  EXPECT_EQ(json({"nodes"}).fields("0.capacity.cpu"), "3");

  const std::string job = submit(kSleeper);
  const ProcessId pod = processIn("pid");
  await(job, "running");
  EXPECT_TRUE(mentions(ok({"down"}), {"stopped"}));
  EXPECT_EQ(rota({"status"}).code, 3);
  EXPECT_TRUE(mentions(ok({"down"}), {"no controller"}));
  ok({"up"});
  EXPECT_EQ(show(job).fields("state pods.0.attempt"), "running 1");
  EXPECT_TRUE(isAlive(pod));
}

TEST_F(NoController, SimultaneousUpsStartOne) {
  std::array ups{start({"up"}), start({"up"}), start({"up"})};
  for (Child& up : ups) {
    EXPECT_EQ(up.finish().code, 0) << up.finish();
  }
  EXPECT_EQ(events().where("type", "ControllerStarted").items().size(), 1);
}

TEST_F(NoController, UpSaysWhyItCouldNot) {
  EXPECT_TRUE(fails(rota({"up", "--cpus", "many"}), 2, {"--cpus", "many"}));
  EXPECT_TRUE(fails(rota({"up", "--gpu", "1"}), 2, {"--gpu", "--gpus"}));
  write("file", "");
  EXPECT_TRUE(fails(rota({"up", "--home", "file"}), 1, {"Not a directory", "--home"}));
}

TEST_F(NoController, TheHomeIsInTheStateDirectoryUnlessGiven) {
  env.erase("ROTA_HOME");
  env["XDG_STATE_HOME"] = root / "a directory" / std::string(120, 'x');  // Too long for a socket.
  home = Path(env["XDG_STATE_HOME"]) / "rota";
  ok({"up"});
  ASSERT_TRUE(fs::is_socket(home / "rota.sock"));
  EXPECT_EQ(json({"status"}).fields("home"), home);
  env["ROTA_HOME"] = root / "elsewhere";
  EXPECT_EQ(rota({"status"}).code, 3);
  EXPECT_EQ(ok({"run", "--home", home, "--", "echo", "found"}), "found\n");
}

TEST_F(NoController, EveryCommandExitsWith3) {
  const auto expectExit3 = [this] {
    for (const Words& command : std::vector<Words>{{"status"},
                                                   {"nodes"},
                                                   {"queues"},
                                                   {"demand"},
                                                   {"node", "drain", "n1"},
                                                   {"approve", "1"},
                                                   {"update", "1", "queue=a"},
                                                   {"insight", "1"},
                                                   {"list"},
                                                   {"events", "-f"},
                                                   {"show", "1"},
                                                   {"why", "1"},
                                                   {"logs", "-f", "1"},
                                                   {"wait", "1"},
                                                   {"kill", "1"},
                                                   {"pause", "1"},
                                                   {"resume", "1"},
                                                   {"retry", "1"},
                                                   {"priority", "1", "5"},
                                                   {"submit", "--", "true"},
                                                   {"run", "--", "true"}}) {
      EXPECT_TRUE(fails(rota(command), 3, {home, "rota up"})) << command[0];
    }
  };
  expectExit3();
  startController();
  killController();  // This leaves its socket.
  expectExit3();
}

TEST_F(NoController, BadUsageExitsWith2) {
  EXPECT_TRUE(fails(rota({"lsit"}), 2, {"lsit", "list"}));
  EXPECT_TRUE(fails(rota({"list", "--state", "asleep"}), 2, {"asleep", "running"}));
  EXPECT_TRUE(fails(rota({"show"}), 2, {"JOB"}));
  EXPECT_TRUE(fails(rota({"kill", "train"}), 2, {"train", "job id"}));
  EXPECT_TRUE(fails(rota({"wait", "1", "--timeout", "soon"}), 2, {"--timeout", "soon"}));
  EXPECT_TRUE(fails(rota({"submit"}), 2, {"nothing to run"}));
  EXPECT_TRUE(fails(rota({"submit", "--gpus", "-1", "--", "true"}), 2, {"--gpus"}));
  EXPECT_TRUE(fails(rota({"run", "echo", "hello"}), 2, {"put -- before"}));
  EXPECT_TRUE(fails(rota({"run", "sh", "-c", "true"}), 2, {"put -- before"}));
  EXPECT_TRUE(fails(rota({"priority", "1", "-5"}), 2, {"N: \"-5\""}));
  EXPECT_TRUE(fails(rota({"down", "--home", ""}), 2, {"--home", "empty"}));
  EXPECT_TRUE(mentions(ok({"submit", "--help"}), {"--retries", "rota submit train.yaml"}));
}

TEST_F(NoController, NodesShowWhatIsFreeAndWhyAJobCannotFit) {
  startController({"--memory", "4Gi", "--resource", "licence=3"});
  const Words flags{"--cpus", "0.5", "--memory", "1Gi", "--gpus", "1", "--resource", "licence=2"};
  submit(kSleeper, flags);
  const Json node = json({"nodes"})["0"];
  EXPECT_EQ(node.fields("state capacity.cpu capacity.memory capacity.gpu"), "ready 8 4294967296 2");
  EXPECT_EQ(node.fields("free.cpu free.memory free.gpu free.licence"), "7.5 3221225472 1 1");
  EXPECT_TRUE(mentions(ok({"nodes"}), {node.fields("name"), "7.5/8", "3Gi/4Gi", "licence 1/3"}));
  EXPECT_TRUE(mentions(ok({"why", submit("true", flags)}), {"queued", "licence: needs 2"}));

  const Result tooLarge = rota({"submit", "--memory", "96Gi", "--", "true"});
  EXPECT_EQ(tooLarge.out, "3\n");
  EXPECT_TRUE(mentions(tooLarge.err, {"warning:", "96Gi", "Try --memory 4Gi"}));
  EXPECT_EQ(show("3").fields("state"), "queued");
}

/// The value of each series that the controller on this loopback address serves.
std::map<std::string, double> scrape(const std::string& address) {
  sockaddr_in peer{};
  peer.sin_family = AF_INET;
  peer.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  peer.sin_port = htons(std::stoi(address.substr(address.find(':') + 1)));
  const local::Fd link(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(link.get(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0 ||
      !local::writeAll(link, "GET /metrics HTTP/1.0\r\n\r\n")) {
    local::throwErrno("ask", address);
  }
  std::string reply;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(link.get(), buffer.data(), buffer.size())) > 0;) {
    reply.append(buffer.data(), size);
  }
  std::map<std::string, double> series;
  for (const std::string& line : linesOf(reply.substr(reply.find("\r\n\r\n") + 4))) {
    if (line.starts_with("rota_")) {
      series[line.substr(0, line.rfind(' '))] = std::stod(line.substr(line.rfind(' ')));
    }
  }
  return series;
}

TEST_F(Controller, MetricsCountJobsWithoutNamingAny) {
  const std::string address = json({"status"}).fields("http");
  ASSERT_TRUE(address.starts_with("127.0.0.1:")) << address;
  const auto before = scrape(address);
  await(submit("true"), "finished");
  await(submit("false", {"--retries", "2", "--backoff", "1ms"}), "failed");
  await(submit(kSleeper, {"--gpus", "2", "--preemptible"}), "running");
  await(submit(kSleeper, {"--gpus", "2", "--cpus", "1.5"}), "running");
  submit("true", {"--gpus", "1"});
  submit("true", {"--gpus", "1"});
  ok({"kill", submit("true", {"--suspend"})});

  const auto after = scrape(address);
  for (const auto& [name, value] :
       std::map<std::string, double>{{R"(rota_jobs{state="running"})", 1},
                                     {R"(rota_jobs{state="queued"})", 3},
                                     {R"(rota_jobs{state="paused"})", 0},
                                     {R"(rota_jobs{state="unapproved"})", 0},
                                     {R"(rota_nodes{state="ready"})", 1},
                                     {R"(rota_retries_total{cause="Preempted"})", 1},
                                     {R"(rota_jobs_ended_total{state="finished"})", 1},
                                     {R"(rota_jobs_ended_total{state="failed"})", 1},
                                     {R"(rota_jobs_ended_total{state="killed"})", 1},
                                     {R"(rota_events_total{type="JobSubmitted"})", 7},
                                     {R"(rota_retries_total{cause="NonZeroExit"})", 2},
                                     {"rota_launch_seconds_count", 6},
                                     {"rota_free_cpus", 6.5},
                                     {"rota_free_gpus", 0}}) {
    ASSERT_TRUE(after.contains(name)) << name;
    EXPECT_EQ(after.at(name), value) << name;
  }
  EXPECT_GT(after.at("rota_log_sync_seconds_sum"), before.at("rota_log_sync_seconds_sum"));
  for (const auto& [name, value] : after) {
    EXPECT_TRUE(before.contains(name)) << name << " came with a job";
  }
}

/// The name, size and time of everything in a directory.
std::string inventoryOf(const Path& directory) {
  std::string text;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    text += concat(entry.path().string(), " ", entry.is_regular_file() ? entry.file_size() : 0, " ",
                   entry.last_write_time().time_since_epoch().count(), "\n");
  }
  return text;
}

TEST_F(Controller, ReplayReadsARunningAStoppedAndACopiedHome) {
  submit("true", {"--suspend", "--env", "TOKEN=hunter2"});
  const Json early = json({"status", "--digest"});
  await(submit("false", {"--retries", "1", "--backoff", "1ms"}), "failed");
  await(submit(kSleeper), "running");
  const Json late = json({"status", "--digest"});
  const std::string log = ok({"events", "--json"});
  const std::string ofJob = ok({"events", "2"});
  EXPECT_NE(early.fields("digest"), late.fields("digest"));
  EXPECT_FALSE(mentions(log, {"hunter2"}));

  const auto expectTheSame = [&](const Path& directory) {
    const std::string files = inventoryOf(directory / "store");
    EXPECT_EQ(run({"rota-replay", "digest", directory}).out, late.fields("digest") + "\n");
    EXPECT_EQ(ok({"replay", "digest", directory, "--at", early.fields("position")}),
              early.fields("digest") + "\n");
    EXPECT_EQ(ok({"replay", "events", directory, "--json"}), log);
    EXPECT_EQ(ok({"replay", "events", directory, "--job", "2"}), ofJob);
    EXPECT_EQ(json({"replay", "state", directory})["jobs"].each("id state"),
              (Words{"1 paused", "3 running"}));
    EXPECT_TRUE(ok({"replay", "verify", directory}).starts_with("ok: " + late.fields("position")));
    EXPECT_EQ(inventoryOf(directory / "store"), files);
  };
  expectTheSame(home);
  fs::create_directory(root / "copy");
  fs::copy(home / "store", root / "copy/store", fs::copy_options::recursive);
  expectTheSame(root / "copy");
  ok({"down"});
  EXPECT_EQ(controller->finish().code, 0);
  expectTheSame(home);
  EXPECT_TRUE(fails(rota({"replay", "verify", work}), 2, {work}));
}

TEST_F(NoController, OneWithoutRootRunsItsOwnAccountsJobs) {
  if (geteuid() == 0) {
    sharePrograms();
    account = "nobody";
  }
  env["ROTA_HOME"] = home = work / "home";
  ok({"up", "--gpus", "1"});
  const std::string job = submit("(setsid sh -c '" + kSleeper + "' &); id -u; exec sleep 600");
  const ProcessId escaped = processIn("pid");
  const Json status = json({"status"});
  EXPECT_EQ(status.fields("admin"), "true");
  local::killProcess(local::findProcess(std::stoi(status.fields("pid"))).value().id);
  ok({"up"});
  until("output", [&] { return !ok({"logs", job}).empty(); });
  ok({"kill", job});
  await(job, "killed");
  EXPECT_FALSE(isAlive(escaped));
  EXPECT_EQ(ok({"logs", job}),
            concat(account.empty() ? geteuid() : getpwnam("nobody")->pw_uid, "\n"));
  if (!account.empty()) {
    EXPECT_TRUE(mentions(ok({"nodes"}), {"not enforced"}));
    account = "daemon";
    EXPECT_TRUE(fails(rota({"down"}), 1, {"Permission denied"}));
    account = "";
    EXPECT_TRUE(fails(rota({"submit", "--", "true"}), 1, {"no root"}));
  }
}

/// Under a controller with root, `nobody` has a job, and `daemon` is the second user.
class TwoUsers : public SiteTest {
 protected:
  void SetUp() override {
    if (geteuid() != 0) {
      GTEST_SKIP() << "acting as two users needs root";
    }
    sharePrograms();
    startController();
    account = "nobody";
    env["INHERITED"] = "secret-1";
    submit("echo $INHERITED $GIVEN; [ $ROTA_ATTEMPT != 1 ] || exit 1; " + kSleeper,
           {"--env", "GIVEN=secret-2", "--retries", "1", "--backoff", "1ms", "--key", "mine"});
    env.erase("INHERITED");
    pod = processIn("pid");
    await("1", "running");
  }

  ProcessId pod;
};

TEST_F(TwoUsers, EachSubmitsAndRunsAsThemselves) {
  account = "daemon";
  EXPECT_EQ(ok({"run", "--key", "mine", "--", "sh", "-c", "id -un; id -Gn; echo $ROTA_USER"}),
            "daemon\ndaemon\ndaemon\n");
  EXPECT_EQ(json({"list", "--all"}).each("id owner"), (Words{"1 nobody", "2 daemon"}));
  EXPECT_EQ(ok({"list", "--all", "--ids", "--user", "nobody"}), "1\n");
}

TEST_F(TwoUsers, OneCannotControlTheOthersJob) {
  account = "daemon";
  const std::string before = ok({"status", "--digest"});
  for (const Words& command : std::vector<Words>{{"kill", "1"},
                                                 {"pause", "1"},
                                                 {"resume", "1"},
                                                 {"retry", "1"},
                                                 {"priority", "1", "1"}}) {
    EXPECT_TRUE(fails(rota(command), 1, {"belongs to nobody"})) << command[0];
  }
  EXPECT_TRUE(fails(rota({"down"}), 1, {"admin"}));
  EXPECT_EQ(ok({"status", "--digest"}), before);
  EXPECT_TRUE(isAlive(pod));
  account = "";
  ok({"kill", "1"});
  await("1", "killed");
}

TEST_F(TwoUsers, OneCannotReadTheOthersOutputOrEnvironment) {
  EXPECT_TRUE(mentions(ok({"why", "1"}), {"secret-1 secret-2"}));
  EXPECT_EQ(ok({"logs", "1", "--attempt", "1"}), "secret-1 secret-2\n");
  account = "daemon";
  EXPECT_TRUE(fails(rota({"logs", "1"}), 1, {"belongs to nobody"}));
  EXPECT_TRUE(fails(rota({"logs", "-f", "1"}), 1, {"belongs to nobody"}));
  for (const char* command : {"show", "why", "events"}) {
    EXPECT_FALSE(mentions(ok({command, "1"}) + ok({command, "1", "--json"}), {"secret-"}));
  }
  EXPECT_TRUE(fails(rota({"replay", "events", home}), 1, {"Permission denied"}));

  Words readAll{"run", "--", "cat"};
  for (const auto& entry : fs::recursive_directory_iterator(home)) {
    if (entry.is_regular_file()) {
      readAll.push_back(entry.path());
    }
  }
  const Result files = rota(readAll);
  EXPECT_TRUE(mentions(files.err, {".stdout: Permission denied"}));
  EXPECT_FALSE(mentions(files.out, {"secret-"}));
}

TEST_F(TwoUsers, PriorityIs100AndAnOwnerMayRaiseItTo200) {
  EXPECT_EQ(show("1").fields("priority"), "100");
  ok({"priority", "1", "101"});
  EXPECT_TRUE(fails(rota({"priority", "1", "201"}), 1, {"admin", "200"}));
  EXPECT_TRUE(fails(rota({"submit", "--priority", "201", "--", "true"}), 1, {"admin", "200"}));
  EXPECT_EQ(show("1").fields("priority"), "101");
  account = "";
  ok({"priority", "1", "1000"});
  EXPECT_EQ(show("1").fields("priority"), "1000");
}

}  // namespace
}  // namespace rota::e2e
