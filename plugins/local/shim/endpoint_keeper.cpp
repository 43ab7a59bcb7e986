#include "plugins/local/shim/endpoint_keeper.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"
#include "plugins/local/common/access_files.h"
#include "plugins/local/common/endpoint_reports.h"
#include "plugins/local/common/protocol.h"
#include "plugins/local/shim/session.h"

namespace rota::local {
namespace {

constexpr Micros kFirstPause = kSecond / 20;
constexpr Micros kLongestPause = 10 * kSecond;

}  // namespace

EndpointKeeper::EndpointKeeper(Guests& guests, Settings settings)
    : guests_(guests), settings_(std::move(settings)), access_(guests.pod().launch().access) {
  if (access_) {
    writeFiles(*access_);
  }
}

void EndpointKeeper::open() {
  open_ = true;
  update();
}

void EndpointKeeper::close() {
  open_ = false;
  retryAt_ = kNever;
}

void EndpointKeeper::serve(PodAccess access) {
  if (access != access_) {
    access_ = std::move(access);
    filesAreStale_ = true;
    update();
  }
}

void EndpointKeeper::writeFiles(const PodAccess& access) {
  PodContext& pod = guests_.pod();
  for (const PodFile& file : accessFiles(access, pod.folder(), pod.launch().owner)) {
    pod.write(file);
  }
  filesAreStale_ = false;
}

void EndpointKeeper::update() {
  retryAt_ = kNever;
  if (!open_ || !access_ || (access_->endpoints.empty() && !server_)) {
    return;
  }
  try {
    if (filesAreStale_) {
      writeFiles(*access_);
    }
    (server_ ? *server_ : server_.emplace(start())).channel.send(access_->pack());
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

EndpointKeeper::Server EndpointKeeper::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throwErrno("make a socket for", settings_.program);
  }
  Fd near(ends[0]);
  const Fd far(ends[1]);
  return {guests_.start({{settings_.program, guests_.pod().folder()}, {far.get(), far.get()}}),
          Channel(std::move(near), kLongestReports)};
}

void EndpointKeeper::reaped(pid_t pid, int status) {
  if (!server_ || server_->program.pid() != pid) {
    return;
  }
  server_->program.takeStartResult();
  const auto failure = server_->program.failure();
  server_.reset();
  if (open_) {
    fail(failure ? failure->message
                 : concat("rota-endpoints has ended with code ", exitCodeOf(status)));
  }
}

void EndpointKeeper::watch(std::vector<pollfd>& sources) const {
  if (server_ && !server_->channel.hasEnded()) {
    sources.push_back(eventsOf(server_->channel));
  }
}

void EndpointKeeper::advance() {
  if (server_) {
    server_->channel.flush();
    takeReports(server_->channel);
  }
  if (isDue(retryAt_)) {
    update();
    publish();
  }
}

void EndpointKeeper::takeReports(Channel& channel) {
  // A few at a time, so that a flood cannot keep the shim from its other work.
  constexpr int kMostInATurn = 10'000;
  std::optional<std::string> last;
  for (int count = 0; count < kMostInATurn; ++count) {
    auto record = channel.receive();
    if (!record) {
      break;
    }
    last = std::move(record);
  }
  if (!last || !access_) {
    return;
  }
  try {
    reports_ = reportsFor(*access_, reportsIn(*last));
  } catch (const std::exception&) {
    return;
  }
  if (std::ranges::all_of(reports_, &EndpointReport::accepting)) {
    pause_ = 0;
  }
  publish();
}

void EndpointKeeper::fail(const std::string& problem) {
  // While rota-endpoints runs, its own word on what is open still holds.
  if (!server_ && access_) {
    reports_ = reportsFor(*access_, refuseAll(*access_, problem));
    publish();
  }
  retryLater();
}

void EndpointKeeper::publish() {
  if (publishFile(settings_.reports, FoundAttempt{.endpoints = reports_}.pack(), geteuid())) {
    settings_.record.touch();
  } else {
    retryLater();
  }
}

void EndpointKeeper::retryLater() {
  if (open_) {
    pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
    retryAt_ = instantIn(pause_);
  }
}

}  // namespace rota::local
