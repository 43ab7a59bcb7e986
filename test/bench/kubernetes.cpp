// Rota beside Kubernetes' own Job controller, on a lab that test/bench/on-labs has started.

#include <kj/encoding.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <thread>

#include "core/wording.h"
#include "plugins/kubernetes/client/watch.h"
#include "rpc/server/event_loop.h"
#include "rpc/server/timer.h"
#include "test/bench/daemon.h"
#include "test/bench/figures.h"

namespace rota::bench {
namespace {

using namespace std::chrono_literals;
using kube::Json;

constexpr const char* kWorkload = "kube-lab.test/workload:1";
constexpr const char* kFlowSchemas = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas";

std::string labKubeconfig() {
  const char* file = std::getenv("ROTA_BENCH_KUBECONFIG");
  if (file == nullptr) {
    throw std::runtime_error("these measures need a lab: use test/bench/on-labs");
  }
  return file;
}

/// For one call: a Client cannot be on the thread while this is.
struct Admin {
  EventLoop loop;
  std::unique_ptr<kube::Api> api =
      kube::Api::create(loop, kube::readConnection({labKubeconfig(), ""}));
};

/// A new namespace, as the lab's admin sees it, with a service account for Rota: an admin's
/// requests are exempt from the API server's queues, and the Job controller's are not.
class Arena {
 public:
  explicit Arena(const Setup& setup) : directory_(setup.directory) {
    space_ = create("/api/v1/namespaces",
                    {{"metadata", {{"generateName", "bench-"}}}})["metadata"]["name"];
    create(path("serviceaccounts"), {{"metadata", {{"name", "rota"}}}});
    create(
        "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
        {{"metadata", {{"name", space_}}},
         {"roleRef", {{"kind", "ClusterRole"}, {"name", "cluster-admin"}}},
         {"subjects",
          Json::array({{{"kind", "ServiceAccount"}, {"name", "rota"}, {"namespace", space_}}})}});
    awaitItem(path("serviceaccounts"),
              [](const Json& item) { return item["metadata"]["name"] == "default"; });
    awaitItem(path("configmaps"), [](const Json&) { return true; });
    writeKubeconfig();
  }
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { std::filesystem::remove(directory_ / space_); }

  std::string path(const std::string& rest) const {
    return concat("/api/v1/namespaces/", space_, "/", rest);
  }

  std::string call(kube::Request request) {
    Admin admin;
    kube::Response answer;
    const Subscription sent =
        admin.api->send(std::move(request), [&](const kube::Response& response) {
          answer = response;
          admin.loop.stop();
        });
    admin.loop.run();
    if (!answer.ok()) {
      throw std::runtime_error(answer.message);
    }
    return answer.body;
  }

  Json create(const std::string& collection, const Json& object) {
    return Json::parse(call({"POST", collection, object.dump()}));
  }

  /// Watches until `enough` says so of an item.
  void awaitItem(const std::string& collection, const std::function<bool(const Json&)>& enough) {
    Admin admin;
    bool seen = false;
    Timer patience(admin.loop.uv(), [&] { admin.loop.stop(); });
    patience.after(10min);
    const auto nothing = [](const auto&...) {};
    kube::WatchCallbacks callbacks;
    callbacks.listing = callbacks.listed = callbacks.resumed = nothing;
    callbacks.deleted = nothing;
    callbacks.failed = nothing;
    callbacks.changed = [&](const Json& item) {
      if (!seen && enough(item)) {
        seen = true;
        admin.loop.stop();
      }
    };
    const Subscription watching =
        kube::watch(admin.loop, *admin.api, collection, std::move(callbacks));
    admin.loop.run();
    if (!seen) {
      throw std::runtime_error("gave up waiting for " + collection);
    }
  }

  /// Returns the last of them.
  std::string awaitPods(const std::string& selector, std::size_t count) {
    std::set<std::string> names;
    std::string name;
    awaitItem(path("pods?" + selector), [&](const Json& pod) {
      names.insert(name = pod["metadata"]["name"]);
      return names.size() == count;
    });
    return name;
  }

  /// Returns the selector of its pods.
  std::string createJob(int pods, const std::vector<std::string>& command) {
    const Json container{{"name", "main"},
                         {"image", kWorkload},
                         {"command", command},
                         {"resources", {{"requests", {{"cpu", "10m"}}}}}};
    const Json pod{{"restartPolicy", "Never"}, {"containers", Json::array({container})}};
    const std::string name = create(concat("/apis/batch/v1/namespaces/", space_, "/jobs"),
                                    {{"metadata", {{"generateName", "job-"}}},
                                     {"spec",
                                      {{"parallelism", pods},
                                       {"completions", pods},
                                       {"template", {{"spec", pod}}}}}})["metadata"]["name"];
    return "labelSelector=job-name%3D" + name;
  }

  std::vector<std::string> rotaFlags() const {
    return {"--no-local-node", "--kubeconfig", directory_ / space_, "--namespace", space_};
  }

  /// Has the API server count the requests of Rota's account by themselves.
  void countRequests() {
    const Json everything = Json::array({"*"});
    const Json rule{
        {"subjects",
         Json::array({{{"kind", "ServiceAccount"},
                       {"serviceAccount", {{"name", "rota"}, {"namespace", space_}}}}})},
        {"resourceRules", Json::array({{{"verbs", everything},
                                        {"apiGroups", everything},
                                        {"resources", everything},
                                        {"namespaces", everything},
                                        {"clusterScope", true}}})},
        {"nonResourceRules",
         Json::array({{{"verbs", everything}, {"nonResourceURLs", everything}}})}};
    create(kFlowSchemas, {{"metadata", {{"name", space_}}},
                          {"spec",
                           {{"priorityLevelConfiguration", {{"name", "workload-low"}}},
                            {"rules", Json::array({rule})}}}});
    awaitItem(concat(kFlowSchemas, "?fieldSelector=metadata.name%3D", space_),
              [](const Json& schema) { return schema["status"].contains("conditions"); });
  }

  /// Readings of logs pass by the queues, and are counted as they end.
  double requestsSoFar() {
    double total = 0;
    std::istringstream metrics(call({.path = "/metrics"}));
    for (std::string line; std::getline(metrics, line);) {
      if (line.starts_with(
              concat("apiserver_flowcontrol_dispatched_requests_total{flow_schema=\"", space_)) ||
          (line.starts_with("apiserver_request_total{") &&
           line.find("subresource=\"log\"") != std::string::npos)) {
        total += std::stod(line.substr(line.rfind(' ')));
      }
    }
    return total;
  }

 private:
  void writeKubeconfig() {
    const std::string authority =
        Json::parse(call({.path = path("configmaps/kube-root-ca.crt")}))["data"]["ca.crt"];
    const Json token =
        create(path("serviceaccounts/rota/token"), {{"spec", Json::object()}})["status"]["token"];
    const auto only = [](const char* kind, const Json& fields) {
      return Json::array({{{"name", "lab"}, {kind, fields}}});
    };
    std::ofstream file(directory_ / space_);
    std::filesystem::permissions(directory_ / space_, std::filesystem::perms::owner_read);
    file << Json{
        {"current-context", "lab"},
        {"contexts", only("context", {{"cluster", "lab"}, {"user", "lab"}})},
        {"users", only("user", {{"token", token}})},
        {"clusters",
         only("cluster", {{"server", Admin().api->server()},
                          {"certificate-authority-data",
                           kj::encodeBase64(kj::StringPtr(authority.c_str()).asBytes()).cStr()}})}};
  }

  std::filesystem::path directory_;
  std::string space_;
};

JobId submitPods(const Daemon& daemon, int pods, const std::vector<std::string>& command) {
  JobSpec spec{.roles = {{.replicas = static_cast<std::uint32_t>(pods), .command = command}}};
  spec.roles[0].image = kWorkload;
  spec.roles[0].resources = Resources{.cpu = kWhole / 100};
  return idOf(daemon.connect().submit(Client::requestFor(std::move(spec))));
}

void awaitState(const Daemon& daemon, JobId job, const std::string& state) {
  Client client = daemon.connect();
  if (const auto reply = client.wait({job, state}, 5min); !reply || !reply->reached) {
    throw std::runtime_error(client.why({job}).explanation.message);
  }
}

void awaitCluster(const Daemon& daemon) {
  Client client = daemon.connect();
  while (client.nodes().nodes.empty() || client.nodes().nodes.back().state != "ready") {
    std::this_thread::sleep_for(10ms);
  }
}

/// Until the time that `start` returns, as `date +%s%N` printed it.
double millisecondsToStart(const std::function<std::string()>& start) {
  const auto submitted = std::chrono::system_clock::now().time_since_epoch();
  return Milliseconds(std::chrono::nanoseconds(std::stoll(start())) - submitted).count();
}

double residentKibibytes(const Daemon& daemon) { return daemon.mebibytes("VmRSS") * 1024; }

double kibibytesAfterRestart(Daemon& daemon) {
  daemon.kill();
  daemon.start();
  awaitCluster(daemon);
  return residentKibibytes(daemon);
}

/// Returns once Rota has a line from each pod's log.
JobId runQuietPods(const Daemon& daemon, int pods) {
  const JobId job = submitPods(daemon, pods, {"sh", "-c", "echo up; exec sleep 3600"});
  awaitState(daemon, job, "running");
  Client client = daemon.connect();
  for (const PodStatus& pod : client.show({job}).job.pods) {
    while (client.output({job, {{pod.key, pod.node}}}).outputs.at(0).chunk.out.empty()) {
      std::this_thread::sleep_for(10ms);
    }
  }
  return job;
}

}  // namespace

Figures measurePodStarts(const Setup& setup) {
  Arena arena(setup);
  const Daemon daemon(setup.directory, arena.rotaFlags());
  awaitCluster(daemon);
  const std::vector<std::string> date{"date", "+%s%N"};
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int pair = 0; pair < (setup.shrink == 1 ? 15 : 1); ++pair) {
    ours.push_back(millisecondsToStart([&] {
      const JobId job = submitPods(daemon, 1, date);
      awaitState(daemon, job, "finished");
      Client client = daemon.connect();
      const PodStatus pod = client.show({job}).job.pods.at(0);
      return client.output({job, {{pod.key, pod.node}}}).outputs.at(0).chunk.out;
    }));
    // The node is left to clean up, for either.
    std::this_thread::sleep_for(2s);
    theirs.push_back(millisecondsToStart([&] {
      const std::string pod =
          arena.awaitPods(arena.createJob(1, date) + "&fieldSelector=status.phase%3DSucceeded", 1);
      return arena.call({.path = arena.path(concat("pods/", pod, "/log"))});
    }));
    std::this_thread::sleep_for(2s);
  }
  return {{"Submit to process start in a pod, ms", "at most a Job's", median(ours)},
          {"  of a batch/v1 Job, ms", "", median(theirs)}};
}

Figures measureIdleRequests(const Setup& setup) {
  Arena arena(setup);
  arena.countRequests();
  const double atFirst = arena.requestsSoFar();
  const Daemon daemon(setup.directory, arena.rotaFlags());
  // The first pods also pay for code and connections that any number would share.
  const int pods = std::max(50 / setup.shrink, 1);
  runQuietPods(daemon, pods);
  const double withHalf = residentKibibytes(daemon);
  const JobId job = runQuietPods(daemon, pods);
  const double withAll = residentKibibytes(daemon);
  std::this_thread::sleep_for(3s);
  const double before = arena.requestsSoFar();
  if (before == atFirst) {
    throw std::runtime_error("the API server does not count Rota's requests");
  }
  std::this_thread::sleep_for(60s / setup.shrink);
  const double after = arena.requestsSoFar();
  awaitState(daemon, job, "running");
  return {{"Requests in a minute, with 100 pods running", "0", after - before},
          {"Memory for each running pod, with its log, KiB", "", (withAll - withHalf) / pods}};
}

Figures measurePodCreation(const Setup& setup) {
  const int pods = 1000 / setup.shrink;
  Arena arena(setup);
  for (int node = 0; node < pods / 50 + 1; ++node) {
    arena.create("/api/v1/nodes",
                 {{"metadata", {{"generateName", "bench-"}}},
                  {"status",
                   {{"capacity", {{"cpu", "8"}, {"memory", "32Gi"}, {"pods", "110"}}},
                    {"conditions", Json::array({{{"type", "Ready"}, {"status", "True"}}})}}}});
  }
  Daemon daemon(setup.directory, arena.rotaFlags());
  const double empty = kibibytesAfterRestart(daemon);
  daemon.kill();
  const std::string bound = "fieldSelector=spec.nodeName%21%3D";
  const double theirs =
      millisecondsOf([&] { arena.awaitPods(arena.createJob(pods, {"true"}), pods); });
  arena.awaitPods(bound, pods);

  const double withTheirs = kibibytesAfterRestart(daemon);
  const double ours = millisecondsOf([&] {
    arena.awaitPods(concat("labelSelector=jobId%3D", submitPods(daemon, pods, {"true"})), pods);
  });
  arena.awaitPods(bound, 2 * pods);
  const double afterCreating = residentKibibytes(daemon);
  const double withBoth = kibibytesAfterRestart(daemon);
  return {{"Creating 1,000 pods, s", "at most a Job's", ours / 1000},
          {"  by a batch/v1 Job, s", "", theirs / 1000},
          {"Memory for each pod of others, KiB", "under 10", (withTheirs - empty) / pods},
          {"Memory for each pod of Rota's, KiB", "under 10", (withBoth - withTheirs) / pods},
          {"  just after it has created them, KiB", "", (afterCreating - withTheirs) / pods}};
}

}  // namespace rota::bench
