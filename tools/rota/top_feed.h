#pragma once

#include "tools/rota/top_frame.h"

namespace rota {

/// Fetches frames on a thread of its own, so that keys work while the controller does not answer.
class TopFeed {
 public:
  struct News {
    std::optional<TopFrame> frame{};  // Unless it was taken before.
    std::string problem{};            // Why there is no newer one.
  };

  TopFeed(Client::Options client, Client::Duration interval);
  TopFeed(const TopFeed&) = delete;
  TopFeed& operator=(const TopFeed&) = delete;

  /// A call cannot be interrupted, so the thread may outlive this. End the process without exit().
  ~TopFeed();

  /// Readable while there is news.
  int fd() const;
  News take();

 private:
  struct Box;
  std::shared_ptr<Box> box_;
};

}  // namespace rota
