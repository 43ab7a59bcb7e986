#include <gtest/gtest.h>

#include <fstream>

#include "core/wording.h"
#include "plugins/kubernetes/client/connection.h"
#include "rpc/random_name.h"

namespace rota::kube {
namespace {

class KubeconfigTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
    return folder / name;
  }

  static std::string configWith(const std::string& user,
                                const std::string& cluster = "server: https://k8s.test:6443") {
    return concat("current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n",
                  "clusters: [{name: k, cluster: {", cluster, "}}]\n", "users: [{name: u, user: {",
                  user, "}}]\n");
  }

  Connection read(const std::string& text) const {
    return *readConnection({write("config", text), ""});
  }

  /// Without the folder.
  std::string errorOf(const std::string& text) const {
    try {
      read(text);
    } catch (const std::runtime_error& error) {
      std::string message = error.what();
      for (std::size_t at = 0; (at = message.find(folder)) != std::string::npos;) {
        message.erase(at, folder.string().size() + 1);
      }
      return message;
    }
    return "no error";
  }

  const std::filesystem::path folder = std::filesystem::temp_directory_path() / randomName();
  const std::string pem = "-----BEGIN CERTIFICATE-----\nAAAA\n";
};

TEST_F(KubeconfigTest, TheFirstFileToHaveANameCountsAndPathsStartBesideIt) {
  write("b/ca.crt", pem);
  write("a/token",
        "\xEF\xBB\xBF"
        "from-file\r\n");
  const std::string first = write("a/config", R"(
users: [{name: u, user: {token: inline, tokenFile: token}}]
contexts: [{name: c, context: {cluster: k, user: u, namespace: team}}]
clusters: null
current-context: ""
)");
  const std::string second =
      write("b/config", configWith("token: loser",
                                   "server: 'https://[fd00::1]:443/k8s/c-1/', "
                                   "certificate-authority: ca.crt, tls-server-name: api"));
  const std::string list = concat(first, ":", folder.string(), "/absent::", second);
  const auto connection = readConnection({list, ""});
  EXPECT_EQ(connection->server, "https://[fd00::1]:443/k8s/c-1");
  EXPECT_EQ(connection->prefix, "/k8s/c-1");
  EXPECT_EQ(connection->tlsName, "api");
  EXPECT_EQ(connection->authority.text, pem);
  EXPECT_EQ(connection->token.text, "from-file");
  EXPECT_EQ(connection->space, "team");
  EXPECT_EQ(readConnection({list, "other"})->space, "other");
  EXPECT_EQ(readConnection({second, ""})->space, "default");
}

TEST_F(KubeconfigTest, GivesHeadersForAPasswordAndImpersonation) {
  EXPECT_EQ(read(configWith("username: ada, password: '1:2', as: bob, as-groups: [x, y], "
                            "as-user-extra: {a.b/c: [d]}"))
                .headers,
            (std::vector<std::string>{"Authorization: Basic YWRhOjE6Mg==", "Impersonate-User: bob",
                                      "Impersonate-Group: x", "Impersonate-Group: y",
                                      "Impersonate-Extra-a.b%2Fc: d"}));
}

TEST_F(KubeconfigTest, FindsAPluginBesideTheFileOrOnThePath) {
  const auto commandOf = [this](const std::string& program) {
    return read(configWith("exec: {apiVersion: client.authentication.k8s.io/v1beta1, env: null, "
                           "args: [get, 010], command: " +
                           program + "}"))
        .plugin.value()
        .command;
  };
  EXPECT_EQ(commandOf("aws"), (std::vector<std::string>{"aws", "get", "010"}));
  EXPECT_EQ(commandOf("bin/login").front(), folder / "bin/login");
}

TEST_F(KubeconfigTest, SendsNoCredentialInTheClear) {
  EXPECT_EQ(read(configWith("token: t", "server: 'http://127.0.0.1:8001'")).token.text, "");
  EXPECT_EQ(read(configWith("token: t", "server: 'k8s.test:6443'")).server,
            "https://k8s.test:6443");
}

TEST_F(KubeconfigTest, ReadsTheSameWithAByteOrderMarkAndCrlf) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char byte : configWith("token: t")) {
    saved += byte == '\n' ? "\r\n" : std::string(1, byte);
  }
  EXPECT_EQ(read(saved).token.text, "t");
  EXPECT_EQ(read(saved).server, "https://k8s.test:6443");
}

TEST_F(KubeconfigTest, SaysWhereItIsWrongAndQuotesNoSecret) {
  const std::string server = "server: https://k8s.test, ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "config: current-context: is missing"},
      {"- SECRET", "config:1: a kubeconfig is a mapping"},
      {"users: [{token: \"SECRET", "not valid YAML"},
      {"current-context: x", "config:1: current-context: there is no context \"x\""},
      {configWith("auth-provider: {name: gcp}"), "config:4: users.user.auth-provider: is not supp"},
      {configWith(R"(token: "SECRET\nX: y")"), "token: a token is one line"},
      {configWith("token: [SECRET]"), "token: must be text"},
      {configWith(R"(as: "a\r\nX: y")"), "as: cannot hold a control character"},
      {configWith("token: SECRET, username: u"), "username: cannot go with a token"},
      {configWith("tokenFile: gone"), "tokenFile: cannot read the file gone: No such file"},
      {configWith("client-key-data: SECRET=!"), "client-key-data: "},
      {configWith("client-key-data: " + inBase64(pem)), "client-certificate: is missing"},
      {configWith("exec: {command: x}"), "exec.apiVersion: must be"},
      {configWith("exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always}"),
       "has no terminal"},
      {configWith("", ""), "clusters.cluster.server: must be a URL"},
      {configWith("", "server: 'https://u:SECRET@k8s.test'"), "server: must be a URL"},
      {configWith("", server + "proxy-url: 'ftp://u:SECRET@p'"), "proxy-url: must be"},
      {configWith("", server + "insecure-skip-tls-verify: maybe"), "must be true or false"},
      {configWith("", server + "insecure-skip-tls-verify: true, certificate-authority-data: " +
                          inBase64(pem)),
       "cannot go with a certificate authority"}};
  for (const auto& [text, expected] : cases) {
    const std::string error = errorOf(text);
    EXPECT_NE(error.find(expected), std::string::npos) << text << "\ngave: " << error;
    EXPECT_EQ(error.find("SECRET"), std::string::npos) << error;
  }
  EXPECT_THROW(readConnection({folder / "absent", ""}), std::runtime_error);
}

}  // namespace
}  // namespace rota::kube
