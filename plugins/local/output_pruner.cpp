#include "plugins/local/output_pruner.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <uv.h>

#include "core/retention.h"
#include "plugins/this_machine.h"

namespace rota::local {
namespace {

constexpr int kRestPerWork = 20;
constexpr std::int64_t kBlockBytes = 512;

struct AttemptFiles {
  EndedItem item;  // It ended when the last of them was written.
  std::vector<Path> paths;
};

/// By the attempt's name. Hostfiles belong to no one attempt, and are left out.
std::map<std::string, AttemptFiles> attemptFilesIn(const Path& folder) {
  std::map<std::string, AttemptFiles> attempts;
  for (const Path& path : std::filesystem::directory_iterator(folder)) {
    struct stat status{};
    if (!path.filename().string().starts_with("hosts-") && lstat(path.c_str(), &status) == 0) {
      AttemptFiles& files = attempts[path.stem()];
      files.item.endedAt = std::max(files.item.endedAt, status.st_mtime * kSecond);
      files.item.bytes += status.st_blocks * kBlockBytes;
      files.paths.push_back(path);
    }
  }
  return attempts;
}

}  // namespace

struct OutputPruner::State {
  uv_loop_s* loop;
  Layout layout;
  InUse inUse;
  std::uint64_t restsUntil = 0;  // On uv_hrtime().
};

struct OutputPruner::Round {
  void work() {
    std::vector<EndedItem> ended;
    std::int64_t bytesInUse = 0;
    if (limit.size) {
      forEachFolder([&](const Path& folder) {
        for (const auto& [name, files] : attemptFilesIn(folder)) {
          if (inUse.contains(name)) {
            bytesInUse += files.item.bytes;
          } else {
            ended.push_back(files.item);
          }
        }
      });
    }
    const Micros cutoff = cutoffFor(limit, now, std::move(ended), bytesInUse);
    forEachFolder([&](const Path& folder) {
      auto attempts = attemptFilesIn(folder);
      std::erase_if(attempts, [&](const auto& entry) {
        const auto& [name, files] = entry;
        const bool goes = files.item.endedAt < cutoff && !inUse.contains(name);
        for (const Path& path : goes ? files.paths : std::vector<Path>()) {
          std::filesystem::remove(path);
        }
        return goes;
      });
      if (attempts.empty()) {
        emptied.push_back(folder);
      }
    });
  }

  void forEachFolder(const std::function<void(const Path&)>& visit) {
    notingFailure([&] {
      for (const Path& folder : std::filesystem::directory_iterator(jobs)) {
        notingFailure([&] { visit(folder); });
      }
    });
  }

  void notingFailure(const std::function<void()>& step) {
    try {
      step();
    } catch (const std::system_error& error) {
      problem = error.what();
    }
  }

  /// On the loop, where no attempt can be given a folder meanwhile.
  void finish(State& pruner) {
    std::set<Path> needed;
    for (const AttemptKey& key : pruner.inUse()) {
      needed.insert(pruner.layout.job(key.job));
    }
    for (const Path& folder : emptied) {
      notingFailure([&] {
        if (!needed.contains(folder) && attemptFilesIn(folder).empty()) {
          removeTree(folder);
        }
      });
    }
    if (!problem.empty()) {
      spdlog::warn("some output cannot be pruned: {}", problem);
    }
    pruner.restsUntil = uv_hrtime() + (uv_hrtime() - begun) * kRestPerWork;
  }

  std::weak_ptr<State> state;
  Path jobs;
  KeepLimit limit;
  Micros now = wallMicros();
  std::uint64_t begun = uv_hrtime();
  std::set<std::string> inUse{};
  std::vector<Path> emptied{};
  std::string problem{};
  uv_work_t request{};
};

OutputPruner::OutputPruner(uv_loop_s* loop, Layout layout, InUse inUse)
    : state_(std::make_shared<State>(State{loop, std::move(layout), std::move(inUse)})) {}

void OutputPruner::prune(const KeepLimit& limit) {
  if (uv_hrtime() < state_->restsUntil) {
    return;
  }
  state_->restsUntil = UINT64_MAX;
  auto* round = new Round{state_, state_->layout.jobs(), limit};
  round->request.data = round;
  for (const AttemptKey& key : state_->inUse()) {
    round->inUse.insert(attemptName(key));
  }
  uv_queue_work(
      state_->loop, &round->request,
      [](uv_work_t* request) { static_cast<Round*>(request->data)->work(); },
      [](uv_work_t* request, int /*status*/) {
        const std::unique_ptr<Round> done(static_cast<Round*>(request->data));
        if (const auto state = done->state.lock()) {
          done->finish(*state);
        }
      });
}

}  // namespace rota::local
