#include "plugins/local/output_files.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>

namespace rota::local {
namespace {

/// Moves `offset` past what it returns, and sets `more` if the file goes on.
std::string readStream(const Path& path, std::int64_t& offset, std::size_t limit, bool& more) {
  const Fd file = openFile(path, O_RDONLY);
  if (!file && errno != ENOENT) {
    throwErrno("open", path);
  }
  const std::int64_t size = file ? lseek(file.get(), 0, SEEK_END) : 0;
  if (offset < 0) {
    offset = std::max<std::int64_t>(size + offset, 0);
  }
  if (offset >= size) {
    return "";
  }
  std::string bytes(std::min<std::size_t>(size - offset, limit), '\0');
  const ssize_t count = pread(file.get(), bytes.data(), bytes.size(), offset);
  if (count < 0) {
    throwErrno("read", path);
  }
  bytes.resize(count);
  offset += count;
  more = more || offset < size;
  return bytes;
}

/// A pod that writes nothing has no output files.
bool hasTraceOf(const Layout& layout, const AttemptKey& key) {
  return std::ranges::any_of(std::array{layout.record(attemptName(key)), layout.tombstone(key),
                                        layout.out(key), layout.err(key), layout.logCursor(key)},
                             [](const Path& path) { return access(path.c_str(), F_OK) == 0; });
}

}  // namespace

struct OutputFiles::Subscriber {
  ~Subscriber() {
    if (const auto alive = files.lock()) {
      alive->unsubscribe(*this);
    }
  }

  std::weak_ptr<OutputFiles> files;
  Subscribers::iterator entry;
  int watch = -1;
  std::function<void()> changed;
};

OutputFiles::OutputFiles(uv_loop_s* loop, Layout layout)
    : layout_(std::move(layout)),
      watcher_(
          loop,
          [this](const std::string& file) {
            const auto [first, last] = subscribers_.equal_range(Path(file).stem());
            notify(first, last);
          },
          [this] { notify(subscribers_.begin(), subscribers_.end()); }) {}

OutputChunk OutputFiles::read(const OutputCursor& cursor, std::size_t limit) const {
  OutputChunk chunk{.outOffset = cursor.outOffset, .errOffset = cursor.errOffset};
  try {
    chunk.out = readStream(layout_.out(cursor.key), chunk.outOffset, limit, chunk.more);
    chunk.err = readStream(layout_.err(cursor.key), chunk.errOffset, limit, chunk.more);
    chunk.absent = chunk.out.empty() && chunk.err.empty() && !hasTraceOf(layout_, cursor.key);
  } catch (const std::exception& error) {
    chunk.problem = error.what();
  }
  return chunk;
}

Subscription OutputFiles::watch(const AttemptKey& key, std::function<void()> changed) {
  const auto subscriber = std::make_shared<Subscriber>();
  try {
    const std::string name = attemptName(key);
    makeDirectory(layout_.job(key.job), Layout::kPassable);
    subscriber->watch = watcher_.add(layout_.job(key.job));
    ++watchUses_[subscriber->watch];
    subscriber->entry = subscribers_.emplace(name, subscriber);
    subscriber->changed = std::move(changed);
    subscriber->files = weak_from_this();
  } catch (const std::exception& error) {
    spdlog::warn("the output of job {} cannot be followed as it grows: {}", key.job, error.what());
  }
  return subscriber;
}

void OutputFiles::notify(Subscribers::const_iterator first, Subscribers::const_iterator last) {
  // A callback may end any subscription.
  for (const auto& [name, weak] : Subscribers(first, last)) {
    if (const auto subscriber = weak.lock()) {
      subscriber->changed();
    }
  }
}

void OutputFiles::unsubscribe(const Subscriber& subscriber) {
  subscribers_.erase(subscriber.entry);
  if (--watchUses_[subscriber.watch] == 0) {
    watchUses_.erase(subscriber.watch);
    watcher_.remove(subscriber.watch);
  }
}

}  // namespace rota::local
