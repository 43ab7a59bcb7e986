#include "tools/rotad/controller.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "core/version.h"
#include "core/wording.h"
#include "rpc/random_name.h"
#include "rpc/server/metrics.h"
#include "rpc/server/server.h"
#include "rpc/unix_socket.h"
#include "store/store.h"
#include "tools/common/program.h"
#include "tools/rotad/home.h"

namespace rota {
namespace {

/// Stopping is safe at any point, and the next start replays.
[[noreturn]] void die(const std::string& cause) {
  spdlog::critical("stopping: {}", cause);
  std::_Exit(kExitFailed);
}

[[noreturn]] void dieOfException() {
  try {
    if (const auto thrown = std::current_exception()) {
      std::rethrow_exception(thrown);
    }
  } catch (const std::exception& error) {
    die(error.what());
  }
  std::abort();
}

class Controller {
 public:
  explicit Controller(ControllerOptions options)
      : options_(std::move(options)), lock_(claimHome(options_.home)) {
    store_.emplace(options_.home, storeCallbacks());
    engine_.emplace(*store_, clock_,
                    Engine::Options{version(), randomName(), options_.nodeTimeout});
    metrics_.emplace(loop_, *engine_);
    http_.emplace(options_.http,
                  HttpServer::Routes{{"/metrics", [this] { return metrics_->scrape(); }}});
    engine_->observe([this](const Event& event, const Job* /*job*/) { logNodeEvent(event); });
    runUntilSynced();
    if (!options_.noLocalNode) {
      joinLocalNode();
    }
    server_.emplace(loop_, *engine_, Server::Options{options_.home, http_->address()});
  }

  [[noreturn]] void serve() {
    for (const int signal : {SIGTERM, SIGINT}) {
      loop_.onSignal(signal, [this] { loop_.stop(); });
    }
    spdlog::info("rotad {} serves {} at position {}, with {}; metrics at http://{}/metrics",
                 version(), options_.home.string(), engine_->state().cluster.position,
                 counted(engine_->state().jobs.size(), "unfinished job"), http_->address());
    loop_.run();

    spdlog::info("stopping; pods go on running");
    std::filesystem::remove(options_.home / kSocketName);
    store_.reset();
    lock_ = nullptr;
    // Connections close only now, so `rota down` returns when the home is free.
    std::_Exit(kExitDone);
  }

 private:
  Store::Callbacks storeCallbacks() {
    return {.synced =
                [this](Position position, Micros syncTime) {
                  loop_.post([this, position, syncTime] {
                    metrics_->recordSync(syncTime);
                    engine_->synced(position);
                  });
                },
            .failed = die,
            .note = [](const std::string& note) { spdlog::warn("{}", note); }};
  }

  void runUntilSynced() {
    engine_->afterSync([this] { loop_.stop(); });
    loop_.run();
  }

  /// Before the first client, which would otherwise see the node as unreachable.
  void joinLocalNode() {
    options_.node.directory = nodeDirectoryOf(options_.home);
    options_.node.shim = siblingProgram("rota-shim");
    launcher_.emplace(loop_.uv(), options_.node, *engine_);
    launcher_->recover();
  }

  static void logNodeEvent(const Event& event) {
    if (const auto* joined = std::get_if<NodeJoined>(&event.body)) {
      spdlog::info("node {} offers {}", joined->node, formatResources(joined->info.capacity));
      if (!joined->info.limitsProblem.empty()) {
        spdlog::warn("node {}: {}", joined->node, joined->info.limitsProblem);
      }
    } else if (const auto* lost = std::get_if<NodeLost>(&event.body)) {
      spdlog::warn("node {} is lost", lost->node);
    }
  }

  ControllerOptions options_;
  kj::AutoCloseFd lock_;
  EventLoop loop_;
  LoopClock clock_{loop_, [this] { engine_->wake(); }};
  std::optional<Store> store_;
  std::optional<Engine> engine_;
  std::optional<Metrics> metrics_;
  std::optional<HttpServer> http_;
  std::optional<LocalLauncher> launcher_;
  std::optional<Server> server_;
};

}  // namespace

void runController(ControllerOptions options) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("rotad"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
  std::set_terminate(dieOfException);
  std::signal(SIGPIPE, SIG_IGN);
  Controller(std::move(options)).serve();
}

}  // namespace rota
