#include "plugins/local/shim/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/wording.h"
#include "plugins/local/common/disk_room.h"

namespace rota::local {

Output::Output(const Layout& layout, const AttemptKey& key, uid_t owner, std::int64_t limit)
    : logs_{Log{layout.out(key)}, Log{layout.err(key)}}, owner_(owner), limit_(limit) {}

void Output::keep(Streams::Name stream, std::string_view bytes) {
  if (cut_) {
    return;
  }
  Log& log = logs_.at(stream);
  const std::string_view allowed = bytes.substr(0, limit_ - kept_);
  kept_ += std::ssize(allowed);
  if (open(log) && !hasRoomForOutput(log.file, allowed.size())) {
    cut("the node's disk is nearly full");
  } else if (!log.file || !writeAll(log.file, allowed)) {
    cut("it cannot be written: " + describeErrno(errno));
  } else if (allowed.size() < bytes.size()) {
    cut("it reached the limit of " + formatBytes(limit_));
  }
}

bool Output::open(Log& log) const {
  if (!log.file) {
    log.file = openFile(log.path, O_WRONLY | O_CREAT | O_APPEND, 0400);
    if (log.file && fchown(log.file.get(), owner_, -1) != 0) {
      log.file.reset();
    }
  }
  return static_cast<bool>(log.file);
}

void Output::cut(const std::string& why) {
  cut_ = true;
  if (open(logs_[Streams::kErr])) {
    writeAll(logs_[Streams::kErr].file,
             "\nrota: output is cut here, as " + why + ". The pod goes on.\n");
  }
}

}  // namespace rota::local
