#pragma once

#include <gtest/gtest.h>

#include "core/wording.h"
#include "plugins/local/common/layout.h"
#include "plugins/local/common/process.h"
#include "plugins/local/common/record_file.h"
#include "plugins/local/local_launcher.h"
#include "test/paths.h"

namespace rota::local {

inline constexpr uid_t kNobody = 65534;

inline std::string mockNvml() { return buildDir() + "/test/unit/local/libmock_nvml.so"; }

/// A shell command that waits until the test calls release().
inline constexpr const char* kAwaitRelease = "until [ -e released ]; do sleep 0.01; done";

/// A launcher on a loop of its own, with what it has reported.
class Controller : public ReportSink {
 public:
  explicit Controller(const LocalLauncher::Options& options);
  ~Controller() override;

  Launcher& launcher() { return *launcher_; }

  /// Runs the loop until the condition holds. Throws if that takes a minute.
  void until(const std::function<bool()>& condition);

  NodeReport recover();

  std::map<AttemptKey, Micros> started;
  std::map<AttemptKey, Exit> ended;
  std::map<AttemptKey, std::vector<bool>> silences;
  std::map<AttemptKey, std::vector<EndpointReport>> endpoints;

  /// In order: "healthy" or the health problem for each nodeFound(), and the cause of each exit.
  std::vector<std::string> heard;

 private:
  void nodeFound(Launcher& launcher, const NodeReport& report) override;
  void nodeUnreachable(const std::string& node) override;
  void attemptStarted(const AttemptKey& key, Micros startedAt) override;
  void attemptSilent(const AttemptKey& key, bool silent) override;
  void endpointsChanged(const AttemptKey& key, const std::vector<EndpointReport>& reports) override;
  void attemptEnded(Launcher& launcher, const AttemptKey& key, const Exit& exit) override;

  std::unique_ptr<uv_loop_s> loop_;
  std::unique_ptr<LocalLauncher> launcher_;
  std::optional<NodeReport> report_;
};

/// Runs real pods in a directory of its own, and kills those that a test leaves.
class LauncherTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Starts one if there is none.
  Controller& controller();
  Launcher& launcher() { return controller().launcher(); }
  const NodeInfo& node();
  void closeController() { controller_.reset(); }
  void until(const std::function<bool()>& condition) { controller().until(condition); }

  /// Like until(), but with no controller running.
  static void await(const std::function<bool()>& condition);

  /// A new job's launch.
  Launch command(std::vector<std::string> words);
  Launch shell(const std::string& script) { return command({"sh", "-c", script}); }

  Exit run(const Launch& launch);
  Exit exitOf(const Launch& launch);

  /// Starts it, and returns the process whose pid it prints as its first line.
  Process startAndReadPid(const Launch& launch);

  OutputChunk outputOf(const Launch& launch);
  void release() const;
  std::string contentOf(const std::string& workFile) const;
  Layout layout() const { return Layout(options_.directory); }
  AttemptRecord recordOf(const Launch& launch) const;
  static bool isAlive(const ProcessId& id) { return static_cast<bool>(openProcess(id)); }
  static std::optional<ProcessId> zygoteOf(pid_t controller);

  /// Runs `body` in a controller that is a process of its own, which then waits for crash().
  pid_t forkController(const std::function<void()>& body);
  static void crash(pid_t controller);

  /// Until the test ends. Needs root.
  void becomeNobody();

  /// Moves this process into a new v2 cgroup that belongs to nobody. False if that cannot be done.
  bool enterDelegatedCgroup();

  Path root_;
  Path work_;
  LocalLauncher::Options options_;

 private:
  std::optional<Controller> controller_;
  std::optional<NodeInfo> node_;
  Path delegated_;
  bool wasRoot_ = false;
  JobId lastJob_ = 0;
};

enum class Setting : std::uint8_t { asInvoked, withoutRoot, delegatedV2 };
inline constexpr std::array kSettings{Setting::asInvoked, Setting::withoutRoot,
                                      Setting::delegatedV2};
std::string nameOfSetting(const testing::TestParamInfo<Setting>& setting);

/// For what must hold with cgroups of either version, and with none.
class EverySetting : public LauncherTest, public testing::WithParamInterface<Setting> {
 protected:
  void SetUp() override;
};

}  // namespace rota::local
