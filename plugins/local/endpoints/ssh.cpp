// Listens itself, and hands each connection to an sshd of its own, as inetd does. So the port is
// open at once, and nothing runs while nobody is logged in.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <list>

#include "core/wording.h"
#include "plugins/local/common/access_files.h"
#include "plugins/local/endpoints/child.h"
#include "plugins/local/endpoints/login.h"
#include "plugins/local/endpoints/opening.h"
#include "plugins/local/endpoints/preload_image.h"
#include "plugins/local/endpoints/sockets.h"

namespace rota::local {
namespace {

// Only a younger connection can be a stranger's. Past this many, new ones wait, so that strangers
// cannot fill the pod with processes.
constexpr Micros kLoginGrace = 20 * kSecond;
constexpr std::size_t kMostYoungConnections = 100;

std::string sftpCommand() {
  const mode_t mask = umask(0);
  umask(mask);
  return concat("internal-sftp -u 0", mask >> 6, (mask >> 3) & 7, mask & 7);
}

class SshOpening final : public Opening {
 public:
  explicit SshOpening(const OpeningRequest& request)
      : server_(request.pod.sshServer),
        folder_(openFile(request.pod.folder, O_PATH | O_DIRECTORY)) {
    checkServer();
    listener_ = listenAt(listeningAddress(request.host()), request.spec.port.value_or(0));
  }

  EndpointReport advance() override {
    connections_.remove_if([](Connection& connection) { return connection.sshd.hasEnded(); });
    while (isDue(roomAt())) {
      const Fd stream = acceptFrom(listener_);
      if (!stream) {
        break;
      }
      serve(stream);
    }
    full_ = !isDue(roomAt());
    return {.accepting = true, .port = portOf(listener_)};
  }

  int source() const override { return full_ ? -1 : listener_.get(); }
  Instant due() const override { return full_ ? roomAt() : kNever; }

 private:
  struct Connection {
    explicit Connection(Child::Setup setup) : sshd(std::move(setup)) {}

    Child sshd;
    Instant youngUntil = instantIn(kLoginGrace);
  };

  Instant roomAt() const {
    return connections_.size() < kMostYoungConnections
               ? Instant()
               : std::prev(connections_.end(), kMostYoungConnections)->youngUntil;
  }

  /// Paths lead through /proc, since sshd's settings cannot spell every folder's name.
  Child::Setup sshd(const char* mode) const {
    // Root's sshd needs this folder, which the system's own makes at its start and then removes.
    if (geteuid() == 0) {
      makeDirectory("/run/sshd", 0755);
    }
    const std::string self = concat("/proc/", getpid());
    const std::string folder = concat(self, "/fd/", folder_.get(), "/");
    Child::Setup setup{
        .command = {server_, mode, "-f", "/dev/null", "-h", folder + kHostKeyFile},
        .env = {{"LD_PRELOAD", concat(self, "/fd/", preload_.get())}, {kLoginVariable, self}}};
    for (const std::string& setting : std::initializer_list<std::string>{
             concat("AuthorizedKeysFile ", folder, kAuthorizedKeysFile),
             concat("SetEnv ", kLoginVariable, "=", self),
             concat("LoginGraceTime ", kLoginGrace / kSecond), "Subsystem sftp " + sftp_,
             "AuthenticationMethods publickey", "PasswordAuthentication no",
             "KbdInteractiveAuthentication no", "StrictModes no", "PermitUserRC no", "PrintMotd no",
             "PrintLastLog no"}) {
      setup.command.push_back("-o" + setting);
    }
    return setup;
  }

  void checkServer() const {
    const Fd said(memfd_create("sshd-errors", MFD_CLOEXEC));
    Child::Setup setup = sshd("-t");
    setup.errors = said.get();
    Child check(std::move(setup));
    check.wait();
    if (!check.succeeded()) {
      const std::string text = readAll(said);
      throw std::runtime_error(
          concat("sshd ", check.ending(), ": ", text.substr(0, text.find_first_of("\r\n"))));
    }
  }

  void serve(const Fd& stream) {
    try {
      Child::Setup setup = sshd("-i");
      setup.input = setup.output = stream.get();
      setup.outlivesUs = true;
      connections_.emplace_back(std::move(setup));
    } catch (const std::runtime_error& error) {
      // To throw would end every other login. The protocol allows a line before the greeting.
      writeAll(stream, concat(error.what(), "\r\n"));
    }
  }

  std::string server_;
  Fd folder_;
  Fd preload_ = openPreloadImage();
  std::string sftp_ = sftpCommand();
  Fd listener_;
  std::list<Connection> connections_;  // The oldest first.
  bool full_ = false;
};

}  // namespace

std::unique_ptr<Opening> openSsh(const OpeningRequest& request) {
  return std::make_unique<SshOpening>(request);
}

}  // namespace rota::local
