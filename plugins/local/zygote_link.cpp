#include "plugins/local/zygote_link.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <cstring>

#include "plugins/local/common/protocol.h"
#include "plugins/local/helper.h"

namespace rota::local {
namespace {

constexpr int kMostZygotesLost = 5;

}  // namespace

struct ZygoteLink::Zygote {
  Zygote(const ZygoteLink& link, std::function<void()> ready)
      : process(link.program_, {kZygoteProtocol, link.directory_}, SOCK_STREAM),
        poll(link.loop_, process.socket(), std::move(ready)) {}

  Helper process;
  Poll poll;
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
  zygote_ = std::make_unique<Zygote>(*this, [this] {
    flush();
    takeFailures();
  });
}

ZygoteLink::Ticket ZygoteLink::send(std::string name, const std::string& owner,
                                    std::string_view request) {
  if (!zygote_) {
    spawn();
  }
  const RequestHeader header{
      .serial = ++lastTicket_,
      .size = static_cast<std::uint32_t>(request.size()),
      .owner = ownerNumbers_.try_emplace(owner, ownerNumbers_.size() + 1).first->second};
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
        ::send(zygote.process.socket(), zygote.unsent.data(), zygote.unsent.size(), MSG_NOSIGNAL);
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
  while ((count = recv(zygote_->process.socket(), &ticket, sizeof ticket, 0)) == sizeof ticket) {
    fail(ticket, "its shim could not be forked, or died at once");
  }
  if (count >= 0 || errno != EAGAIN) {
    replaceZygote();
  }
}

void ZygoteLink::replaceZygote() {
  spdlog::warn("the zygote, process {}, has ended; running pods are not affected",
               zygote_->process.pid());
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
