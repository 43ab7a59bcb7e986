// The client, against a real API server.

#include <sched.h>
#include <sys/mount.h>

#include "plugins/kubernetes/client/connection.h"
#include "test/kube/harness/fixture.h"
#include "test/unit/kubernetes/client_rig.h"

namespace rota::e2e {
namespace {

class ApiClient : public ApiTierTest, protected kube::ClientRig {
 protected:
  std::shared_ptr<kube::Connection> admin() const {
    return kube::readConnection({lab->kubeconfig(), space});
  }

  /// Of a kubeconfig with the lab's server, its authority in a file, and these entries.
  std::shared_ptr<kube::Connection> connectionOf(const std::string& user,
                                                 const std::string& cluster = "") const {
    write("ca.crt", admin()->authority.text);
    write("config",
          concat("current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n",
                 "clusters: [{name: k, cluster: {server: '", admin()->server, "', ",
                 cluster.empty() ? "certificate-authority: ca.crt" : cluster, "}}]\n",
                 "users: [{name: u, user: {", user, "}}]\n"));
    return kube::readConnection({work / "config", space});
  }

  /// The name that the server knows it by, or why the call failed.
  std::string whoIs(kube::Api& client) {
    const kube::Response response =
        call(client, {"POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                      R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"});
    return response.ok() ? Json(response.body).fields("status.userInfo.username")
                         : response.message;
  }
  std::string whoIs(const std::shared_ptr<kube::Connection>& connection) {
    return whoIs(*kube::Api::create(loop, connection));
  }

  std::string tokenOf(const std::string& name) const {
    api("POST", "serviceaccounts", R"({"metadata":{"name":")" + name + "\"}}");
    return api("POST", "serviceaccounts/" + name + "/token", "{}").fields("status.token");
  }
  std::string accountName(const std::string& name) const {
    return concat("system:serviceaccount:", space, ":", name);
  }

  /// It counts its runs in the file `runs`, and then runs `script`.
  std::shared_ptr<kube::Connection> withPlugin(const std::string& script) const {
    write("plugin", "cd \"$FOLDER\"; printf x >>runs; echo \"$KUBERNETES_EXEC_INFO\" >info\n" +
                        script + "\n");
    return connectionOf(concat("exec: {apiVersion: client.authentication.k8s.io/v1, command: sh, ",
                               "args: [", work.string(), "/plugin], provideClusterInfo: true, ",
                               "env: [{name: FOLDER, value: ", work.string(), "}]}"));
  }
  static std::string credentialWith(const std::string& status) {
    return R"({"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{)" +
           status + "}}";
  }

  std::string maps() const { return "/api/v1/namespaces/" + space + "/configmaps"; }
  static std::string map(const std::string& name) {
    return R"({"metadata":{"labels":{"test":"1"},"name":")" + name + "\"}}";
  }
};

TEST_F(ApiClient, ChecksTheServerAndShowsACertificate) {
  if (lab->isForeign()) {
    skipTest("it needs kube-lab's certificates");
  }
  write("me.crt", admin()->certificate.text);
  write("me.key", admin()->key.text);
  const std::string me = "client-certificate: me.crt, client-key: me.key";
  const std::string named = "certificate-authority: ca.crt, tls-server-name: ";
  EXPECT_EQ(whoIs(admin()), "admin");
  EXPECT_EQ(whoIs(connectionOf(me)), "admin");
  EXPECT_EQ(whoIs(connectionOf(me + ", as: ada")), "ada");
  EXPECT_EQ(whoIs(connectionOf(me, named + "kubernetes.default")), "admin");
  EXPECT_EQ(whoIs(connectionOf(me, "insecure-skip-tls-verify: true")), "admin");
  EXPECT_TRUE(mentions(whoIs(connectionOf(me, named + "other.test")), {"cannot reach", "other"}));
  EXPECT_TRUE(mentions(whoIs(connectionOf(me, "insecure-skip-tls-verify: false")),
                       {"cannot reach", "certificate"}));
}

TEST_F(ApiClient, GivesTheReasonOfARefusal) {
  const auto client = kube::Api::create(loop, admin());
  EXPECT_EQ(call(*client, {"POST", maps(), map("a")}).code, 201);
  EXPECT_EQ(call(*client, {"POST", maps(), map("a")}).reason, "AlreadyExists");
  EXPECT_EQ(call(*client, {"POST", maps(), map("No!")}).reason, "Invalid");
  EXPECT_TRUE(call(*client, {"PATCH", maps() + "/a", R"({"data":{"k":"v"}})",
                             "application/merge-patch+json"})
                  .ok());
  EXPECT_EQ(get("configmaps/a").fields("data.k"), "v");
  EXPECT_TRUE(call(*client, {"DELETE", maps() + "/a"}).ok());

  std::optional<kube::Response> refusal;
  const auto socket =
      client->openSocket(kube::podPath(*client, "none") + "/exec?command=x&stdout=1",
                         "v5.channel.k8s.io", {nullptr, [&](auto& how) { refusal = how; }});
  runUntil([&] { return refusal.has_value(); });
  EXPECT_EQ(refusal->message, "pods \"none\" not found");
}

TEST_F(ApiClient, ReadsATokenFileAgainWhenItsTokenIsRefused) {
  write("token", "expired");
  const auto client = kube::Api::create(loop, connectionOf("tokenFile: token"));
  EXPECT_TRUE(mentions(whoIs(*client), {"does not accept"}));
  write("token", tokenOf("new") + "\n");
  EXPECT_EQ(whoIs(*client), accountName("new"));
  EXPECT_EQ(call(*client, {.path = maps()}).reason, "Forbidden");
  EXPECT_EQ(whoIs(connectionOf("token: " + tokenOf("inline"))), accountName("inline"));
}

/// This process has a /run of its own, which the test fills as the kubelet does a pod's.
class ClientInPod : public ApiClient {
 protected:
  void SetUp() override {
    ApiClient::SetUp();
    mounted_ = unshare(CLONE_NEWNS) == 0 &&
               mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
               mount("tmpfs", "/var/run", "tmpfs", 0, nullptr) == 0;
    if (!mounted_ || lab->isForeign()) {
      skipTest("it needs kube-lab, and root with CAP_SYS_ADMIN");
    }
    std::filesystem::create_directories(folder_);
    for (const char* file : {"token", "ca.crt", "namespace"}) {
      std::filesystem::create_symlink(Path("..data") / file, folder_ / file);
    }
    setenv("KUBERNETES_SERVICE_HOST", admin()->host.c_str(), 1);
    setenv("KUBERNETES_SERVICE_PORT", admin()->port.c_str(), 1);
  }

  void TearDown() override {
    unsetenv("KUBERNETES_SERVICE_HOST");
    unsetenv("KUBERNETES_SERVICE_PORT");
    if (mounted_) {
      umount2("/var/run", MNT_DETACH);
    }
    ApiClient::TearDown();
  }

  void project(const std::string& version, const std::string& token) const {
    std::filesystem::create_directory(work / version);
    write(version + "/token", token);
    write(version + "/ca.crt", admin()->authority.text);
    write(version + "/namespace", space);
    std::filesystem::create_symlink(work / version, folder_ / "..next");
    std::filesystem::rename(folder_ / "..next", folder_ / "..data");
  }

 private:
  const Path folder_ = "/var/run/secrets/kubernetes.io/serviceaccount";
  bool mounted_ = false;
};

using SlowClientInPod = ClientInPod;

TEST_F(ClientInPod, TakesTheNewTokenOnceItsOwnIsRefused) {
  project("1", "expired");
  const auto client = kube::Api::create(loop, kube::readConnection({}));
  EXPECT_EQ(client->space(), space);
  EXPECT_TRUE(mentions(whoIs(*client), {"does not accept"}));
  project("2", tokenOf("new"));
  EXPECT_EQ(whoIs(*client), accountName("new"));
}

TEST_F(SlowClientInPod, TakesTheNewTokenBeforeItsOwnIsRefused) {
  project("1", tokenOf("old"));
  const auto client = kube::Api::create(loop, kube::readConnection({}));
  EXPECT_EQ(whoIs(*client), accountName("old"));
  project("2", tokenOf("new"));
  // The client reads the file again after a minute, which is longer than one wait may take.
  const auto start = std::chrono::steady_clock::now();
  for (const auto passed : {std::chrono::seconds(30), std::chrono::seconds(61)}) {
    runUntil([&] { return std::chrono::steady_clock::now() - start > passed; });
  }
  EXPECT_EQ(whoIs(*client), accountName("new"));
}

TEST_F(ApiClient, RunsAPluginOnceUntilItsTokenIsRefusedOrExpires) {
  write("x", credentialWith(R"("token":"revoked")"));
  write("xx", credentialWith(R"("expirationTimestamp":"2001-02-03T04:05:06.5+01:00","token":")" +
                             tokenOf("brief") + "\""));
  write("xxx", credentialWith(R"("expirationTimestamp":"9999-01-01T00:00:00Z","token":")" +
                              tokenOf("lasting") + "\""));
  const auto client = kube::Api::create(loop, withPlugin("cat \"$(cat runs)\""));
  int answered = 0;
  std::vector<Subscription> burst(10);
  for (Subscription& one : burst) {
    one = client->send({.path = "/api"}, [&](auto& response) { answered += response.ok(); });
  }
  runUntil([&] { return answered == 10; });
  runUntil([&] { return whoIs(*client) == accountName("lasting"); });
  EXPECT_EQ(whoIs(*client), accountName("lasting"));
  EXPECT_EQ(read("runs"), "xxx");
  EXPECT_EQ(Json(read("info")).fields("spec.interactive spec.cluster.server"),
            "false " + admin()->server);
}

TEST_F(ApiClient, TakesAPluginsCertificate) {
  if (lab->isForeign()) {
    skipTest("it needs kube-lab's certificates");
  }
  const auto asJson = [](const std::string& pem) { return joined(linesOf(pem), "\\n"); };
  write("answer",
        credentialWith(concat(R"("clientCertificateData":")", asJson(admin()->certificate.text),
                              R"(","clientKeyData":")", asJson(admin()->key.text), "\"")));
  EXPECT_EQ(whoIs(withPlugin("cat answer")), "admin");
}

TEST_F(ApiClient, SaysWhyAPluginFailedAndEndsOneThatHangs) {
  EXPECT_TRUE(mentions(whoIs(withPlugin("exit 3")), {"credential plugin sh exited with 3"}));
  EXPECT_EQ(
      whoIs(withPlugin("echo SECRET")),
      "the credential plugin sh printed no ExecCredential of client.authentication.k8s.io/v1");
  EXPECT_TRUE(mentions(whoIs(withPlugin("yes 2>/dev/null")), {"exited with 1"}));
  EXPECT_TRUE(mentions(whoIs(connectionOf("exec: {apiVersion: client.authentication.k8s.io/v1, "
                                          "command: ./absent, installHint: Get it.}")),
                       {"cannot be run: No such file or directory. Get it."}));

  const auto hanging = withPlugin("sleep 600 & echo $! >pid; wait");
  hanging->plugin->timeout = std::chrono::seconds(1);
  EXPECT_TRUE(mentions(whoIs(hanging), {"gave no answer in 1s"}));
  until("its child's end", [&] { return !local::findProcess(std::stoi(lineIn("pid"))); });
}

TEST_F(ApiClient, ListsInPagesAndMissesNothingInAnOutage) {
  Words expected{"listing"};
  for (int number = 10; number < 20; ++number) {
    api("POST", "configmaps", map(concat("m", number)));
    expected.push_back(concat("changed m", number));
  }
  Proxy& proxy = proxyApi();
  const auto client = kube::Api::create(loop, kube::readConnection({kubeconfig, space}));
  // Of two limits, the server takes the first.
  const auto watching = record(*client, maps() + "?labelSelector=test&limit=3");
  EXPECT_EQ(seenUntil("listed"), expected + Words{"listed"});
  api("POST", "configmaps", map("before"));
  EXPECT_EQ(seenUntil("changed before"), Words{"changed before"});

  proxy.refuse();
  seenUntil("failed 0");
  api("POST", "configmaps", map("during"));
  api("DELETE", "configmaps/m10");
  proxy.mend();
  runUntil([&] { return std::ranges::count(seen, "deleted m10") > 0; });
  std::erase(seen, "failed 0");
  EXPECT_EQ(std::erase(seen, "resumed"), 1);
  EXPECT_EQ(seen, (Words{"changed during", "deleted m10"}));
}

/// Has its first watch ask for history that the server no longer has.
class ApiWithStaleWatch final : public kube::Api {
 public:
  ApiWithStaleWatch(std::unique_ptr<kube::Api> real, std::function<void()> beforeWatch)
      : real_(std::move(real)), beforeWatch_(std::move(beforeWatch)) {}

  const std::string& space() const override { return real_->space(); }
  const std::string& server() const override { return real_->server(); }
  Subscription send(kube::Request request,
                    std::function<void(const kube::Response&)> done) override {
    return real_->send(std::move(request), std::move(done));
  }
  Subscription stream(const std::string& path, std::function<void(std::string_view)> piece,
                      std::function<void(const kube::Response&)> done) override {
    std::string asked = path;
    if (const auto before = std::exchange(beforeWatch_, nullptr)) {
      before();
      asked.insert(asked.find('?') + 1, "resourceVersion=1&");
    }
    return real_->stream(asked, std::move(piece), std::move(done));
  }
  std::unique_ptr<kube::WebSocket> openSocket(const std::string& path, const std::string& protocol,
                                              kube::WebSocket::Callbacks callbacks) override {
    return real_->openSocket(path, protocol, std::move(callbacks));
  }
  void openAndLeave(const std::string& path, const std::string& protocol) override {
    real_->openAndLeave(path, protocol);
  }

 private:
  std::unique_ptr<kube::Api> real_;
  std::function<void()> beforeWatch_;
};

TEST_F(ApiClient, ListsAgainWhenTheWatchHasExpired) {
  // A young server still has all the history of its own kinds, but none from before this one.
  const std::string group = space + ".test";
  const std::string kinds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  api("POST", kinds, concat("metadata: {name: things.", group, "}\nspec:\n  group: ", group, R"(
  scope: Cluster
  names: {plural: things, kind: Thing}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}])"));
  const std::string things = concat("/apis/", group, "/v1/things");
  const auto add = [&](const char* name) {
    api("POST", things,
        concat("apiVersion: ", group, "/v1\nkind: Thing\nmetadata: {name: ", name, "}"));
  };
  until("the new kind", [&] { return exists(things); });
  add("old");
  ApiWithStaleWatch client(kube::Api::create(loop, admin()), [&] {
    api("DELETE", things + "/old");
    add("new");
  });
  const auto watching = record(client, things);
  EXPECT_EQ(seenUntil("listed"), (Words{"listing", "changed old", "listed"}));
  EXPECT_EQ(seenUntil("listed"), (Words{"listing", "changed new", "listed"}));
  api("DELETE", concat(kinds, "/things.", group));
}

}  // namespace
}  // namespace rota::e2e
