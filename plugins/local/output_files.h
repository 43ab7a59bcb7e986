#pragma once

#include "core/launcher.h"
#include "plugins/local/common/layout.h"
#include "plugins/local/write_watcher.h"

namespace rota::local {

/// Reads and watches what shims have written. Subscriptions may outlive it.
class OutputFiles : public std::enable_shared_from_this<OutputFiles> {
 public:
  OutputFiles(uv_loop_s* loop, Layout layout);

  OutputChunk read(const OutputCursor& cursor, std::size_t limit) const;
  Subscription watch(const AttemptKey& key, std::function<void()> changed);

 private:
  struct Subscriber;
  using Subscribers = std::multimap<std::string, std::weak_ptr<Subscriber>>;

  static void notify(Subscribers::const_iterator first, Subscribers::const_iterator last);
  void unsubscribe(const Subscriber& subscriber);

  Layout layout_;
  Subscribers subscribers_;               // By attempt name.
  std::map<int, std::size_t> watchUses_;  // A job's attempts share one watch.
  WriteWatcher watcher_;
};

}  // namespace rota::local
