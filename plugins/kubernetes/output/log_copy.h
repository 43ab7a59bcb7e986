#pragma once

#include "plugins/local/common/layout.h"

namespace rota::kube {

/// One attempt's log in files, put together from readings that overlap. A reading is what the
/// kubelet sends with `timestamps=true`. The log goes in stdout's file, and Rota's notes on it in
/// stderr's. A process may be killed at any point, and another go on from the files.
///
/// A log has no offsets, and its times neither differ nor always rise. So the copy remembers an
/// anchor: the last line that no line before it is later than, and where that begins in the file. A
/// reading is dropped up to the anchor, and from there for as many bytes as the file already has.
class LogCopy {
 public:
  LogCopy(const local::Layout& layout, const AttemptKey& key, std::int64_t limit);

  /// Returns the `sinceTime` to ask for, which is empty for the whole log.
  std::string beginReading();

  /// Returns whether there was anything new in it.
  bool take(std::string_view piece);

  /// Why the reading so far, if it were all, may have left something out. Empty if it cannot have.
  std::string doubt() const;

  /// Notes that output may be missing after what the file has.
  void markGap(const std::string& why);

  void markComplete();
  bool isComplete() const { return (cursor_.flags & kComplete) != 0; }

  /// Nothing more is kept.
  bool isCut() const { return (cursor_.flags & kCut) != 0; }
  bool lacksOutput() const { return (cursor_.flags & (kCut | kGap)) != 0; }

 private:
  enum Flag : std::int64_t { kCut = 1, kGap = 2, kComplete = 4 };
  enum class Part : std::uint8_t { time, wanted, unwanted };

  /// As it lies in its file. Times are in nanoseconds.
  struct Cursor {
    std::int64_t time = 0;      // The anchor's.
    std::int64_t ordinal = 0;   // Of the anchor among the lines of that time, from 1. 0: none yet.
    std::int64_t offset = 0;    // Of the anchor in the file.
    std::int64_t earliest = 0;  // Among the anchor and the lines after it.
    std::int64_t flags = 0;
  };

  void takeTime(std::string_view& piece);
  bool wantsLine(std::int64_t time);
  void keep(std::string_view bytes);
  void cut(const std::string& why);
  void note(Flag flag, const std::string& text);
  local::Fd open(const char* suffix, int flags) const;
  void save() const;

  std::string stem_;  // The files' path, without a suffix.
  std::int64_t limit_;
  Cursor cursor_;
  std::int64_t size_ = 0;  // Of all that was taken.

  // Of this reading.
  Part part_ = Part::time;
  std::string head_;         // Of a line, until its time is whole.
  std::int64_t toAnchor_{};  // Lines of the anchor's time that are still to come, with the anchor.
  std::int64_t position_{};  // In the file, once the anchor has come.
  bool endsUntimed_ = false;
};

}  // namespace rota::kube
