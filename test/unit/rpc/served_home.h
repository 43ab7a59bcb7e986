#pragma once

#include <thread>

#include "rpc/client.h"

namespace rota {

inline SubmitRequest jobs(std::size_t count) {
  return {.jobs = {count, JobToSubmit{.spec = {.roles = {{.command = {"true"}}}}}},
          .directory = "/"};
}

/// A temporary home whose engine, store and server run on a thread of their own. It has no node,
/// so jobs stay queued.
class ServedHome {
 public:
  explicit ServedHome(const std::string& name = "home");
  ServedHome(const ServedHome&) = delete;
  ServedHome& operator=(const ServedHome&) = delete;
  ~ServedHome();

  const std::filesystem::path& path() const { return path_; }

  void restart();

  /// While they are held, the engine is not told of the store's syncs.
  void holdSyncs(bool held);

  /// The engine's, synced or not.
  Position position();

 private:
  struct Parts;
  void start();
  void stop();
  void onLoop(const std::function<void()>& task);

  std::filesystem::path path_;
  std::thread thread_;
  Parts* parts_ = nullptr;  // On that thread's stack.
};

}  // namespace rota
