// What a real node does not do on demand. test/kube/sessions_test.cpp has the rest.

#include "plugins/kubernetes/sessions/sessions.h"

#include <gtest/gtest.h>

#include "test/unit/kubernetes/client_rig.h"

namespace rota::kube {
namespace {

/// The test speaks for the far end of each socket.
class PlayedSockets final : public Api {
 public:
  const std::string& space() const override { return name_; }
  const std::string& server() const override { return name_; }
  Subscription send(Request /*request*/, std::function<void(const Response&)> /*done*/) override {
    throw std::logic_error("a session sends no request");
  }
  Subscription stream(const std::string& /*path*/, std::function<void(std::string_view)> /*piece*/,
                      std::function<void(const Response&)> /*done*/) override {
    throw std::logic_error("a session opens no stream");
  }
  std::unique_ptr<WebSocket> openSocket(const std::string& /*path*/,
                                        const std::string& /*protocol*/,
                                        WebSocket::Callbacks callbacks) override {
    sockets.push_back(std::move(callbacks));
    return std::make_unique<Recorder>(heard);
  }
  void openAndLeave(const std::string& path, const std::string& /*protocol*/) override {
    left.push_back(path);
  }

  void say(char channel, const std::string& bytes) const {
    const auto message = sockets.back().message;
    message(channel + bytes);
  }
  void saySuccess() const { say(3, R"({"status":"Success"})"); }

  std::vector<WebSocket::Callbacks> sockets;
  std::vector<std::string> heard;
  std::vector<std::string> left;

 private:
  struct Recorder final : WebSocket {
    explicit Recorder(std::vector<std::string>& into) : messages(into) {}
    void send(std::string message, std::function<void()> /*sent*/) override {
      messages.push_back(std::move(message));
    }
    void pause(bool /*paused*/) override {}

    std::vector<std::string>& messages;
  };

  std::string name_ = "played";
};

class PlayedSessionTest : public testing::Test, protected ClientRig {
 protected:
  void open(const SessionRequest& request) {
    session = openPodSession(loop, api, {{}, "pod", "main", ""}, request);
  }

  SessionOutput next() {
    std::optional<SessionOutput> got;
    session->receive([&](SessionOutput output) { got = std::move(output); });
    runUntil([&] { return got.has_value(); });
    return *got;
  }

  PlayedSockets api;
  std::unique_ptr<PodSession> session;
};

TEST_F(PlayedSessionTest, TheShellsMarksAreTakenOutWhereverTheyAreCut) {
  open({.terminal = WindowSize{24, 80}});
  const std::string lookalikes = "a\036\036rota-exit 7 1.b\036rota-exit 42 12345\036";
  for (const char byte : "rota-pid 42\r\n" + lookalikes + "\036rota-exit 42 130.late") {
    api.say(1, {byte});
  }
  api.saySuccess();
  EXPECT_EQ(next(), (SessionOutput{.out = lookalikes + "late", .exitCode = 130}));
  session.reset();
  EXPECT_TRUE(api.left.empty());
}

TEST_F(PlayedSessionTest, SuccessWithoutAnExitCodeIsALossAndHangsTheCommandUp) {
  open({.command = {"work"}});
  api.say(1, "rota-pid 42\nout");
  api.say(2, "err\036");
  api.saySuccess();
  EXPECT_EQ(next(), (SessionOutput{.out = "out",
                                   .err = "err\036",
                                   .problem = "Kubernetes has lost the connection to the pod"}));
  session.reset();
  ASSERT_EQ(api.left.size(), 1);
  EXPECT_NE(api.left[0].find("&command=42&command=HUP"), std::string::npos);
}

TEST_F(PlayedSessionTest, ACommandsEndClosesItsInputAndNothingIsSentAfterThat) {
  open({.command = {"work"}});
  api.say(1, "rota-pid 42\n");
  api.say(2, "\036rota-exit 42 0.");
  bool taken = false;
  session->send({.data = "late", .end = true}, [&] { taken = true; });
  runUntil([&] { return taken; });
  EXPECT_EQ(api.heard, std::vector{std::string("\xff\0", 2)});
}

TEST_F(PlayedSessionTest, ACommandThatMayHaveBegunIsNotRunAgain) {
  open({.command = {"work"}});
  api.saySuccess();
  EXPECT_FALSE(next().exitCode);
  EXPECT_EQ(api.sockets.size(), 1);
}

TEST_F(PlayedSessionTest, ATerminalGoesOnAfterEachBreakUntilItsProgramHasEnded) {
  open({.attach = true, .terminal = WindowSize{24, 80}});
  for (const char* part : {"one ", "two"}) {
    api.say(1, part);
    api.saySuccess();
  }
  api.say(1, "");
  api.saySuccess();
  const SessionOutput all = next();
  EXPECT_EQ(all.out, "one two");
  EXPECT_EQ(all.exitCode, 0);
  EXPECT_EQ(api.sockets.size(), 3);
}

}  // namespace
}  // namespace rota::kube
