#include "tools/rotad/controller.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <shared_mutex>

#include "core/node.h"
#include "core/version.h"
#include "core/wording.h"
#include "plugins/formats/config_file.h"
#include "plugins/frameworks/frameworks.h"
#include "plugins/kubernetes/cluster_record.h"
#include "plugins/kubernetes/launcher.h"
#include "plugins/kubernetes/lease/lease.h"
#include "plugins/kubernetes/objects/objects.h"
#include "plugins/remote/remote_nodes.h"
#include "plugins/this_machine.h"
#include "rpc/random_name.h"
#include "rpc/server/metrics.h"
#include "rpc/server/sampler.h"
#include "rpc/server/server.h"
#include "rpc/tcp_socket.h"
#include "rpc/unix_socket.h"
#include "store/layout.h"
#include "store/restore.h"
#include "store/store.h"
#include "tools/common/program.h"
#include "tools/common/status_text.h"
#include "tools/common/terminal.h"
#include "tools/rotad/home.h"
#include "tools/rotad/job_keys.h"
#include "tools/rotad/job_reading.h"
#include "tools/rotad/pruning.h"

namespace rota {
namespace {

std::optional<Config> configAtStart(const std::filesystem::path& file) {
  try {
    return file.empty() ? std::nullopt : std::optional(readConfigFile(file));
  } catch (const FileError& error) {
    throw ProgramError(kExitUsage, error.what(), error.hint);
  }
}

/// Null unless a cluster is asked for.
std::shared_ptr<kube::Connection> connectionAtStart(const ControllerOptions& options) {
  if (options.inCluster && !options.kubeconfig.empty()) {
    throw ProgramError(kExitUsage, "--kubeconfig and --in-cluster each name a cluster",
                       "Give one of them.");
  }
  if (!options.inCluster && options.kubeconfig.empty()) {
    if (!options.space.empty() || !options.lease.empty()) {
      throw ProgramError(
          kExitUsage, concat(options.space.empty() ? "--lease" : "--namespace", " needs a cluster"),
          "Add --kubeconfig FILE, or --in-cluster in a pod.");
    }
    return nullptr;
  }
  try {
    return kube::readConnection({options.kubeconfig, options.space});
  } catch (const std::runtime_error& error) {
    throw ProgramError(kExitUsage, error.what());
  }
}

/// Where agents reach the controller, their pods most likely reach its own.
std::string addressOfLocalNode(const std::string& listen) {
  std::string host = Address::parse(listen).host;
  if (host != "0.0.0.0" && host != "::") {
    return host == "127.0.0.1" ? "localhost" : host;
  }
  return hostName();
}

class Controller {
 public:
  Controller(ControllerOptions options, std::optional<Config> config,
             std::shared_ptr<kube::Connection> cluster)
      : options_(std::move(options)) {
    loop_.onSignal(SIGHUP, [this] { reload(); });
    if (!options_.lease.empty()) {
      awaitLease();
    }
    lock_ = claimHome(options_.home);
    if (!web_) {
      web_.emplace(loop_, options_.web, options_.home);
    }
    store_.emplace(options_.home, storeCallbacks());
    const std::optional<Restore> restore = restoreMarkOf(options_.home);
    engine_.emplace(*store_, clock_,
                    Engine::Options{.version = version(),
                                    .newHomeId = randomName(),
                                    .nodeTimeout = options_.nodeTimeout,
                                    .config = std::move(config),
                                    .frameworks = allFrameworks(),
                                    .restore = restore,
                                    .makeKeys = drawJobKeys,
                                    .findLeave = kube::leaveNeededBy});
    sampler_.emplace(loop_, *engine_);
    const auto layout = store::Layout::ofHome(options_.home);
    metrics_.emplace(loop_, *engine_, *sampler_,
                     Metrics::Options{{layout.database(), layout.snapshots()}, cluster != nullptr});
    engine_->observe([this](const Event& event, const Job* /*job*/) { logNodeEvent(event); });
    runUntilSynced();
    if (restore) {
      clearRestoreMark(options_.home);
      spdlog::warn("restored from a backup: job ids go on from {}, and unfinished jobs are paused",
                   engine_->state().cluster.lastJob + 1);
    }
    requireItsCluster(cluster.get());
    const std::string place = cluster ? kube::placeOf(*cluster) : "";
    if (options_.noLocalNode) {
      // Each agent and client takes one. A local node does this once its pods cannot inherit it.
      raiseOpenFileLimit();
    } else {
      joinLocalNode();
    }
    if (cluster) {
      joinKubernetes(std::move(cluster));
    }
    agents_.emplace(loop_, *engine_);
    server_.emplace(loop_, *engine_, serverOptions(place));
    pruning_.emplace(loop_, *engine_, [this](const Snapshot& state, Micros now) {
      const std::shared_lock lock(storeInUse_);
      return planPruning(store_.value(), store_.value(), state, now);
    });
  }

  [[noreturn]] void serve() {
    for (const int signal : {SIGTERM, SIGINT}) {
      loop_.onSignal(signal, [this] { loop_.stop(); });
    }
    web_->beginServing(*engine_, *server_, [this](const Respond& to) { metrics_->scrape(to); });
    spdlog::info("rotad {} serves {} at position {}, with {}; metrics at http://{}/metrics",
                 version(), options_.home.string(), engine_->state().cluster.position,
                 counted(engine_->state().jobs.size(), "unfinished job"), web_->address());
    spdlog::info("agents and remote users connect to {}", server_->listen());
    loop_.run();

    spdlog::info("stopping; pods go on running");
    std::filesystem::remove(options_.home / kSocketName);
    std::filesystem::remove(options_.home / kCallsSocketName);
    web_->stopReplaying();
    storeInUse_.lock();
    store_.reset();
    lock_ = nullptr;
    lease_.reset();
    // Connections close only now, so `rota down` returns when the home is free.
    std::_Exit(kExitDone);
  }

 private:
  Server::Options serverOptions(const std::string& kubernetes) {
    Server::Options server{.home = options_.home,
                           .http = web_->address(),
                           .listen = options_.listen,
                           .serveNode = [this](TlsPeer& peer) { return agents_->serve(peer); },
                           .kubernetes = kubernetes,
                           .copyStore =
                               [this] {
                                 const std::shared_lock lock(storeInUse_);
                                 const auto [home, end] = store_.value().copy();
                                 return Server::Copy{home, end};
                               },
                           .readJob = readJobFor};
    server.measureHolders = std::bind_front(&Sampler::holders, &*sampler_);
    web_->prepareDashboard(options_.home, server);
    return server;
  }

  /// Before the home is touched: on a volume that two machines share, its lock may not hold.
  void awaitLease() {
    web_.emplace(loop_, options_.web, std::filesystem::path());
    spdlog::info("probes at http://{}/healthz and /readyz", web_->address());
    lease_.emplace(kube::Lease::Options{
        {options_.kubeconfig, options_.space}, options_.lease, options_.leaseDuration, die});
  }

  Store::Callbacks storeCallbacks() {
    return {.synced =
                [this](Position position, Micros syncTime) {
                  loop_.post([this, position, syncTime] {
                    metrics_->recordSync(syncTime);
                    engine_->synced(position);
                  });
                },
            .failed = die,
            .note = [](const std::string& note) { spdlog::warn("{}", note); },
            .afterBurst = [this](std::function<void()> task) { loop_.post(std::move(task)); }};
  }

  void reload() {
    if (options_.config.empty()) {
      spdlog::warn("there is nothing to reload: rotad was started without --config");
      return;
    }
    try {
      engine_->configure(readConfigFile(options_.config));
      engine_->afterSync([this] { spdlog::info("reloaded {}", options_.config.string()); });
    } catch (const FileError& error) {
      spdlog::error("the old config stays in force: {}", printable(error.what()));
    }
  }

  void runUntilSynced() {
    engine_->afterSync([this] { loop_.stop(); });
    loop_.run();
  }

  /// Before the first client, which would otherwise see the node as unreachable.
  void joinLocalNode() {
    options_.node.directory = nodeDirectoryOf(options_.home);
    options_.node.shim = siblingProgram("rota-shim");
    options_.node.controller = std::filesystem::absolute(options_.home);
    if (options_.node.address.empty()) {
      options_.node.address = addressOfLocalNode(options_.listen);
    }
    launcher_.emplace(loop_.uv(), options_.node, *engine_);
    launcher_->recover();
  }

  std::filesystem::path kubernetesFolder() const { return options_.home / "kubernetes"; }

  void requireItsCluster(const kube::Connection* cluster) const {
    if (const auto last = kube::podsElsewhere(kubernetesFolder(), cluster, engine_->state())) {
      throw ProgramError(
          kExitFailed,
          concat(
              "this home has pods in namespace ", last->space, " at ", last->server, ", and ",
              cluster != nullptr ? "cannot use " + kube::placeOf(*cluster) : "needs that cluster",
              " until they have ended"),
          concat("Start it as before, with that cluster's --kubeconfig and --namespace ",
                 last->space, ".\nOr give them up, so that their jobs run again: remove ",
                 last->file.string()));
    }
  }

  void joinKubernetes(std::shared_ptr<kube::Connection> cluster) {
    const std::filesystem::path folder = kubernetesFolder();
    kube::recordCluster(folder, *cluster);
    api_ = kube::Api::create(loop_, std::move(cluster),
                             [this](long status) { metrics_->recordKubernetesAnswer(status); });
    kubernetes_ = kube::makeLauncher(loop_, *engine_, *api_, folder, options_.node.outputLimit);
    kubernetes_->recover();
  }

  static void logNodeEvent(const Event& event) {
    if (const auto* joined = std::get_if<NodeJoined>(&event.body)) {
      if (joined->node == kUnbound) {
        return;
      }
      spdlog::info("node {} offers {}", joined->node, formatResources(joined->info.capacity));
      if (!joined->info.limitsProblem.empty()) {
        spdlog::warn("node {}: {}", joined->node, printable(joined->info.limitsProblem));
      }
    } else if (const auto* away = std::get_if<NodeUnreachable>(&event.body)) {
      spdlog::warn("node {} is unreachable", away->node);
    } else if (const auto* lost = std::get_if<NodeLost>(&event.body)) {
      spdlog::warn("node {} is lost", lost->node);
    } else if (const auto* found = std::get_if<UnknownPodFound>(&event.body)) {
      spdlog::warn("node {} has {}, which the restored log does not know", found->node,
                   attemptText(found->pod));
    }
  }

  ControllerOptions options_;
  std::optional<kube::Lease> lease_;
  kj::AutoCloseFd lock_;
  EventLoop loop_;
  LoopClock clock_{loop_, [this] { engine_->wake(); }};
  std::optional<Store> store_;
  std::shared_mutex storeInUse_;  // By other threads.
  std::optional<Engine> engine_;
  std::optional<Sampler> sampler_;
  std::optional<Metrics> metrics_;
  std::optional<LocalLauncher> launcher_;
  std::unique_ptr<kube::Api> api_;
  std::unique_ptr<Launcher> kubernetes_;
  std::optional<RemoteNodes> agents_;
  std::optional<Server> server_;
  std::optional<Web> web_;
  std::optional<Pruning> pruning_;
};

}  // namespace

void runController(ControllerOptions options) {
  becomeDaemon("rotad");
  std::optional<Config> config = configAtStart(options.config);
  auto cluster = connectionAtStart(options);
  Controller(std::move(options), std::move(config), std::move(cluster)).serve();
}

}  // namespace rota
