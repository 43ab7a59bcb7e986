#include "test/unit/rpc/served_home.h"

#include <future>

#include "rpc/random_name.h"
#include "rpc/server/server.h"
#include "store/store.h"

namespace rota {

struct ServedHome::Parts {
  explicit Parts(const std::filesystem::path& home)
      : store(home, {.synced = [this](Position position, Micros /*syncTime*/) { onSync(position); },
                     .failed = [](const std::string& cause) { throw std::runtime_error(cause); },
                     .note = [](const std::string& /*note*/) {}}),
        engine(store, clock, {.version = "test", .newHomeId = "home"}),
        server(loop, engine, {.home = home, .http = ""}) {}

  void onSync(Position position) {
    loop.post([this, position] {
      synced = position;
      tellEngine();
    });
  }

  void tellEngine() {
    if (!held) {
      engine.synced(synced);
    }
  }

  bool held = false;
  Position synced = 0;
  EventLoop loop;
  LoopClock clock{loop, [this] { engine.wake(); }};
  Store store;
  Engine engine;
  Server server;
};

ServedHome::ServedHome(const std::string& name)
    : path_(std::filesystem::temp_directory_path() / ("rota-rpc-" + randomName()) / name) {
  std::filesystem::create_directories(path_);
  start();
}

ServedHome::~ServedHome() {
  stop();
  std::filesystem::remove_all(path_.parent_path());
}

void ServedHome::start() {
  std::promise<Parts*> listening;
  auto parts = listening.get_future();
  thread_ = std::thread([this, listening = std::move(listening)]() mutable {
    Parts running(path_);
    listening.set_value(&running);
    running.loop.run();
  });
  parts_ = parts.get();
}

void ServedHome::stop() {
  // The loop may be gone as soon as it has the task, so post() must have returned by then.
  std::promise<void> posted;
  parts_->loop.post([this, &posted] {
    posted.get_future().wait();
    parts_->loop.stop();
  });
  posted.set_value();
  thread_.join();
}

void ServedHome::restart() {
  stop();
  start();
}

void ServedHome::onLoop(const std::function<void()>& task) {
  auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  auto done = packaged->get_future();
  parts_->loop.post([packaged] { (*packaged)(); });
  done.get();
}

void ServedHome::holdSyncs(bool held) {
  onLoop([this, held] {
    parts_->held = held;
    parts_->tellEngine();
  });
}

Position ServedHome::position() {
  Position position = 0;
  onLoop([this, &position] { position = parts_->engine.state().cluster.position; });
  return position;
}

}  // namespace rota
