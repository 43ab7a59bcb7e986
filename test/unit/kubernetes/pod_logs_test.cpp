// How a log is read, when the API server's answers come in a chosen order.

#include "plugins/kubernetes/output/pod_logs.h"

#include <gtest/gtest.h>

#include <deque>

#include "core/wording.h"
#include "plugins/local/common/posix.h"
#include "test/unit/kubernetes/client_rig.h"

namespace rota::kube {
namespace {

/// Keeps each stream for the test to answer.
class ScriptedLogApi final : public Api {
 public:
  struct Reading {
    std::function<void(std::string_view)> piece;
    std::function<void(const Response&)> done;
  };

  const std::string& space() const override { return name_; }
  const std::string& server() const override { return name_; }
  Subscription send(Request /*request*/, std::function<void(const Response&)> /*done*/) override {
    return nullptr;
  }
  Subscription stream(const std::string& /*path*/, std::function<void(std::string_view)> piece,
                      std::function<void(const Response&)> done) override {
    readings.push_back({std::move(piece), std::move(done)});
    return std::make_shared<int>();
  }
  std::unique_ptr<WebSocket> openSocket(const std::string& /*path*/,
                                        const std::string& /*protocol*/,
                                        WebSocket::Callbacks /*callbacks*/) override {
    return nullptr;
  }
  void openAndLeave(const std::string& /*path*/, const std::string& /*protocol*/) override {}

  std::deque<Reading> readings;

 private:
  std::string name_ = "test";
};

class PodLogsTest : public testing::Test {
 protected:
  ~PodLogsTest() override { local::removeTree(folder); }

  void answer(const std::string& log, const Response& end) {
    rig.runUntil([this] { return !api.readings.empty(); });
    const ScriptedLogApi::Reading reading = std::move(api.readings.front());
    api.readings.pop_front();
    if (!log.empty()) {
      reading.piece(log);
    }
    reading.done(end);
  }

  /// Whether output is said to be missing.
  bool finishAfterThePodIsGone() {
    std::optional<bool> cut;
    logs->finish(pod, [&cut](bool outputCut) { cut = outputCut; });
    answer("", {.code = 404, .message = "not found"});
    rig.runUntil([&cut] { return cut.has_value(); });
    return cut.value_or(false);
  }

  ClientRig rig;
  ScriptedLogApi api;
  local::Path folder = concat(testing::TempDir(), "rota-pod-logs-", getpid());
  std::unique_ptr<PodLogs> logs = PodLogs::create(rig.loop, api, folder, {});
  LivePod pod{{.job = 1, .role = "worker", .attempt = 1}, "pod", "main", ""};
};

TEST_F(PodLogsTest, ALogThatCameToItsEndIsWholeThoughItsPodIsGone) {
  logs->follow(pod, std::nullopt);
  answer("2030-01-01T00:00:10Z a\n", {.code = 200});
  EXPECT_FALSE(finishAfterThePodIsGone());
}

TEST_F(PodLogsTest, AnEndThatAnOutageFollowsMayHaveBeenTheServers) {
  logs->follow(pod, std::nullopt);
  answer("2030-01-01T00:00:10Z a\n", {.code = 200});
  answer("", {.message = "cannot reach the API server"});
  EXPECT_TRUE(finishAfterThePodIsGone());
}

}  // namespace
}  // namespace rota::kube
