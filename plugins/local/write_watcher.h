#pragma once

#include "plugins/local/common/posix.h"
#include "plugins/local/loop.h"

namespace rota::local {

/// Tells of writes to the files of some directories, and of changes to their modes, through
/// inotify.
class WriteWatcher {
 public:
  /// `written` gets a file's name. `overflowed` means that any file may have been written.
  WriteWatcher(uv_loop_s* loop, std::function<void(const std::string&)> written,
               std::function<void()> overflowed);

  /// Returns the watch, which is the same for the same directory. Throws on failure.
  int add(const Path& directory);
  void remove(int watch);

 private:
  void takeEvents();

  std::function<void(const std::string&)> written_;
  std::function<void()> overflowed_;
  Fd inotify_;
  Poll poll_;
};

}  // namespace rota::local
