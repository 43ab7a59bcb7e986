#include "test/unit/local/fixture.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include <csignal>
#include <thread>

#include "plugins/local/host_cgroups.h"
#include "plugins/local/loop.h"

namespace rota::local {
namespace {

using namespace std::chrono_literals;

void repeatUntil(const std::function<bool()>& condition, const std::function<void()>& step) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("the awaited condition never held");
    }
    step();
  }
}

std::string ownAccount() {
  const passwd* entry = getpwuid(geteuid());  // NOLINT(concurrency-mt-unsafe)
  return entry != nullptr ? entry->pw_name : std::to_string(geteuid());
}

}  // namespace

Controller::Controller(const LocalLauncher::Options& options)
    : loop_(std::make_unique<uv_loop_t>()) {
  uv_loop_init(loop_.get());
  try {
    launcher_ = std::make_unique<LocalLauncher>(loop_.get(), options, *this);
  } catch (...) {
    uv_run(loop_.get(), UV_RUN_DEFAULT);
    EXPECT_EQ(uv_loop_close(loop_.get()), 0);
    throw;
  }
}

Controller::~Controller() {
  launcher_.reset();
  uv_run(loop_.get(), UV_RUN_DEFAULT);
  EXPECT_EQ(uv_loop_close(loop_.get()), 0);
}

void Controller::until(const std::function<bool()>& condition) {
  // Some conditions are about files and processes, which do not wake the loop.
  Timer recheck(loop_.get(), [this] { uv_stop(loop_.get()); });
  repeatUntil(condition, [&] {
    recheck.start(5ms);
    uv_run(loop_.get(), UV_RUN_ONCE);
  });
}

NodeReport Controller::recover() {
  report_.reset();
  launcher_->recover();
  EXPECT_FALSE(report_) << "reported during the call";
  until([this] { return report_.has_value(); });
  return report_.value_or(NodeReport());
}

void Controller::nodeFound(Launcher& /*launcher*/, const NodeReport& report) {
  report_ = report;
  heard.push_back(report.node.healthProblem.empty() ? "healthy" : report.node.healthProblem);
  for (const FoundAttempt& attempt : report.attempts) {
    if (attempt.exit) {
      ended[attempt.key] = *attempt.exit;
    }
  }
}

void Controller::nodeUnreachable(const std::string& node) { ADD_FAILURE() << node; }

void Controller::attemptStarted(const AttemptKey& key, Micros startedAt) {
  started[key] = startedAt;
}

void Controller::attemptSilent(const AttemptKey& key, bool silent) {
  silences[key].push_back(silent);
}

void Controller::endpointsChanged(const AttemptKey& key,
                                  const std::vector<EndpointReport>& reports) {
  endpoints[key] = reports;
}

void Controller::attemptEnded(Launcher& /*launcher*/, const AttemptKey& key, const Exit& exit) {
  ended[key] = exit;
  heard.emplace_back(nameOf(exit.cause));
}

void LauncherTest::SetUp() {
  std::string pattern = std::filesystem::temp_directory_path() / "rota-local-XXXXXX";
  ASSERT_NE(mkdtemp(pattern.data()), nullptr);
  root_ = std::filesystem::canonical(pattern);
  std::filesystem::permissions(root_, std::filesystem::perms(0755));
  work_ = root_ / "work";
  makeDirectory(work_, 0777);
  options_ = {.directory = root_ / "home/node", .shim = binDir() + "/rota-shim", .gpus = 0};
  makeDirectory(root_ / "home", Layout::kPassable);
}

void LauncherTest::TearDown() {
  closeController();
  if (wasRoot_) {
    ASSERT_EQ(setresuid(0, 0, 0) | setresgid(0, 0, 0), 0);
  }
  if (std::filesystem::exists(layout().records())) {
    options_.shim = binDir() + "/rota-shim";
    options_.health = {};
    for (const FoundAttempt& attempt : controller().recover().attempts) {
      const Launch left{.key = attempt.key};
      if (const auto shim = attempt.exit ? std::nullopt : recordOf(left).shim) {
        killProcess(*shim);
      }
      exitOf(left);
    }
    closeController();
  }
  if (!delegated_.empty()) {
    EXPECT_TRUE(writeExisting(delegated_.parent_path() / "cgroup.procs", "0"));
    await([&] {
      rmdir((delegated_ / "rota-daemon").c_str());
      return rmdir(delegated_.c_str()) == 0;
    });
  }
  std::error_code stillMounted;
  std::filesystem::remove_all(root_, stillMounted);
}

Controller& LauncherTest::controller() {
  return controller_ ? *controller_ : controller_.emplace(options_);
}

const NodeInfo& LauncherTest::node() {
  return node_ ? *node_ : node_.emplace(controller().recover().node);
}

void LauncherTest::await(const std::function<bool()>& condition) {
  repeatUntil(condition, [] { std::this_thread::sleep_for(2ms); });
}

Launch LauncherTest::command(std::vector<std::string> words) {
  return {.key = {.epoch = 1, .job = ++lastJob_, .role = "worker", .attempt = 1},
          .booking = {.node = node().name, .boot = node().boot, .resources = {.cpu = kWhole}},
          .owner = ownAccount(),
          .command = std::move(words),
          .directory = work_,
          .umask = 022,
          .env = {{"PATH", "/usr/bin:/bin"}},
          .hostfile = Shared<std::string>("localhost\n")};
}

Exit LauncherTest::run(const Launch& launch) {
  launcher().start(launch);
  return exitOf(launch);
}

Exit LauncherTest::exitOf(const Launch& launch) {
  until([&] { return controller().ended.contains(launch.key); });
  return controller().ended.at(launch.key);
}

Process LauncherTest::startAndReadPid(const Launch& launch) {
  launcher().start(launch);
  until([&] { return outputOf(launch).out.find('\n') != std::string::npos; });
  const auto process = findProcess(std::stoi(outputOf(launch).out));
  if (!process) {
    throw std::runtime_error("the pod has ended too soon");
  }
  return *process;
}

OutputChunk LauncherTest::outputOf(const Launch& launch) {
  OutputChunk result;
  launcher().readOutput({.key = launch.key}, std::size_t{1} << 30,
                        [&](OutputChunk chunk) { result = std::move(chunk); });
  EXPECT_EQ(result.problem, "");
  return result;
}

void LauncherTest::release() const { ASSERT_TRUE(openFile(work_ / "released", O_CREAT)); }

std::string LauncherTest::contentOf(const std::string& workFile) const {
  return readFile(work_ / workFile).value_or("");
}

AttemptRecord LauncherTest::recordOf(const Launch& launch) const {
  const auto file = RecordFile::open(layout().record(attemptName(launch.key)));
  return (file ? file->read() : std::nullopt).value_or(AttemptRecord());
}

std::optional<ProcessId> LauncherTest::zygoteOf(pid_t controller) {
  for (const Process& process : allProcesses()) {
    if (process.parent == controller &&
        readFile(concat("/proc/", process.id.pid, "/comm")) == "rota-zygote\n") {
      return process.id;
    }
  }
  return std::nullopt;
}

pid_t LauncherTest::forkController(const std::function<void()>& body) {
  closeController();
  const pid_t child = fork();
  if (child == 0) {
    try {
      body();
      until([] { return false; });
    } catch (const std::exception&) {
      _exit(1);
    }
  }
  return child;
}

void LauncherTest::crash(pid_t controller) {
  kill(controller, SIGKILL);
  waitpid(controller, nullptr, 0);
}

void LauncherTest::becomeNobody() {
  // The build folder may be out of that account's reach.
  std::filesystem::copy_file(options_.shim, root_ / "rota-shim");
  options_.shim = root_ / "rota-shim";
  ASSERT_EQ(chown((root_ / "home").c_str(), kNobody, kNobody), 0);
  wasRoot_ = true;
  ASSERT_EQ(setresgid(kNobody, kNobody, 0), 0);
  ASSERT_EQ(setresuid(kNobody, kNobody, 0), 0);
}

bool LauncherTest::enterDelegatedCgroup() {
  const std::string memberships = readFile("/proc/self/cgroup").value_or("");
  const HostCgroups host = prepareCgroups(
      readFile("/proc/self/mountinfo").value_or(""),
      memberships.substr(std::min(memberships.rfind("0::"), memberships.size())), root_.filename());
  if (host.places.empty()) {
    return false;
  }
  const Path cgroup = host.places[0].path;
  std::error_code refused;
  if (!std::filesystem::create_directory(cgroup, refused)) {
    return false;
  }
  delegated_ = cgroup;
  for (const char* file : {".", "cgroup.procs", "cgroup.subtree_control"}) {
    EXPECT_EQ(chown((cgroup / file).c_str(), kNobody, kNobody), 0);
  }
  return writeExisting(cgroup / "cgroup.procs", "0");
}

void EverySetting::SetUp() {
  LauncherTest::SetUp();
  if (GetParam() == Setting::asInvoked) {
    return;
  }
  if (geteuid() != 0) {
    GTEST_SKIP() << "needs root, to change accounts";
  }
  if (GetParam() == Setting::delegatedV2 && !enterDelegatedCgroup()) {
    GTEST_SKIP() << "needs a writable cgroup v2 hierarchy";
  }
  becomeNobody();
}

std::string nameOfSetting(const testing::TestParamInfo<Setting>& setting) {
  constexpr std::array kNames{"AsInvoked", "WithoutRoot", "DelegatedV2"};
  return kNames.at(static_cast<std::size_t>(setting.param));
}

INSTANTIATE_TEST_SUITE_P(, EverySetting, testing::ValuesIn(kSettings), nameOfSetting);

}  // namespace rota::local
