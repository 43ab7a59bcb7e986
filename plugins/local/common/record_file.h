#pragma once

#include <stdexcept>

#include "plugins/local/common/posix.h"
#include "plugins/local/schema/shim.h"

namespace rota::local {

/// What an attempt's notes add up to.
struct AttemptRecord {
  AttemptOffer offer;
  std::optional<ProcessId> shim{};
  std::optional<Micros> startedAt{};
  std::optional<Exit> exit{};
  bool reviewed = false;  // The exit is the launcher's, after a health check.
  bool silent = false;
  bool listens = false;  // Shims of the first release have no socket.
  Micros earlierCpuTime = 0;
};

class UnknownFormat : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An attempt's marker and exit record: a version line, then notes that are only ever appended.
///
/// The launcher creates it with an offer. Any number of shims may then append a claim, and the
/// launcher a withdrawal. The kernel orders appends, and the first of these wins; each writer reads
/// the file back to learn who did. So nobody holds a lock, and a kill at any step blocks no one.
/// Nothing is synced.
class RecordFile {
 public:
  /// Throws if the file exists or there is no room. Sets aside room for all later notes.
  static void create(const Path& path, const AttemptOffer& offer);

  /// Nothing if there is no such file.
  static std::optional<RecordFile> open(const Path& path);

  /// Nothing if the offer is missing, as after a kill in create(), or a power cut. Ignores a torn
  /// end. Throws UnknownFormat for another version.
  std::optional<AttemptRecord> read() const;

  /// As read(), for a later launcher. An offer of this boot that no shim has claimed is withdrawn,
  /// and from then on gives nothing, so that the file may be removed and the start repeated.
  std::optional<AttemptRecord> adopt(const std::string& boot) const;

  /// Returns false with errno set.
  [[nodiscard]] bool append(const AttemptNote& note) const;

  /// For the shim. It is kept as a bit of the file's mode, since it may change any number of times,
  /// also on a full disk.
  void setSilent(bool silent) const;

  /// Has the launcher look at the attempt again.
  void touch() const;

 private:
  RecordFile(Fd file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  Fd file_;
  std::string path_;
};

}  // namespace rota::local
