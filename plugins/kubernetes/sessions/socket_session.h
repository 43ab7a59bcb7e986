#pragma once

#include <deque>

#include "plugins/kubernetes/client/api.h"
#include "plugins/local/loop.h"

namespace rota::kube {

/// A session over a WebSocket whose messages each begin with the number of a channel.
class SocketSession : public PodSession {
 public:
  SocketSession(EventLoop& loop, bool isTerminal);
  SocketSession(const SocketSession&) = delete;
  SocketSession& operator=(const SocketSession&) = delete;
  ~SocketSession() override;

  void send(const SessionInput& input, std::function<void()> taken) final;
  void receive(std::function<void(SessionOutput)> done) override;

  void end(std::optional<int> exitCode, std::string problem = "");

 protected:
  /// In place of any earlier socket.
  void open(Api& api, const std::string& path, const std::string& protocol);
  void write(char channel, std::string_view bytes);

  /// Inputs wait, and so does output, until this is called.
  void start();
  bool hasStarted() const { return started_; }
  bool isPaused() const { return paused_; }

  /// The data of an input has been sent to channel 0 when this gets the rest.
  virtual void control(const SessionInput& /*input*/) {}
  virtual void onMessage(char /*channel*/, std::string_view /*bytes*/) {}
  virtual void onClose(const Response& /*response*/) {}

  SessionOutput output_;
  bool dropsData_ = false;  // Of later inputs.

 private:
  struct Input {
    SessionInput input;
    std::function<void()> taken;
  };

  void advance();
  std::deque<Input>::iterator firstWithData();
  void pauseIfFull();

  std::size_t backlog_;
  std::unique_ptr<WebSocket> socket_;
  bool started_ = false;
  bool ended_ = false;
  bool paused_ = false;
  std::deque<Input> inputs_;
  bool writing_ = false;  // The data of firstWithData().
  std::function<void(SessionOutput)> receiver_;
  std::shared_ptr<bool> gone_ = std::make_shared<bool>(false);
  local::Timer soon_;
};

}  // namespace rota::kube
