#include "tools/rota/top_feed.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "core/wording.h"
#include "plugins/local/common/posix.h"

namespace rota {

struct TopFeed::Box {
  void put(News latest) {
    const std::scoped_lock lock(mutex);
    news = std::move(latest);
    eventfd_write(bell.get(), 1);
  }

  void fetchUntilClosed(const Client::Options& options, Client::Duration interval) {
    // So that a large cluster's controller spends at most a fifth of its time on one viewer.
    constexpr int kRestPerWork = 4;
    std::optional<Client> client;
    for (auto rest = interval; !closed;) {
      std::this_thread::sleep_for(rest);
      const auto start = std::chrono::steady_clock::now();
      try {
        put({fetchTopFrame(client ? *client : client.emplace(options))});
        const auto work = std::chrono::steady_clock::now() - start;
        rest = std::clamp(std::chrono::duration_cast<Client::Duration>(work * kRestPerWork),
                          interval, std::max<Client::Duration>(interval, std::chrono::seconds(10)));
      } catch (const std::exception& error) {
        client.reset();
        put({.problem = concat("Trying again: ", error.what())});
        rest = std::min<Client::Duration>(interval, std::chrono::seconds(1));
      }
    }
  }

  local::Fd bell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<bool> closed = false;
  std::mutex mutex;
  News news;
};

TopFeed::TopFeed(Client::Options client, Client::Duration interval)
    : box_(std::make_shared<Box>()) {
  if (!box_->bell) {
    local::throwErrno("make an eventfd");
  }
  std::thread(&Box::fetchUntilClosed, box_, std::move(client), interval).detach();
}

TopFeed::~TopFeed() { box_->closed = true; }

int TopFeed::fd() const { return box_->bell.get(); }

TopFeed::News TopFeed::take() {
  const std::scoped_lock lock(box_->mutex);
  eventfd_t rings = 0;
  eventfd_read(fd(), &rings);
  return {std::exchange(box_->news.frame, std::nullopt), box_->news.problem};
}

}  // namespace rota
