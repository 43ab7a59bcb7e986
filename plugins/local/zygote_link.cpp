#include "plugins/local/zygote_link.h"

#include <fcntl.h>
#include <spawn.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "plugins/local/common/protocol.h"

namespace rota::local {
namespace {

constexpr int kMostZygotesLost = 5;

/// In a session of its own, with `socket` and /dev/null as its only descriptors.
pid_t spawnZygote(const Path& program, const Path& directory, const Fd& socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket.get(), kZygoteSocket);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, kZygoteSocket + 1);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  // sigfillset() would leave out glibc's own two signals, which posix_spawn() then ignores.
  sigset_t all;
  std::memset(&all, 0xff, sizeof all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::array<std::string, 3> words{"rota-shim", kZygoteProtocol, directory};
  std::array<char*, 4> argv{words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t pid = -1;
  const int error = posix_spawn(&pid, program.c_str(), &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    throwErrno("run", program);
  }
  return pid;
}

}  // namespace

struct ZygoteLink::Zygote {
  Zygote(uv_loop_s* loop, Fd ourEnd, std::function<void()> ready)
      : socket(std::move(ourEnd)), poll(loop, socket.get(), std::move(ready)) {}

  // It is an unreaped child, so its pid is still its own. Shims that it has forked go on.
  ~Zygote() {
    if (pid > 0) {
      kill(pid, SIGKILL);
      waitpid(pid, nullptr, 0);
    }
  }

  Fd socket;
  Poll poll;
  pid_t pid = -1;
  Ticket lastTaken = 0;
  std::string unsent;  // What is left of that request.
  bool blocked = false;
};

ZygoteLink::ZygoteLink(uv_loop_s* loop, Path program, Path directory, Failed failed)
    : loop_(loop),
      program_(std::move(program)),
      directory_(std::move(directory)),
      failed_(std::move(failed)) {
  spawn();
}

ZygoteLink::~ZygoteLink() = default;

void ZygoteLink::spawn() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throwErrno("make a socket for", program_);
  }
  const Fd theirEnd(ends[1]);
  auto zygote = std::make_unique<Zygote>(loop_, Fd(ends[0]), [this] {
    flush();
    takeFailures();
  });
  zygote->pid = spawnZygote(program_, directory_, theirEnd);
  zygote_ = std::move(zygote);
}

ZygoteLink::Ticket ZygoteLink::send(std::string name, std::string_view request) {
  if (!zygote_) {
    spawn();
  }
  const RequestHeader header{.serial = ++lastTicket_, .size = request.size()};
  std::string frame(sizeof header, '\0');
  std::memcpy(frame.data(), &header, sizeof header);
  frame += request;
  requests_[lastTicket_] = {.name = std::move(name), .frame = std::move(frame)};
  if (!zygote_->blocked) {
    flush();
  }
  return lastTicket_;
}

void ZygoteLink::settle(Ticket ticket) { requests_.erase(ticket); }

void ZygoteLink::flush() {
  Zygote& zygote = *zygote_;
  while (true) {
    if (zygote.unsent.empty()) {
      const auto next = requests_.upper_bound(zygote.lastTaken);
      if (next == requests_.end()) {
        break;
      }
      zygote.lastTaken = next->first;
      zygote.unsent = next->second.frame;
    }
    const ssize_t count =
        ::send(zygote.socket.get(), zygote.unsent.data(), zygote.unsent.size(), MSG_NOSIGNAL);
    if (count < 0) {
      break;  // The socket is full, or the zygote is dead and takeFailures() will see that.
    }
    zygote.unsent.erase(0, count);
  }
  if (const bool blocked = !zygote.unsent.empty(); blocked != zygote.blocked) {
    zygote.blocked = blocked;
    zygote.poll.alsoWhenWritable(blocked);
  }
}

void ZygoteLink::takeFailures() {
  Ticket ticket = 0;
  ssize_t count = 0;
  while ((count = recv(zygote_->socket.get(), &ticket, sizeof ticket, 0)) == sizeof ticket) {
    fail(ticket, "its shim could not be forked, or died at once");
  }
  if (count >= 0 || errno != EAGAIN) {
    replaceZygote();
  }
}

void ZygoteLink::replaceZygote() {
  spdlog::warn("the zygote, process {}, has ended; running pods are not affected", zygote_->pid);
  zygote_.reset();
  std::vector<Ticket> hopeless;
  for (auto& [ticket, request] : requests_) {
    if (++request.zygotesLost >= kMostZygotesLost) {
      hopeless.push_back(ticket);
    }
  }
  for (const Ticket ticket : hopeless) {
    fail(ticket, program_.string() + " keeps ending; is it of the same version as the daemon?");
  }
  if (requests_.empty()) {
    return;  // The next request starts one, so a broken program cannot spin.
  }
  try {
    spawn();
    flush();
  } catch (const std::system_error& error) {
    while (!requests_.empty()) {
      fail(requests_.begin()->first, error.what());
    }
  }
}

void ZygoteLink::fail(Ticket ticket, const std::string& why) {
  if (const auto request = requests_.extract(ticket)) {
    failed_(request.mapped().name, why);
  }
}

}  // namespace rota::local
