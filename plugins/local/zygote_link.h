#pragma once

#include <map>
#include <memory>

#include "plugins/local/common/posix.h"
#include "plugins/local/loop.h"

namespace rota::local {

/// Gets a shim for each request, at least once: if the zygote dies, the requests that are
/// not settled go to a new one.
class ZygoteLink {
 public:
  using Ticket = std::uint64_t;

  /// Called from the loop, with the request's name and the cause, if it may never get a shim.
  using Failed = std::function<void(const std::string& name, const std::string& why)>;

  /// Throws if `program` cannot be run.
  ZygoteLink(uv_loop_s* loop, Path program, Path directory, Failed failed);
  ~ZygoteLink();

  /// Throws if there is no zygote and none can be run.
  Ticket send(std::string name, const std::string& owner, std::string_view request);

  /// The request needs no shim any more.
  void settle(Ticket ticket);

  std::size_t unsettled() const { return requests_.size(); }

 private:
  struct Zygote;

  struct Request {
    std::string name;
    std::string frame;
    int zygotesLost = 0;
  };

  void flush();
  void takeFailures();
  void replaceZygote();
  void fail(Ticket ticket, const std::string& why);
  void spawn();

  uv_loop_s* loop_;
  Path program_;
  Path directory_;
  Failed failed_;
  Ticket lastTicket_ = 0;
  std::map<Ticket, Request> requests_;
  std::map<std::string, std::uint32_t> ownerNumbers_;
  std::unique_ptr<Zygote> zygote_;
};

}  // namespace rota::local
