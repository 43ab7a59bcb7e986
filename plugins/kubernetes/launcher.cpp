// Joins the watches of nodes and pods to the engine, and tells it when the API server is away.

#include "plugins/kubernetes/launcher.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "core/events.h"
#include "core/kubernetes.h"
#include "core/resources.h"
#include "core/wording.h"
#include "plugins/kubernetes/client/watch.h"
#include "plugins/kubernetes/nodes/node_mirror.h"
#include "plugins/kubernetes/pods/attempts.h"
#include "plugins/local/common/posix.h"
#include "rpc/server/timer.h"

namespace rota::kube {
namespace {

class ClusterLauncher final : public Launcher {
 public:
  ClusterLauncher(EventLoop& loop, Engine& engine, Api& api, const std::filesystem::path& folder,
                  std::int64_t outputLimit)
      : loop_(loop),
        engine_(engine),
        state_(engine.state()),
        api_(api),
        companions_(loop, api, state_),
        attempts_(loop, engine, *this, api, companions_, folder, outputLimit) {
    engine.useKubernetes(*this);
    engine.observe(std::bind_front(&ClusterLauncher::observe, this));
    engine.kubernetesAway("connecting");
  }

  void start(const Launch& launch) override { attempts_.start(launch); }
  void stop(const AttemptKey& key, Reason reason) override { attempts_.stop(key, reason); }
  void forget(const AttemptKey& key) override { attempts_.forget(key); }
  void serve(const PodAccess& access) override { attempts_.serve(access); }
  void survey(const std::vector<std::string>& /*hostPaths*/) override {}
  void pruneOutput(const KeepLimit& limit) override { attempts_.pruneOutput(limit); }

  void recover() override {
    if (!pods_.watch) {
      watchCluster();
      companions_.adoptAll();
    }
    joined_ = false;
    soon_.after({});
  }

  std::unique_ptr<PodSession> openSession(const SessionRequest& request) override {
    return attempts_.openSession(request);
  }

  void readOutput(const OutputCursor& cursor, std::size_t limit,
                  std::function<void(OutputChunk)> done) override {
    done(attempts_.logs().read(cursor, limit));
  }

  Subscription watchOutput(const AttemptKey& key, std::function<void()> changed) override {
    return attempts_.logs().watch(key, std::move(changed));
  }

 private:
  struct Feed {
    Subscription watch{};
    bool current = false;
    bool everListed = false;
    bool refused = false;  // Rota may not list its kind in the whole cluster.
  };

  void watchCluster() {
    nodes_ = {};
    pods_ = {};
    refusedOwnPods_ = false;
    watchNodes();
    watchPods("/api/v1/pods");
  }

  void watchNodes() {
    nodes_.watch = watch(loop_, api_, "/api/v1/nodes",
                         {.listing =
                              [this] {
                                mirror_.beginNodes();
                                setCurrent(nodes_, false);
                              },
                          .changed =
                              [this](const Json& node) {
                                mirror_.nodeChanged(JsonView(node));
                                reportChangedNodes(false);
                              },
                          .listed =
                              [this] {
                                mirror_.endNodes();
                                nodes_.everListed = true;
                                setCurrent(nodes_, true);
                              },
                          .deleted =
                              [this](const Json& node) {
                                mirror_.nodeDeleted(JsonView(node));
                                reportChangedNodes(false);
                              },
                          .failed = std::bind_front(&ClusterLauncher::nodesFailed, this),
                          .resumed = [this] { setCurrent(nodes_, true); }});
  }

  void watchPods(const std::string& path) {
    pods_.watch = watch(loop_, api_, path,
                        {.listing =
                             [this] {
                               mirror_.beginPods();
                               attempts_.beginListing();
                               setCurrent(pods_, false);
                             },
                         .changed = [this](const Json& pod) { podChanged(JsonView(pod)); },
                         .listed = [this] { podsListed(); },
                         .deleted = [this](const Json& pod) { podDeleted(JsonView(pod)); },
                         .failed = std::bind_front(&ClusterLauncher::podsFailed, this),
                         .resumed = [this] { setCurrent(pods_, true); },
                         .reached = std::bind_front(&PodAttempts::reached, &attempts_)});
  }

  void podChanged(JsonView pod) {
    std::optional<Resources> booked;
    if (const auto key = attempts_.attemptOf(pod)) {
      attempts_.podChanged(*key, pod);
      if (const Pod* live = state_.livePod(*key)) {
        booked = live->booking.resources;
        add(*booked, {.custom = {{state_.cluster.kubernetes.gpuResource, booked->gpu / kWhole}}},
            1);
      }
    }
    mirror_.podChanged(pod, booked);
    reportLoadsInTurn();
  }

  void podDeleted(JsonView pod) {
    if (const auto key = attempts_.attemptOf(pod)) {
      attempts_.podDeleted(*key, pod);
    }
    mirror_.podDeleted(pod);
    reportLoadsInTurn();
  }

  /// Others' pods come and go at any rate, and each report is an event in the log.
  void reportLoadsInTurn() {
    constexpr std::chrono::seconds kBetweenReports{1};
    if (!resting_ && mirror_.hasChanged()) {
      resting_ = true;
      rest_.after(kBetweenReports);
      reportChangedNodes(true);
    }
  }

  void podsListed() {
    // Rights have come since the first refusals, and may reach further than the namespace.
    if (refusedOwnPods_) {
      watchCluster();
      return;
    }
    if (pods_.refused && !pods_.everListed) {
      spdlog::warn("Rota may list pods in namespace {} alone, and cannot see what others hold",
                   api_.space());
    }
    mirror_.endPods();
    attempts_.endListing();
    pods_.everListed = true;
    setCurrent(pods_, true);
  }

  void nodesFailed(const Response& failure) {
    if (failure.code == 403 && !nodes_.everListed) {
      nodes_ = {.refused = true};
      setCurrent(nodes_, true);
    } else {
      noteFailure(nodes_, failure);
    }
  }

  void podsFailed(const Response& failure) {
    const bool forbidden = failure.code == 403 && !pods_.everListed;
    if (forbidden && !pods_.refused) {
      pods_.refused = true;
      watchPods(concat("/api/v1/namespaces/", escaped(api_.space()), "/pods"));
      return;
    }
    refusedOwnPods_ = refusedOwnPods_ || forbidden;
    noteFailure(pods_, failure);
  }

  void noteFailure(Feed& feed, const Response& failure) {
    constexpr std::chrono::seconds kPatience{5};
    setCurrent(feed, false);
    // Causes of one kind differ in details, such as times, that are not worth an event each.
    if (!failure_) {
      patience_.after(kPatience);
    } else if (away_ && failure.code != failure_->code && &feed == &pods_) {
      patience_.after({});
    }
    if (!away_ || &feed == &pods_) {
      failure_ = failure;
    }
  }

  void reportAway() {
    away_ = true;
    joined_ = false;
    spdlog::warn("cannot use the Kubernetes API at {}: {}", api_.server(), failure_->message);
    engine_.kubernetesAway(failure_->message);
  }

  bool isCurrent() const { return nodes_.current && pods_.current; }

  void setCurrent(Feed& feed, bool current) {
    feed.current = current;
    catchUp();
  }

  void catchUp() {
    pauseWork(true);
    if (!isCurrent()) {
      return;
    }
    patience_.stop();
    failure_.reset();
    away_ = false;
    if (!joined_) {
      join();
    }
    reportChangedNodes(true);
    // The engine's calls come first, since they bring what a pod that starts now needs.
    engine_.afterSync([this] { pauseWork(!isCurrent()); });
  }

  void pauseWork(bool paused) {
    attempts_.pause(paused);
    companions_.pause(paused);
  }

  void join() {
    joined_ = true;
    mirror_.markAllChanged();
    for (const std::string& name : mirror_.takeChanged()) {
      reportNode(name, true);
    }
    // The engine could not send what it had for these, and would not look for them on kUnbound.
    for (const std::string& name : bindAttempts()) {
      reportNode(name, true);
    }
    NodeInfo unbound = kubernetesNode(kUnbound, state_.cluster.kubernetes);
    if (nodes_.refused) {
      unbound.limitsProblem =
          "Rota may not list the cluster's nodes, and so cannot place pods itself";
      spdlog::warn("{}", unbound.limitsProblem);
    }
    engine_.nodeFound(*this, reportOf(std::move(unbound)));
    spdlog::info("uses namespace {} of Kubernetes at {}", api_.space(), api_.server());
  }

  /// Returns the nodes that attempts went to.
  std::set<std::string> bindAttempts() {
    std::set<std::string> nodes;
    if (!state_.cluster.nodes.contains(kUnbound)) {
      return nodes;
    }
    const std::set<AttemptKey> unbound = state_.index.capacity.room(kUnbound).attempts;
    for (const AttemptKey& key : unbound) {
      attempts_.reportBinding(key);
      if (const Pod* live = state_.livePod(key); live && live->booking.node != kUnbound) {
        nodes.insert(live->booking.node);
      }
    }
    return nodes;
  }

  NodeReport reportOf(NodeInfo node) const {
    NodeReport report{std::move(node)};
    if (state_.cluster.nodes.contains(report.node.name)) {
      for (const AttemptKey& key : state_.index.capacity.room(report.node.name).attempts) {
        if (auto found = attempts_.found(key)) {
          report.attempts.push_back(std::move(*found));
        }
      }
    }
    attempts_.addUnknown(report);
    return report;
  }

  void reportChangedNodes(bool withLoads) {
    if (!joined_ || !isCurrent()) {
      return;
    }
    const std::size_t known = state_.cluster.nodes.size();
    for (const std::string& name : withLoads ? mirror_.takeChanged() : mirror_.takeChangedFacts()) {
      reportNode(name, false);
    }
    if (state_.cluster.nodes.size() > known) {
      bindAttempts();
    }
  }

  void reportNode(const std::string& name, bool withAttempts) {
    const Cluster& cluster = state_.cluster;
    const NodeFacts* node = mirror_.find(name);
    const bool known = cluster.nodes.contains(name);
    if (known && !isKubernetesNode(cluster, name)) {
      if (skipped_.insert(name).second) {
        spdlog::warn("Kubernetes' node {} is left out, since another node has its name", name);
      }
    } else if (node == nullptr || !node->ready) {
      if (known) {
        engine_.nodeUnreachable(name);
      }
    } else if (known || isSelected(*node, cluster.kubernetes)) {
      NodeInfo info = nodeInfoOf(name, *node, mirror_.loadOn(name), cluster.kubernetes);
      if (withAttempts || !known || state_.node(name).state != NodeState::ready) {
        engine_.nodeFound(*this, reportOf(std::move(info)));
      } else {
        engine_.nodeChanged(info);
      }
    }
  }

  void observe(const Event& event, const Job* job) {
    if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
      // The engine tells no launcher of an attempt that it has given up with its node.
      if (hasImage(specOf(*job))) {
        engine_.afterSync([this, key = AttemptKey{gangOf(*job, ended->task).epoch, job->id,
                                                  ended->task, ended->role, ended->index,
                                                  ended->attempt}] { attempts_.forget(key); });
      }
    } else if (isA<JobEnded, JobPaused>(event)) {
      engine_.afterSync([this, id = *event.job] { companions_.review(id); });
    } else if (const auto* unknown = std::get_if<UnknownPodEnded>(&event.body)) {
      engine_.afterSync([this, id = unknown->pod.job] { companions_.review(id); });
    } else if (isA<ClusterConfigured>(event)) {
      joined_ = false;
      soon_.after({});
    }
  }

  EventLoop& loop_;
  Engine& engine_;
  const State& state_;
  Api& api_;
  NodeMirror mirror_;
  Companions companions_;
  PodAttempts attempts_;
  std::set<std::string> skipped_;

  Feed nodes_;
  Feed pods_;
  bool refusedOwnPods_ = false;
  bool joined_ = false;  // The engine has had every node since it last lost them.
  bool away_ = false;
  bool resting_ = false;             // From reports of the nodes' loads.
  std::optional<Response> failure_;  // Since both watches were last current.
  Timer patience_{loop_.uv(), [this] { reportAway(); }};
  Timer rest_{loop_.uv(), [this] {
                resting_ = false;
                reportLoadsInTurn();
              }};
  Timer soon_{loop_.uv(), [this] { catchUp(); }};
};

}  // namespace

std::unique_ptr<Launcher> makeLauncher(EventLoop& loop, Engine& engine, Api& api,
                                       const std::filesystem::path& folder,
                                       std::int64_t outputLimit) {
  local::makeDirectory(folder, S_IRWXU);
  return std::make_unique<ClusterLauncher>(loop, engine, api, folder, outputLimit);
}

}  // namespace rota::kube
