#pragma once

#include "rpc/server/probes.h"
#include "tools/dashboard/server/entrance.h"
#include "tools/dashboard/server/live_calls.h"

namespace rota {

struct WebOptions {
  static constexpr std::string_view kOff = "off";

  std::string http = "127.0.0.1:0";

  /// HOST:PORT, or kOff. Empty: `http` itself if that is on loopback, else another port there.
  std::string dashboard{};
  dashboard::Naming naming{};
};

/// All that the controller serves over HTTP: the probes from the start, and the rest once it runs.
class Web {
 public:
  /// Port 0 is the one that `home` had last. `home` is empty while it may not be touched.
  Web(EventLoop& loop, WebOptions options, const std::filesystem::path& home);

  /// With the port that was picked.
  const std::string& address() const { return options_.http; }

  /// Opens the dashboard's port, and tells `server` how to give out links.
  void prepareDashboard(const std::filesystem::path& home, Server::Options& server);

  void beginServing(Engine& engine, Server& server, std::function<void(const Respond&)> scrape);

  /// After it the store may be closed. The loop must not run again.
  void stopReplaying();

 private:
  void serve(const HttpRequest& request, const Respond& respond, bool withDashboard);

  EventLoop& loop_;
  WebOptions options_;
  Probes probes_{loop_};
  int socket_ = -1;  // Of `plain_`.
  bool sharesPort_ = false;

  // Other threads use these once the probes say that the controller serves.
  std::function<void(const Respond&)> scrape_;
  std::optional<dashboard::LiveCalls> calls_;
  std::optional<dashboard::Site> site_;

  std::optional<HttpServer> plain_;
  std::optional<HttpServer> ofDashboard_;
};

}  // namespace rota
