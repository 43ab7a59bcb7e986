#include "plugins/kubernetes/client/exec_plugin.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "plugins/formats/text.h"
#include "plugins/formats/timestamps.h"
#include "plugins/kubernetes/client/answers.h"
#include "plugins/local/common/posix.h"
#include "plugins/local/loop.h"
#include "rpc/server/event_loop.h"

namespace rota::kube {
namespace {

constexpr off_t kLongestPluginOutput = off_t{1} << 20;

std::string execInfoOf(const Connection& connection) {
  const ExecPlugin& plugin = *connection.plugin;
  Json info{{"apiVersion", plugin.apiVersion}, {"kind", "ExecCredential"}};
  info["spec"]["interactive"] = false;
  if (plugin.provideClusterInfo) {
    Json& cluster = info["spec"]["cluster"];
    cluster = {{"server", connection.server},
               {"tls-server-name", connection.tlsName},
               {"insecure-skip-tls-verify", connection.insecure},
               {"certificate-authority-data", inBase64(connection.authority.text)},
               {"proxy-url", connection.proxy}};
    cluster["config"] = plugin.clusterConfig.empty() ? Json() : Json::parse(plugin.clusterConfig);
  }
  return info.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<std::string> pluginEnvironment(const Connection& connection) {
  std::map<std::string, std::string> own = connection.plugin->env;
  own["KUBERNETES_EXEC_INFO"] = execInfoOf(connection);
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!own.contains(std::string(split(*entry, '=').front()))) {
      all.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : own) {
    all.push_back(concat(name, "=", value));
  }
  return all;
}

/// Leads a process group. Returns an errno, or 0.
int spawnPlugin(const Connection& connection, const local::Fd& output, pid_t& pid) {
  std::vector<std::string> words = connection.plugin->command;
  std::vector<std::string> variables = pluginEnvironment(connection);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error =
      posix_spawnp(&pid, words[0].c_str(), &actions, &attributes, local::pointersTo(words).data(),
                   local::pointersTo(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

PluginAnswer answerIn(const std::string& output, const std::string& apiVersion) {
  const Json credential = Json::parse(output, nullptr, false);
  if (textIn(credential, {"kind"}) != "ExecCredential" ||
      textIn(credential, {"apiVersion"}) != apiVersion) {
    return {.problem = "printed no ExecCredential of " + apiVersion};
  }
  PluginAnswer answer{std::string(trimmed(textIn(credential, {"status", "token"}))),
                      textIn(credential, {"status", "clientCertificateData"}),
                      textIn(credential, {"status", "clientKeyData"})};
  if (answer.certificate.empty() != answer.key.empty() || !fitsInHeader(answer.token) ||
      (answer.token.empty() && answer.key.empty())) {
    return {.problem = "printed neither a token nor a certificate with its key"};
  }
  const std::string expiry = textIn(credential, {"status", "expirationTimestamp"});
  if (const auto time = parseTimestamp(expiry)) {
    answer.expiry = std::chrono::system_clock::time_point(*time);
  } else if (!expiry.empty()) {
    return {.problem = "printed an expirationTimestamp that is no RFC 3339 time"};
  }
  return answer;
}

class PluginRun {
 public:
  PluginRun(EventLoop& loop, const Connection& connection, std::function<void(PluginAnswer)> done)
      : plugin_(*connection.plugin),
        done_(std::move(done)),
        output_(memfd_create("rota-credential", MFD_CLOEXEC | MFD_ALLOW_SEALING)),
        giveUp_(loop.uv(), [this] { finish({.problem = problem_}); }) {
    // A file that cannot grow needs no reader, and bounds what the plugin prints.
    int error = !output_ || ftruncate(output_.get(), kLongestPluginOutput) != 0 ||
                        fcntl(output_.get(), F_ADD_SEALS, F_SEAL_GROW) != 0
                    ? errno
                    : spawnPlugin(connection, output_, pid_);
    if (error == 0) {
      process_ = local::Fd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
      error = process_ ? 0 : errno;
    }
    if (error != 0) {
      const bool hasHint = error == ENOENT && !plugin_.installHint.empty();
      problem_ = concat("cannot be run: ", local::describeErrno(error), hasHint ? ". " : "",
                        hasHint ? trimmed(plugin_.installHint) : "");
      giveUp_.start({});
      return;
    }
    ended_.emplace(loop.uv(), process_.get(), [this] { finish(collect()); });
    problem_ = "gave no answer in " + formatDuration(plugin_.timeout.count() * 1000);
    giveUp_.start(plugin_.timeout);
  }
  PluginRun(const PluginRun&) = delete;
  PluginRun& operator=(const PluginRun&) = delete;
  ~PluginRun() { end(); }

 private:
  void end() {
    ended_.reset();
    // It is an unreaped child, so its pid is still its own.
    if (pid_ > 0) {
      kill(-pid_, SIGKILL);
      waitpid(std::exchange(pid_, -1), nullptr, 0);
    }
  }

  PluginAnswer collect() {
    int status = 0;
    waitpid(std::exchange(pid_, -1), &status, 0);
    if (status != 0) {
      return {.problem = concat(WIFSIGNALED(status) ? concat("died of signal ", WTERMSIG(status))
                                                    : concat("exited with ", WEXITSTATUS(status)),
                                "; what it said is in the controller's log")};
    }
    std::string output = local::readAll(output_);
    output.erase(output.find_last_not_of('\0') + 1);
    return answerIn(output, plugin_.apiVersion);
  }

  void finish(PluginAnswer answer) {
    end();
    if (!answer.problem.empty()) {
      answer.problem = concat("the credential plugin ", plugin_.command[0], " ", answer.problem);
    }
    if (const auto done = std::exchange(done_, nullptr)) {
      done(std::move(answer));
    }
  }

  ExecPlugin plugin_;
  std::function<void(PluginAnswer)> done_;
  local::Fd output_;
  pid_t pid_ = -1;
  local::Fd process_;
  std::optional<local::Poll> ended_;
  std::string problem_;  // If `giveUp_` fires.
  local::Timer giveUp_;
};

}  // namespace

Subscription runExecPlugin(EventLoop& loop, const Connection& connection,
                           std::function<void(PluginAnswer)> done) {
  return std::make_shared<PluginRun>(loop, connection, std::move(done));
}

}  // namespace rota::kube
