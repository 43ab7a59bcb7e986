#pragma once

#include "plugins/kubernetes/client/api.h"

namespace rota::kube {

/// It keeps no object, so that its user can keep only what it needs of each.
struct WatchCallbacks {
  std::function<void()> listing;             // A list begins: at first, and after a 410.
  std::function<void(const Json&)> changed;  // An item of the list, or one added or modified.
  std::function<void()> listed;              // What the list lacked has been deleted.
  std::function<void(const Json&)> deleted;

  /// Each try that failed. It tries again with backoff, for ever.
  std::function<void(const Response&)> failed;
  /// After failed(), the watch has gone on from where it was. A new list ends in listed() instead.
  std::function<void()> resumed;

  /// The list's resourceVersion before listed(), then each bookmark's, and each event's after it.
  std::function<void(const std::string& version)> reached{};
};

/// Lists a collection in pages, and then follows it, until the result is destroyed, which is safe
/// inside a callback. `path` may have a query, such as a labelSelector.
[[nodiscard]] Subscription watch(EventLoop& loop, Api& api, std::string path,
                                 WatchCallbacks callbacks);

}  // namespace rota::kube
