#include "plugins/kubernetes/sessions/port_session.h"

#include "core/wording.h"
#include "plugins/kubernetes/sessions/socket_session.h"
#include "rpc/server/event_loop.h"

namespace rota::kube {
namespace {

constexpr const char* kPortProtocol = "v4.channel.k8s.io";
constexpr char kPortDataChannel = 0;

/// A forwarded connection cannot be half closed. After the input's end, this much silence ends it.
constexpr std::chrono::seconds kPortLinger{5};

class PortSession final : public SocketSession {
 public:
  PortSession(EventLoop& loop, Api& api, const LivePod& pod, std::uint16_t port)
      : SocketSession(loop, false), linger_(loop.uv(), [this] { onLingered(); }) {
    open(api, concat(podPath(api, pod.name), "/portforward?ports=", port), kPortProtocol);
  }

 private:
  void control(const SessionInput& input) override {
    if (input.end) {
      linger_.start(kPortLinger);
    }
  }

  void onLingered() {
    if (std::exchange(heard_, false) || isPaused()) {
      linger_.start(kPortLinger);
    } else {
      end(0);
    }
  }

  void onMessage(char channel, std::string_view bytes) override {
    const bool isData = channel == kPortDataChannel;
    // The first message of each channel is the port's number.
    if (std::exchange(isData ? dataBegun_ : errorBegun_, true)) {
      (isData ? output_.out : error_) += bytes;
      heard_ = true;
    }
    start();
  }

  void onClose(const Response& response) override {
    if (error_.empty() && response.ok()) {
      end(0);
    } else if (error_.find("connection refused") != std::string::npos) {
      end(std::nullopt, "nothing listens on that port at the pod's loopback address");
    } else {
      end(std::nullopt, error_.empty() ? response.message : "Kubernetes says: " + error_);
    }
  }

  bool dataBegun_ = false;
  bool errorBegun_ = false;
  bool heard_ = false;
  std::string error_;
  local::Timer linger_;
};

}  // namespace

std::unique_ptr<PodSession> openPortSession(EventLoop& loop, Api& api, const LivePod& pod,
                                            std::uint16_t port) {
  return std::make_unique<PortSession>(loop, api, pod, port);
}

}  // namespace rota::kube
