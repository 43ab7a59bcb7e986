#include "test/kube/harness/fixture.h"

#include <curl/curl.h>

namespace rota::e2e {
namespace {

/// On a played node: the namespace of its test.
constexpr const char* kOwnerLabel = "rota-test";

std::size_t appendBody(char* bytes, std::size_t /*one*/, std::size_t size, void* body) {
  static_cast<std::string*>(body)->append(bytes, size);
  return size;
}

std::string inQuotes(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    quoted += letter == '\n'
                  ? "\\n"
                  : concat(letter == '"' || letter == '\\' ? "\\" : "", std::string(1, letter));
  }
  return quoted + "\"";
}

std::string nowInQuotes() {
  std::array<char, 32> text{};
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::strftime(text.data(), text.size(), "\"%FT%TZ\"", gmtime_r(&now, &parts));
  return text.data();
}

}  // namespace

void KubeTest::SetUp() {
  lab.emplace(tier_, ownLab_);
  kubeconfig = lab->kubeconfig();
  space =
      api("POST", "/api/v1/namespaces", "metadata: {generateName: test-}").fields("metadata.name");
  until("the namespace to take pods", [this] {
    return exists("serviceaccounts/default") && exists("configmaps/kube-root-ca.crt");
  });
}

void KubeTest::TearDown() {
  if (controller) {
    killController();
  }
  if (!space.empty()) {
    if (HasFailure()) {
      std::cerr << Child(kubectlInvocation({"get", "pods,events", "-owide"})).finish().out;
    }
    EXPECT_NO_THROW(cleanCluster());
  }
  proxy_.reset();
  SiteTest::TearDown();
  lab.reset();
}

void KubeTest::cleanCluster() const {
  if (ownLab_) {
    return;
  }
  request("DELETE", "pods?gracePeriodSeconds=0");
  for (const std::string& pod : names("pods")) {
    request("PATCH", "pods/" + pod, R"({"metadata":{"finalizers":null}})");
  }
  for (const std::string& node : nodes_) {
    request("DELETE", "/api/v1/nodes/" + node);
  }
  // Deleting a namespace takes a control plane longer than most tests do, and a lab is thrown away.
  request("DELETE", lab->isForeign() ? "/api/v1/namespaces/" + space : "services");
}

Words KubeTest::controllerFlags() const {
  Words entries = kubernetesConfig;
  if (tier_ == Tier::api) {
    entries.push_back(concat("nodeSelector: {", kOwnerLabel, ": ", space, "}"));
  }
  std::string text = config + (entries.empty() ? "\nkubernetes: {}\n" : "\nkubernetes:\n");
  for (const std::string& entry : entries) {
    text += concat("  ", entry, "\n");
  }
  write("rota.yaml", text);
  return Words{"--kubeconfig", kubeconfig, "--namespace", space, "--config", work / "rota.yaml"} +
         (withLocalNode ? Words{} : Words{"--no-local-node"});
}

void KubeTest::startController(const Words& flags) {
  const auto ours = env;
  if (lab->isForeign()) {
    env = Lab::command({}).env;  // For the kubeconfig's exec plugin.
  }
  Site::startController(controllerFlags() + flags);
  env = ours;
}

void KubeTest::restartController(const Words& flags) {
  killController();
  startController(flags);
}

std::string KubeTest::submitInImage(const std::string& script, const Words& flags) const {
  const Words little = tier_ == Tier::node ? Words{"--cpus", "0.05"} : Words{};
  return submit(script, Words{"--image", kImage} + little + flags);
}

Proxy& KubeTest::proxyApi() {
  if (!proxy_) {
    write("proxied.kubeconfig", kubectl({"config", "view", "--minify", "--flatten", "-ojson"}));
    kubeconfig = work / "proxied.kubeconfig";
    const Json cluster = Json(read("proxied.kubeconfig"))["clusters.0"];
    std::string server(local::split(cluster.fields("cluster.server"), '/').at(1));
    server += server.find(':') == std::string::npos ? ":443" : "";
    proxy_.emplace(server);
    kubectl({"--kubeconfig", kubeconfig, "config", "set-cluster", cluster.fields("name"),
             "--server", "https://" + proxy_->address(), "--tls-server-name",
             Address::parse(server).host});
  }
  return *proxy_;
}

/// kubectl signs the requests, whatever kind of credentials the kubeconfig has.
Path KubeTest::adminSocket() const {
  Path socket = root / "admin.sock";
  if (!adminProxy_ || adminProxy_->hasEnded()) {
    std::filesystem::remove(socket);
    adminProxy_ = std::make_unique<Child>(kubectlInvocation({"proxy", "--unix-socket", socket}));
    until("kubectl proxy", [this] {
      if (adminProxy_->hasEnded()) {
        throw std::runtime_error("kubectl proxy has ended:\n" + adminProxy_->err());
      }
      return !adminProxy_->out().empty();
    });
  }
  return socket;
}

KubeTest::Reply KubeTest::request(const std::string& method, const std::string& path,
                                  const std::string& body) const {
  const std::string url = concat(
      "http://localhost", path.starts_with('/') ? "" : "/api/v1/namespaces/" + space + "/", path);
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, method == "PATCH" ? "Content-Type: application/merge-patch+json"
                                                   : "Content-Type: application/yaml"),
      curl_slist_free_all);
  Reply reply{};
  curl_easy_setopt(curl.get(), CURLOPT_UNIX_SOCKET_PATH, adminSocket().c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_CUSTOMREQUEST, method.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, 60L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, appendBody);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &reply.body);
  if (!body.empty()) {
    curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, body.c_str());
  }
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
    throw std::runtime_error(concat(method, " ", path, ": ", curl_easy_strerror(code)));
  }
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &reply.code);
  return reply;
}

Json KubeTest::api(const std::string& method, const std::string& path,
                   const std::string& body) const {
  const Reply reply = request(method, path, body);
  if (reply.code / 100 != 2) {
    throw std::runtime_error(concat(method, " ", path, " gave ", reply.code, ":\n", reply.body));
  }
  return Json(reply.body);
}

Words KubeTest::awaitPods(const std::string& job, std::size_t count) const {
  Words pods;
  until(concat("job ", job, " to have ", counted(count, "pod")), [&] {
    pods = names("pods?labelSelector=jobId%3D" + job);
    return pods.size() == count;
  });
  return pods;
}

void KubeTest::awaitObject(const std::string& path, const std::string& fields,
                           const std::string& text) const {
  until(concat(path, " to have the ", fields, " ", text), [&] {
    const Reply reply = request("GET", path);
    const Json object(reply.body);
    return reply.code == 200 && object.has(fields) && mentions(object.fields(fields), {text});
  });
}

Words KubeTest::leftovers() const {
  Words left;
  for (const char* kind : {"pods", "services", "secrets", "configmaps"}) {
    for (const std::string& name : names(kind)) {
      left.push_back(concat(kind, "/", name));
    }
  }
  std::erase(left, "configmaps/kube-root-ca.crt");
  return left;
}

void KubeTest::awaitEmptyNamespace() const {
  try {
    until("an empty namespace", [this] { return leftovers().empty(); });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(concat(error.what(), ": ", testing::PrintToString(leftovers())));
  }
}

Invocation KubeTest::kubectlInvocation(const Words& arguments) const {
  Invocation invocation = Lab::command(
      Words{"kubectl", "--kubeconfig", lab->kubeconfig(), "--cache-dir", root / "kubectl"} +
      (space.empty() ? Words{} : Words{"--namespace", space}) + arguments);
  invocation.directory = work;
  return invocation;
}

std::string KubeTest::kubectl(const Words& arguments) const {
  Result result = Child(kubectlInvocation(arguments)).finish();
  if (result.code != 0) {
    throw std::runtime_error(
        concat("kubectl ", testing::PrintToString(arguments), ":\n", result.err));
  }
  return std::move(result.out);
}

std::string KubeTest::addNode(const std::string& patch) {
  std::string name = concat(space, "-", nodes_.size() + 1);
  const std::string path = "/api/v1/nodes/" + name;
  nodes_.push_back(name);
  api("POST", "/api/v1/nodes",
      concat("metadata:\n  name: ", name,
             "\n  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: ", name, "}", R"(
status:
  capacity: {cpu: "8", memory: 32Gi, ephemeral-storage: 100Gi, pods: "110", nvidia.com/gpu: "4"}
  conditions: [{type: Ready, status: "True"}]
)"));
  if (!patch.empty()) {
    api("PATCH", path, patch);
    api("PATCH", path + "/status", patch);
  }
  // Last, so that a controller never sees it half made.
  api("PATCH", path,
      concat(R"({"metadata":{"labels":{")", kOwnerLabel, R"(":")", space, R"("}}})"));
  return name;
}

void KubeTest::setNodeReady(const std::string& node, bool ready) const {
  api("PATCH", concat("/api/v1/nodes/", node, "/status"),
      concat(R"({"status":{"conditions":[{"type":"Ready","status":")", ready ? "True" : "Unknown",
             R"(","lastTransitionTime":)", nowInQuotes(), "}]}}"));
}

void KubeTest::bindPod(const std::string& pod, const std::string& node) const {
  api("POST", concat("pods/", pod, "/binding"),
      concat("{metadata: {name: ", pod, "}, target: {kind: Node, name: ", node, "}}"));
}

void KubeTest::reportContainers(const std::string& pod, const std::string& phase,
                                const std::string& state) const {
  awaitObject("pods/" + pod, "spec.nodeName", "");
  const char* running = phase == "Running" ? "true" : "false";
  std::string statuses;
  for (const Json& container : get("pods/" + pod)["spec.containers"].items()) {
    statuses += concat(statuses.empty() ? "" : ",", R"({"name":")", container.fields("name"),
                       R"(","image":")", container.fields("image"),
                       R"(","imageID":"","restartCount":0,"ready":)", running, R"(,"started":)",
                       running, R"(,"state":)", state, "}");
  }
  // The address is one that is set aside for documentation.
  api("PATCH", concat("pods/", pod, "/status"),
      concat(R"({"status":{"podIP":"192.0.2.1","phase":")", phase, R"(","containerStatuses":[)",
             statuses, "]}}"));
}

void KubeTest::holdPod(const std::string& pod, const std::string& reason,
                       const std::string& message) const {
  reportContainers(pod, "Pending",
                   concat(R"({"waiting":{"reason":)", inQuotes(reason), R"(,"message":)",
                          inQuotes(message), "}}"));
}

void KubeTest::runPod(const std::string& pod) const {
  reportContainers(pod, "Running", concat(R"({"running":{"startedAt":)", nowInQuotes(), "}}"));
}

void KubeTest::endPod(const std::string& pod, int code, const std::string& reason) const {
  const char* usual = code == 0 ? "Completed" : "Error";
  reportContainers(pod, code == 0 ? "Succeeded" : "Failed",
                   concat(R"({"terminated":{"exitCode":)", code, R"(,"reason":)",
                          inQuotes(reason.empty() ? usual : reason), R"(,"startedAt":)",
                          nowInQuotes(), R"(,"finishedAt":)", nowInQuotes(), "}}"));
}

void KubeTest::confirmDeletion(const std::string& pod, int code) const {
  const std::string path = "pods/" + pod;
  Reply reply{};
  until("the deletion of " + pod, [&] {
    reply = request("GET", path);
    return reply.code == 404 || Json(reply.body).has("metadata.deletionTimestamp");
  });
  const Json object(reply.body);
  if (object.has("spec.nodeName") &&
      !mentions("Succeeded Failed", {object.fields("status.phase")})) {
    endPod(pod, code);
  }
  request("DELETE", path + "?gracePeriodSeconds=0");
}

}  // namespace rota::e2e
