#include "plugins/local/write_watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <set>

namespace rota::local {
namespace {

Fd openInotify() {
  Fd inotify(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (!inotify) {
    throwErrno("use inotify (see the sysctl fs.inotify.max_user_instances)");
  }
  return inotify;
}

}  // namespace

WriteWatcher::WriteWatcher(uv_loop_s* loop, std::function<void(const std::string&)> written,
                           std::function<void()> overflowed)
    : written_(std::move(written)),
      overflowed_(std::move(overflowed)),
      inotify_(openInotify()),
      poll_(loop, inotify_.get(), [this] { takeEvents(); }) {}

int WriteWatcher::add(const Path& directory) {
  const int watch =
      inotify_add_watch(inotify_.get(), directory.c_str(), IN_MODIFY | IN_ATTRIB | IN_ONLYDIR);
  if (watch < 0) {
    throwErrno("watch", directory);
  }
  return watch;
}

void WriteWatcher::remove(int watch) { inotify_rm_watch(inotify_.get(), watch); }

void WriteWatcher::takeEvents() {
  // One buffer a turn, so that chatty pods cannot hold the loop.
  std::array<char, std::size_t{16} << 10> buffer{};
  const ssize_t size = read(inotify_.get(), buffer.data(), buffer.size());
  std::set<std::string> names;
  bool overflowed = false;
  for (const char* next = buffer.data(); next - buffer.data() < size;) {
    inotify_event event{};
    std::memcpy(&event, next, sizeof event);
    overflowed = overflowed || (event.mask & IN_Q_OVERFLOW) != 0;
    if (event.len > 0) {
      names.emplace(next + sizeof event);
    }
    next += sizeof event + event.len;
  }
  if (overflowed) {
    overflowed_();
    return;
  }
  for (const std::string& name : names) {
    written_(name);
  }
}

}  // namespace rota::local
