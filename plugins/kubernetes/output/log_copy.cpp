#include "plugins/kubernetes/output/log_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "core/wording.h"
#include "plugins/formats/timestamps.h"
#include "plugins/local/common/disk_room.h"

namespace rota::kube {
namespace {

constexpr std::size_t kLongestLogTime = sizeof "2006-01-02T15:04:05.000000000+07:00";
constexpr const char* kRotatedAway = "the node rotated the log while Rota could not read it";

}  // namespace

LogCopy::LogCopy(const local::Layout& layout, const AttemptKey& key, std::int64_t limit)
    : stem_(layout.out(key).replace_extension()), limit_(limit) {
  if (const auto saved = local::readFile(layout.logCursor(key));
      saved && saved->size() == sizeof cursor_) {
    std::memcpy(&cursor_, saved->data(), sizeof cursor_);
  }
  if (const local::Fd file = local::openFile(layout.out(key), O_RDONLY)) {
    size_ = lseek(file.get(), 0, SEEK_END);
  }
  if (isCut()) {
    size_ = cursor_.offset;
  } else if (size_ < cursor_.offset) {
    cursor_.offset = size_;
    markGap("the controller's machine went down before it was on disk");
  }
}

std::string LogCopy::beginReading() {
  part_ = Part::time;
  head_.clear();
  toAnchor_ = cursor_.ordinal;
  position_ = 0;
  endsUntimed_ = false;
  // Stdout and stderr are timed apart, so a line that is yet to come may be a little earlier.
  const auto earliest =
      std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds(cursor_.earliest));
  return cursor_.ordinal == 0 ? ""
                              : formatRfc3339(std::max<Micros>(earliest.count() - 1, 0) * kSecond);
}

bool LogCopy::take(std::string_view piece) {
  std::string fresh;
  while (!piece.empty()) {
    if (part_ == Part::time) {
      takeTime(piece);
      continue;
    }
    const std::string_view text = piece.substr(0, std::min(piece.find('\n'), piece.size()) + 1);
    piece.remove_prefix(text.size());
    if (part_ == Part::wanted) {
      fresh += text.substr(std::clamp<std::int64_t>(size_ - position_, 0, std::ssize(text)));
      position_ += std::ssize(text);
    }
    if (text.ends_with('\n')) {
      part_ = Part::time;
    }
  }
  if (fresh.empty()) {
    return false;
  }
  keep(fresh);
  size_ = position_;
  save();
  return true;
}

/// A line without a time is the rest of one from before `sinceTime`, or the kubelet's complaint.
void LogCopy::takeTime(std::string_view& piece) {
  const std::string_view room = piece.substr(0, kLongestLogTime - head_.size());
  const std::size_t end = std::min(room.find_first_of(" \n"), room.size());
  head_ += room.substr(0, end);
  piece.remove_prefix(end);
  if (piece.empty()) {
    return;
  }
  const auto time = piece.starts_with(' ') ? parseTimestamp(head_) : std::nullopt;
  head_.clear();
  piece.remove_prefix(time ? 1 : 0);
  endsUntimed_ = !time;
  part_ = time && wantsLine(time->count()) ? Part::wanted : Part::unwanted;
}

bool LogCopy::wantsLine(std::int64_t time) {
  if (toAnchor_ == 0) {
    if (time >= cursor_.time) {
      const std::int64_t ordinal = time == cursor_.time ? cursor_.ordinal + 1 : 1;
      cursor_ = {time, ordinal, position_, time, cursor_.flags};
    }
    cursor_.earliest = std::min(cursor_.earliest, time);
    return true;
  }
  if (time > cursor_.time) {
    toAnchor_ = 0;
    cursor_ = {time, 1, size_, time, cursor_.flags};
    markGap(kRotatedAway);
  } else if (time == cursor_.time) {
    --toAnchor_;
  }
  position_ = cursor_.offset;
  return toAnchor_ == 0;
}

std::string LogCopy::doubt() const {
  if (endsUntimed_) {
    return "the node no longer has the log";
  }
  return toAnchor_ > 0 ? kRotatedAway : "";
}

void LogCopy::keep(std::string_view bytes) {
  if (isCut()) {
    return;
  }
  const std::string_view allowed = bytes.substr(0, std::max<std::int64_t>(limit_ - size_, 0));
  const local::Fd file = open(".stdout", O_APPEND);
  if (file && !local::hasRoomForOutput(file, allowed.size())) {
    cut("the controller's disk is nearly full");
  } else if (!file || !local::writeAll(file, allowed)) {
    cut("it cannot be written: " + local::describeErrno(errno));
  } else if (allowed.size() < bytes.size()) {
    cut("it reached the limit of " + formatBytes(limit_));
  }
}

void LogCopy::cut(const std::string& why) {
  note(kCut, concat("output is cut here, as ", why, ". The pod goes on."));
}

void LogCopy::markGap(const std::string& why) {
  if (!isCut()) {
    note(kGap, concat("output may be missing after byte ", size_, ", as ", why, "."));
  }
}

void LogCopy::markComplete() {
  cursor_.flags |= kComplete;
  save();
}

void LogCopy::note(Flag flag, const std::string& text) {
  local::writeAll(open(".stderr", O_APPEND), concat("\nrota: ", text, "\n"));
  cursor_.flags |= flag;
  save();
}

/// None stays open: a controller follows thousands of pods, and most of them are quiet.
local::Fd LogCopy::open(const char* suffix, int flags) const {
  local::Fd file = local::openFile(stem_ + suffix, O_WRONLY | O_CREAT | flags);
  if (!file && errno == ENOENT) {
    std::error_code ignored;
    std::filesystem::create_directory(local::Path(stem_).parent_path(), ignored);
    file = local::openFile(stem_ + suffix, O_WRONLY | O_CREAT | flags);
  }
  return file;
}

/// If this fails, an older anchor serves as well.
void LogCopy::save() const {
  local::writeAll(open(".cursor", 0), {reinterpret_cast<const char*>(&cursor_), sizeof cursor_});
}

}  // namespace rota::kube
