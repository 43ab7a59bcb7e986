#include "test/bench/daemon.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>
#include <utility>

#include "core/wording.h"
#include "rpc/random_name.h"
#include "test/paths.h"

namespace rota::bench {
namespace {

double kibibytesOf(pid_t pid, const std::string& field) {
  std::ifstream status(concat("/proc/", pid, "/status"));
  std::string word;
  while (status >> word && word != field + ":") {
  }
  double amount = 0;
  status >> amount;
  return amount;
}

/// Runs one of Rota's programs, and returns its pid once `ready` holds.
pid_t launch(std::vector<std::string> words, const std::filesystem::path& log,
             const std::function<bool()>& ready) {
  words[0] = binDir() + "/" + words[0];
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, 0600);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), words[0]);
  }
  while (waitpid(pid, nullptr, WNOHANG) == 0) {
    try {
      if (ready()) {
        return pid;
      }
    } catch (const Unreachable&) {  // NOLINT(bugprone-empty-catch): it does not listen yet.
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::string lines;
  std::getline(std::ifstream(log), lines, '\0');
  throw std::runtime_error(words[0] + " did not start:\n" + lines);
}

void killChild(pid_t pid) {
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
}

}  // namespace

JobId idOf(const SubmitReply& reply) {
  if (const auto& refusal = reply.results.at(0).refusal) {
    throw Refused(*refusal);
  }
  return reply.results[0].id;
}

Daemon::Daemon(const std::filesystem::path& parent, std::vector<std::string> flags)
    : home_(parent / ("bench-" + randomName())), flags_(std::move(flags)) {
  std::filesystem::create_directories(home_);
  start();
}

Daemon::~Daemon() {
  std::ranges::for_each(agents_, killChild);
  kill();
  std::error_code ignored;
  std::filesystem::remove_all(home_, ignored);
}

void Daemon::start() {
  std::vector<std::string> words{"rotad", "--home", home_, "--cpus", "2", "--gpus", "0"};
  words.insert(words.end(), flags_.begin(), flags_.end());
  pid_ = launch(words, home_ / "rotad.log", [this] { return connect().status().pid != 0; });
}

void Daemon::addAgent(const std::string& name) {
  Client client = connect();
  const std::filesystem::path credential = home_ / (name + ".pem");
  std::ofstream(credential) << client.createCredential({CredentialRole::node, name}).bundle;
  std::filesystem::permissions(credential, std::filesystem::perms::owner_read);
  agents_.push_back(launch({"rota-agent", "--home", home_ / name, "--join", client.status().listen,
                            "--credential", credential, "--cpus", "2", "--gpus", "1"},
                           home_ / (name + ".log"), [&] {
                             return std::ranges::any_of(
                                 client.nodes().nodes, [&](const NodeStatus& node) {
                                   return node.name == name && node.state == "ready";
                                 });
                           }));
}

void Daemon::kill() {
  if (const pid_t pid = std::exchange(pid_, 0); pid != 0) {
    killChild(pid);
  }
}

double Daemon::mebibytes(const std::string& field) const {
  double total = kibibytesOf(pid_, field);
  std::ifstream children(concat("/proc/", pid_, "/task/", pid_, "/children"));
  for (pid_t child = 0; children >> child;) {
    total += kibibytesOf(child, field);
  }
  return total / 1024;
}

}  // namespace rota::bench
