#include "test/bench/daemon.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>
#include <utility>

#include "core/wording.h"
#include "rpc/random_name.h"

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

}  // namespace

Daemon::Daemon(const std::filesystem::path& parent) : home_(parent / ("bench-" + randomName())) {
  std::filesystem::create_directories(home_);
  start();
}

Daemon::~Daemon() {
  kill();
  std::error_code ignored;
  std::filesystem::remove_all(home_, ignored);
}

void Daemon::start() {
  const std::filesystem::path log = home_ / "rotad.log";
  const auto words = std::to_array<const char*>(
      {ROTA_BIN_DIR "/rotad", "--home", home_.c_str(), "--cpus", "2", "--gpus", "0", nullptr});
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, 0600);
  const int error =
      posix_spawn(&pid_, words[0], &actions, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), words[0]);
  }
  while (waitpid(pid_, nullptr, WNOHANG) == 0) {
    try {
      connect().status();
      return;
    } catch (const Unreachable&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  pid_ = 0;
  std::string lines;
  std::getline(std::ifstream(log), lines, '\0');
  throw std::runtime_error("rotad did not start:\n" + lines);
}

void Daemon::kill() {
  if (const pid_t pid = std::exchange(pid_, 0); pid != 0) {
    ::kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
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
