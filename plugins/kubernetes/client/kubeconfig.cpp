#include <curl/curl.h>
#include <kj/encoding.h>

#include <algorithm>
#include <cstdlib>

#include "plugins/formats/manifests/template_json.h"
#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"
#include "plugins/kubernetes/client/connection.h"

namespace rota::kube {
namespace {

constexpr const char* kAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A mapping in a kubeconfig. Its errors never quote a value.
class ConfigPart {
 public:
  ConfigPart(std::filesystem::path file, ItemPtr item, FieldPath path)
      : file_(std::move(file)), item_(std::move(item)), path_(std::move(path)) {}

  const Item& item() const { return *item_; }

  [[noreturn]] void refuse(const std::string& key, const std::string& cause) const {
    const Entry* entry = findEntry(*item_, key);
    throw std::runtime_error(
        placedMessage(file_, entry != nullptr ? entry->origin : item_->origin, pathTo(key), cause));
  }

  std::string text(const std::string& key) const {
    const ItemPtr value = find(key, Item::Kind::scalar, "text");
    return value ? value->text : "";
  }

  bool flag(const std::string& key) const {
    const std::string word = lowered(text(key));
    if (!isAmong(word, {"", "true", "yes", "on", "false", "no", "off"})) {
      refuse(key, "must be true or false");
    }
    return isAmong(word, {"true", "yes", "on"});
  }

  std::optional<ConfigPart> part(const std::string& key) const {
    const ItemPtr value = find(key, Item::Kind::mapping, "a mapping");
    return value ? std::optional(ConfigPart(file_, value, pathTo(key))) : std::nullopt;
  }

  std::vector<std::string> texts(const std::string& key) const {
    std::vector<std::string> all;
    for (const ItemPtr& element : list(key, Item::Kind::scalar, "texts")) {
      all.push_back(element->text);
    }
    return all;
  }

  std::vector<ConfigPart> parts(const std::string& key) const {
    std::vector<ConfigPart> all;
    for (const ItemPtr& element : list(key, Item::Kind::mapping, "mappings")) {
      all.emplace_back(file_, element, pathTo(key));
    }
    return all;
  }

  std::filesystem::path beside(const std::string& path) const { return file_.parent_path() / path; }

  Material fileNamedBy(const std::string& key) const {
    if (text(key).empty()) {
      return {};
    }
    const std::filesystem::path file = beside(text(key));
    try {
      return {readMaterialFile(file), file};
    } catch (const std::runtime_error& error) {
      refuse(key, error.what());
    }
  }

  /// KEY-data, or else the file that KEY names.
  Material pem(std::string key) const {
    Material material;
    if (const std::string data = text(key + "-data"); data.empty()) {
      material = fileNamedBy(key);
    } else {
      key += "-data";
      const auto bytes = kj::decodeBase64(kj::arrayPtr(data.data(), data.size()));
      if (bytes.hadErrors) {
        refuse(key, "is not base64");
      }
      material.text.assign(bytes.begin(), bytes.end());
    }
    if (!text(key).empty() && material.text.find("-----BEGIN ") == std::string::npos) {
      refuse(key, "holds nothing in PEM form");
    }
    return material;
  }

 private:
  FieldPath pathTo(const std::string& key) const {
    FieldPath path = path_;
    path.push_back(key);
    return path;
  }

  ItemPtr find(const std::string& key, Item::Kind kind, const std::string& what) const {
    const Entry* entry = findEntry(*item_, key);
    if (entry == nullptr || entry->value->kind == Item::Kind::null) {
      return nullptr;
    }
    if (entry->value->kind != kind) {
      refuse(key, "must be " + what);
    }
    return entry->value;
  }

  std::vector<ItemPtr> list(const std::string& key, Item::Kind kind,
                            const std::string& what) const {
    const ItemPtr value = find(key, Item::Kind::list, "a list of " + what);
    if (value && !std::ranges::all_of(value->items, [&](auto& one) { return one->kind == kind; })) {
      refuse(key, "must be a list of " + what);
    }
    return value ? value->items : std::vector<ItemPtr>();
  }

  std::filesystem::path file_;
  ItemPtr item_;
  FieldPath path_;
};

ConfigPart readConfigFile(const std::filesystem::path& file) {
  try {
    const ItemPtr root = parseYaml(loadDocument(file, "the kubeconfig"));
    if (root->kind != Item::Kind::mapping && root->kind != Item::Kind::null) {
      throw DocumentError(root->origin, {}, "a kubeconfig is a mapping, and this is not one");
    }
    return {file, root, {}};
  } catch (const DocumentError& error) {
    throw std::runtime_error(
        placedMessage(file, error.origin, error.field, causeWithoutValue(error)));
  }
}

/// As kubectl does, it passes over files that are not there, unless none is.
std::vector<ConfigPart> readConfigFiles(std::string_view list) {
  std::vector<ConfigPart> files;
  for (const std::string_view name : split(list, ':')) {
    std::error_code error;
    if (!name.empty() && (std::filesystem::exists(name, error) || error)) {
      files.push_back(readConfigFile(std::filesystem::absolute(name)));
    }
  }
  if (files.empty()) {
    throw std::runtime_error(concat("cannot read the kubeconfig ", list, ": no such file"));
  }
  return files;
}

/// The cluster, context or user that `key` of `from` names. The first file to have it counts.
ConfigPart partNamedBy(const std::vector<ConfigPart>& files, const std::string& kind,
                       const ConfigPart& from, const std::string& key) {
  const std::string name = from.text(key);
  for (const ConfigPart& file : files) {
    for (const ConfigPart& named : file.parts(kind + "s")) {
      if (named.text("name") == name) {
        return named.part(kind).value_or(named);
      }
    }
  }
  from.refuse(key, name.empty() ? "is missing" : concat("there is no ", kind, " ", inQuotes(name)));
}

class ParsedUrl {
 public:
  explicit ParsedUrl(const std::string& text) {
    curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME);
  }

  /// Empty if it has no such part, or is no URL.
  std::string operator[](CURLUPart part) const {
    char* text = nullptr;
    curl_url_get(url_.get(), part, &text, 0);
    const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
    return text != nullptr ? text : "";
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> url_{curl_url(), curl_url_cleanup};
};

bool setServer(Connection& connection, const std::string& text) {
  const ParsedUrl url(text.find("://") == std::string::npos ? "https://" + text : text);
  connection.host = url[CURLUPART_HOST];
  connection.port = url[CURLUPART_PORT];
  connection.prefix = url[CURLUPART_PATH];
  connection.prefix.erase(connection.prefix.find_last_not_of('/') + 1);
  connection.server =
      concat(url[CURLUPART_SCHEME], "://", connection.host, connection.port.empty() ? "" : ":",
             connection.port, connection.prefix);
  return isAmong(url[CURLUPART_SCHEME], {"https", "http"}) && !connection.host.empty() &&
         url[CURLUPART_USER].empty();
}

void readCluster(const ConfigPart& cluster, Connection& connection) {
  if (!setServer(connection, cluster.text("server"))) {
    cluster.refuse("server", "must be a URL such as https://HOST:6443");
  }
  connection.authority = cluster.pem("certificate-authority");
  connection.tlsName = cluster.text("tls-server-name");
  connection.insecure = cluster.flag("insecure-skip-tls-verify");
  if (connection.insecure && !connection.authority.text.empty()) {
    cluster.refuse("insecure-skip-tls-verify", "cannot go with a certificate authority");
  }
  connection.proxy = cluster.text("proxy-url");
  if (!connection.proxy.empty() &&
      !isAmong(ParsedUrl(connection.proxy)[CURLUPART_SCHEME], {"http", "https", "socks5"})) {
    cluster.refuse("proxy-url", "must be an http, https or socks5 URL");
  }
}

ExecPlugin readExecPlugin(const ConfigPart& exec, const ConfigPart& cluster) {
  ExecPlugin plugin{.apiVersion = exec.text("apiVersion"),
                    .command = exec.texts("args"),
                    .installHint = exec.text("installHint"),
                    .provideClusterInfo = exec.flag("provideClusterInfo")};
  if (!isAmong(plugin.apiVersion,
               {"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"})) {
    exec.refuse("apiVersion", "must be client.authentication.k8s.io/v1 or v1beta1");
  }
  if (exec.text("interactiveMode") == "Always") {
    exec.refuse("interactiveMode", "the controller has no terminal to give the plugin");
  }
  const std::string program = exec.text("command");
  if (program.empty()) {
    exec.refuse("command", "is missing");
  }
  plugin.command.insert(plugin.command.begin(), program.find('/') == std::string::npos
                                                    ? program
                                                    : exec.beside(program).string());
  for (const ConfigPart& variable : exec.parts("env")) {
    plugin.env[variable.text("name")] = variable.text("value");
  }
  for (const ConfigPart& extension : cluster.parts("extensions")) {
    const auto config = extension.part("extension");
    if (config && extension.text("name") == "client.authentication.k8s.io/exec") {
      plugin.clusterConfig = manifests::templateJson(config->item());
    }
  }
  return plugin;
}

void readImpersonation(const ConfigPart& user, Connection& connection) {
  const auto add = [&](const std::string& key, const std::string& header, const std::string& text) {
    if (!fitsInHeader(text)) {
      user.refuse(key, "cannot hold a control character");
    }
    if (!text.empty()) {
      connection.headers.push_back(concat("Impersonate-", header, ": ", text));
    }
  };
  add("as", "User", user.text("as"));
  add("as-uid", "Uid", user.text("as-uid"));
  for (const std::string& group : user.texts("as-groups")) {
    add("as-groups", "Group", group);
  }
  if (const auto extra = user.part("as-user-extra")) {
    for (const Entry& entry : extra->item().entries) {
      for (const std::string& text : extra->texts(entry.key)) {
        add("as-user-extra", "Extra-" + escaped(entry.key), text);
      }
    }
  }
}

void readUser(const ConfigPart& user, const ConfigPart& cluster, Connection& connection) {
  if (user.part("auth-provider")) {
    user.refuse("auth-provider",
                "is not supported; use the provider's exec plugin, such as kubelogin or "
                "gke-gcloud-auth-plugin");
  }
  connection.certificate = user.pem("client-certificate");
  connection.key = user.pem("client-key");
  if (connection.certificate.text.empty() != connection.key.text.empty()) {
    user.refuse(connection.key.text.empty() ? "client-key" : "client-certificate", "is missing");
  }
  const bool inFile = !user.text("tokenFile").empty();
  connection.token = inFile ? user.fileNamedBy("tokenFile") : Material{user.text("token")};
  try {
    connection.token.text = tokenIn(connection.token.text);
  } catch (const std::runtime_error& error) {
    user.refuse(inFile ? "tokenFile" : "token", error.what());
  }
  const bool hasToken = inFile || !connection.token.text.empty();
  const bool hasPassword = !user.text("username").empty();
  if (hasPassword && hasToken) {
    user.refuse("username", "cannot go with a token");
  }
  if (hasPassword) {
    connection.headers.push_back("Authorization: Basic " +
                                 inBase64(user.text("username") + ":" + user.text("password")));
  }
  // As in kubectl, credentials that are given leave the plugin unused.
  if (const auto exec = user.part("exec");
      exec && !hasToken && !hasPassword && connection.key.text.empty()) {
    connection.plugin = readExecPlugin(*exec, cluster);
  }
  readImpersonation(user, connection);
}

Connection connectionInFiles(const std::string& list) {
  const std::vector<ConfigPart> files = readConfigFiles(list);
  const auto current = std::ranges::find_if(
      files, [](const ConfigPart& file) { return !file.text("current-context").empty(); });
  if (current == files.end()) {
    files.front().refuse("current-context", "is missing; `kubectl config use-context` sets it");
  }
  const ConfigPart context = partNamedBy(files, "context", *current, "current-context");
  const ConfigPart cluster = partNamedBy(files, "cluster", context, "cluster");
  Connection connection;
  connection.space = context.text("namespace");
  readCluster(cluster, connection);
  // Credentials never travel in the clear. `kubectl proxy` adds its own.
  if (!context.text("user").empty() && connection.server.starts_with("https:")) {
    readUser(partNamedBy(files, "user", context, "user"), cluster, connection);
  }
  return connection;
}

Connection connectionInPod() {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");  // NOLINT(concurrency-mt-unsafe)
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");  // NOLINT(concurrency-mt-unsafe)
  const bool isIpv6 = host != nullptr && std::string_view(host).find(':') != std::string::npos;
  Connection connection;
  if (host == nullptr || port == nullptr ||
      !setServer(connection, concat(isIpv6 ? "[" : "", host, isIpv6 ? "]:" : ":", port))) {
    throw std::runtime_error(
        "there is no kubeconfig, and KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT name no "
        "API server, as they do in a pod");
  }
  const std::filesystem::path folder = kAccountFolder;
  connection.token = {tokenIn(readMaterialFile(folder / "token")), folder / "token"};
  connection.authority = {readMaterialFile(folder / "ca.crt"), folder / "ca.crt"};
  connection.space = trimmed(readMaterialFile(folder / "namespace"));
  return connection;
}

}  // namespace

bool fitsInHeader(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

std::string readMaterialFile(const std::filesystem::path& file) {
  return loadDocument(file, "the file");
}

std::string tokenIn(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  text = trimmed(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  if (!fitsInHeader(text)) {
    throw std::runtime_error("a token is one line of ASCII text");
  }
  return std::string(text);
}

std::string inBase64(std::string_view bytes) {
  return kj::encodeBase64(kj::arrayPtr(bytes.data(), bytes.size()).asBytes()).cStr();
}

std::shared_ptr<Connection> readConnection(const ConnectionOptions& options) {
  auto connection = std::make_shared<Connection>(
      options.kubeconfig.empty() ? connectionInPod() : connectionInFiles(options.kubeconfig));
  if (!options.space.empty()) {
    connection->space = options.space;
  } else if (connection->space.empty()) {
    connection->space = "default";
  }
  return connection;
}

}  // namespace rota::kube
