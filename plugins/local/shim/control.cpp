#include "plugins/local/shim/control.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "core/wording.h"

namespace rota::local {
namespace {

/// Each takes five of the shim's descriptors, of which there may be only 1,024.
constexpr std::size_t kMostSessions = 128;

constexpr Micros kLastWords = kSecond;

}  // namespace

Control::Control(Path socket, Guests& guests, Streams& streams, EndpointKeeper::Settings endpoints)
    : guests_(guests),
      streams_(streams),
      endpoints_(guests, std::move(endpoints)),
      socket_(std::move(socket)) {}

Control::~Control() {
  if (listener_) {
    unlink(socket_.c_str());
  }
}

void Control::listen() { listener_ = listenAt(socket_); }

void Control::open(const Program& first) {
  first_ = &first;
  endpoints_.open();
}

void Control::close() {
  first_ = nullptr;
  closed_ = true;
  endpoints_.close();
  if (attached_ != nullptr) {
    attached_->forgetProgram();
  }
}

void Control::watch(std::vector<pollfd>& sources) const {
  sources.push_back({listener_.get(), POLLIN, 0});
  sources.push_back({streams_.sink(), POLLOUT, 0});
  endpoints_.watch(sources);
  for (const Connection& connection : connections_) {
    sources.push_back(eventsOf(connection.channel));
    if (connection.session) {
      connection.session->watch(sources);
    }
  }
}

void Control::advance(std::span<const pollfd> sources) {
  if (sources.front().revents != 0) {
    if (Fd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      connections_.emplace_back(Channel(std::move(socket)));
    }
  }
  streams_.flush();
  endpoints_.advance();
  for (Connection& connection : connections_) {
    connection.channel.flush();
    while (const auto record = connection.channel.receive()) {
      take(connection, ShimCall::unpack(*record));
    }
    if (!connection.session) {
      continue;
    }
    connection.session->advance();
    if (connection.channel.hasEnded() && attached_ == &*connection.session) {
      attached_ = nullptr;
    }
  }
  connections_.remove_if([](const Connection& one) { return one.channel.hasEnded(); });
}

void Control::take(Connection& connection, ShimCall call) {
  if (call.access) {
    endpoints_.serve(std::move(*call.access));
  } else if (connection.session) {
    connection.session->take(call);
  } else if (call.open) {
    try {
      openSession(connection, *call.open);
    } catch (const std::runtime_error& error) {
      connection.channel.send(ShimReply{.output = SessionOutput{.problem = error.what()}}.pack());
    }
  }
}

void Control::openSession(Connection& connection, const SessionRequest& request) {
  if (first_ == nullptr) {
    throw std::runtime_error(closed_ ? "the pod is ending" : "the pod has not started yet");
  }
  if (!request.attach) {
    const auto hasSession = [](const Connection& one) { return one.session.has_value(); };
    if (std::cmp_greater_equal(std::ranges::count_if(connections_, hasSession), kMostSessions)) {
      throw std::runtime_error(concat("the pod has ", kMostSessions, " sessions already"));
    }
    connection.session.emplace(connection.channel, guests_, request);
    return;
  }
  if (!streams_.takesInput()) {
    throw std::runtime_error("the pod's program takes no input");
  }
  // It is most often this client's last connection, which nobody was there to close.
  if (attached_ != nullptr) {
    attached_->end(std::nullopt, "another client has attached to the pod");
  }
  streams_.give({.resize = request.terminal});
  attached_ = &connection.session.emplace(connection.channel, *first_, streams_);
}

void Control::reaped(pid_t pid, int status) {
  endpoints_.reaped(pid, status);
  for (Connection& connection : connections_) {
    if (connection.session) {
      connection.session->reaped(pid, status, closed_ ? "the command has ended with its pod" : "");
    }
  }
}

bool Control::hasRoomForOutput() const {
  return attached_ == nullptr || attached_->hasRoomForOutput();
}

void Control::showOutput(Streams::Name stream, std::string_view bytes) {
  if (attached_ != nullptr) {
    attached_->show(stream, bytes);
  }
}

void Control::finish(const Exit& exit) {
  if (attached_ != nullptr) {
    std::exchange(attached_, nullptr)->end(exit.code.value_or(kCannotRun), "");
  }
  const Instant deadline = connections_.empty() ? kNever : instantIn(kLastWords);
  for (Connection& connection : connections_) {
    while (connection.channel.unsent() > 0 && !isDue(deadline)) {
      std::array sinks{pollfd{connection.channel.fd(), POLLOUT, 0}};
      pollUntil(sinks, deadline);
      connection.channel.flush();
    }
  }
}

}  // namespace rota::local
