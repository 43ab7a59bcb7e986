#include "plugins/local/common/record_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/wording.h"

namespace rota::local {
namespace {

constexpr std::string_view kMagic = "rota-attempt ";
constexpr std::int64_t kVersion = 1;
constexpr off_t kRoom = 4096;
constexpr mode_t kSilent = S_IXUSR;

/// The size in decimal, a newline, and the packed note.
std::string frame(const AttemptNote& note) {
  const std::string packed = note.pack();
  return concat(packed.size(), "\n", packed);
}

std::optional<std::int64_t> takeNumberLine(std::string_view& bytes) {
  const std::size_t end = bytes.find('\n');
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  const auto number = leadingNumber(bytes.substr(0, end));
  bytes.remove_prefix(end + 1);
  return number;
}

std::optional<AttemptNote> takeNote(std::string_view& bytes) {
  const auto size = takeNumberLine(bytes);
  if (!size || *size <= 0 || std::cmp_greater(*size, bytes.size())) {
    return std::nullopt;
  }
  const std::string_view packed = bytes.substr(0, *size);
  bytes.remove_prefix(*size);
  try {
    return AttemptNote::unpack(packed);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// Most file systems have done so with the first write, without yet choosing a block, which a short
/// pod's record then never gets.
bool setRoomAside(const Fd& file) {
  struct stat status{};
  return (fstat(file.get(), &status) == 0 && status.st_blocks * S_BLKSIZE >= kRoom) ||
         fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, kRoom) == 0 || errno == EOPNOTSUPP;
}

void add(AttemptRecord& record, const AttemptNote& note) {
  if (record.exit) {
    if (note.review && !record.reviewed) {
      record.exit = note.review;
      record.reviewed = true;
    }
  } else if (!record.shim) {
    record.shim = note.claim;
    record.listens = note.listens;
    record.earlierCpuTime = note.earlierCpuTime;
    record.exit = note.withdrawal;
  } else if (note.startedAt) {
    record.startedAt = note.startedAt;
  } else {
    record.exit = note.exit;
    if (record.exit && !record.startedAt) {
      record.startedAt = record.exit->startedAt;
    }
  }
}

}  // namespace

void RecordFile::create(const Path& path, const AttemptOffer& offer) {
  const Fd file = openFile(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) {
    throwErrno("create", path);
  }
  if (!writeAll(file, concat(kMagic, kVersion, "\n", frame({.offer = offer}))) ||
      !setRoomAside(file)) {
    throwErrno("write", path);
  }
}

std::optional<RecordFile> RecordFile::open(const Path& path) {
  Fd file = openFile(path, O_RDWR | O_APPEND);
  if (file) {
    return RecordFile(std::move(file), path);
  }
  if (errno != ENOENT) {
    throwErrno("open", path);
  }
  return std::nullopt;
}

std::optional<AttemptRecord> RecordFile::read() const {
  const std::string content = readAll(file_);
  std::string_view bytes = content;
  if (!bytes.starts_with(kMagic)) {
    return std::nullopt;
  }
  bytes.remove_prefix(kMagic.size());
  if (const auto version = takeNumberLine(bytes); version && *version != kVersion) {
    throw UnknownFormat(concat(path_, " has format ", *version, ", and this Rota reads format ",
                               kVersion, ". Run the Rota that wrote it, or a newer one."));
  }
  const auto first = takeNote(bytes);
  if (!first || !first->offer) {
    return std::nullopt;
  }
  AttemptRecord record{.offer = *first->offer};
  for (auto note = takeNote(bytes); note; note = takeNote(bytes)) {
    add(record, *note);
  }
  struct stat status{};
  record.silent = fstat(file_.get(), &status) == 0 && (status.st_mode & kSilent) != 0;
  return record;
}

std::optional<AttemptRecord> RecordFile::adopt(const std::string& boot) const {
  // Left as it is, it would be in no report, so nobody would remove it or stop a late shim's pod.
  const Exit abandoned{.cause = ExitCause::lost, .message = "its daemon ended before it started"};
  std::optional<AttemptRecord> record = read();
  if (record && record->offer.boot == boot && !record->shim && !record->exit &&
      append({.withdrawal = abandoned})) {
    record = read();
  }
  return record && record->exit == abandoned ? std::nullopt : record;
}

bool RecordFile::append(const AttemptNote& note) const { return writeAll(file_, frame(note)); }

void RecordFile::setSilent(bool silent) const {
  fchmod(file_.get(), S_IRUSR | S_IWUSR | (silent ? kSilent : 0));
}

void RecordFile::touch() const { futimens(file_.get(), nullptr); }

}  // namespace rota::local
