#include "plugins/local/common/posix.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <optional>
#include <system_error>

namespace rota::local {
namespace {

/// `user` owns the parent, if this account does not. Root then enters only that user's folders, as
/// they may have moved another's in, whose content they could not remove themselves.
void removeAt(int parent, const char* name, int depthLeft, std::optional<uid_t> user = {}) {
  // A mount point gives EBUSY, and so is left alone.
  if (unlinkat(parent, name, 0) == 0 || errno != EISDIR ||
      unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY || depthLeft == 0) {
    return;
  }
  if (geteuid() != 0) {
    fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
  }
  const int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR* listing = directory < 0 ? nullptr : fdopendir(directory);
  if (listing == nullptr) {
    return;
  }
  struct stat status{};
  if (fstat(directory, &status) != 0 || status.st_uid != user.value_or(status.st_uid)) {
    closedir(listing);
    return;
  }
  if (status.st_uid != geteuid()) {
    user = status.st_uid;
  }
  while (const dirent* entry = readdir(listing)) {  // NOLINT(concurrency-mt-unsafe): not shared
    if (const std::string_view child = entry->d_name; child != "." && child != "..") {
      removeAt(directory, entry->d_name, depthLeft - 1, user);
    }
  }
  closedir(listing);
  unlinkat(parent, name, AT_REMOVEDIR);
}

}  // namespace

void Fd::reset() {
  if (fd_ >= 0) {
    const int error = errno;
    close(std::exchange(fd_, -1));
    errno = error;
  }
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throwErrno("make a pipe");
  }
  reader = Fd(ends[0]);
  writer = Fd(ends[1]);
}

void throwErrno(std::string_view action, const Path& subject) {
  const int error = errno;
  std::string what = "cannot " + std::string(action);
  if (!subject.empty()) {
    what += " " + subject.string();
  }
  throw std::system_error(error, std::generic_category(), what);
}

std::string describeErrno(int error) { return std::generic_category().message(error); }

Fd openFile(const Path& path, int flags, mode_t mode) {
  return Fd(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, mode));
}

std::string readAll(const Fd& file) {
  std::string bytes;
  std::array<char, 2048> buffer{};
  while (true) {
    const ssize_t count =
        pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(bytes.size()));
    if (count <= 0) {
      return bytes;
    }
    bytes.append(buffer.data(), count);
  }
}

std::optional<std::string> readFile(const Path& path) {
  const Fd file = openFile(path, O_RDONLY);
  return file ? std::optional(readAll(file)) : std::nullopt;
}

bool writeAll(const Fd& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0) {
      return false;
    }
    bytes.remove_prefix(count);
  }
  return true;
}

bool writeExisting(const Path& path, std::string_view bytes) {
  const Fd file = openFile(path, O_WRONLY);
  return file && writeAll(file, bytes);
}

bool publishFile(const Path& path, std::string_view bytes, uid_t owner, mode_t mode) {
  const Path draft = path.string() + ".new";
  const Fd file = openFile(draft, O_WRONLY | O_CREAT | O_TRUNC, mode);
  return file && writeAll(file, bytes) && fchown(file.get(), owner, -1) == 0 &&
         rename(draft.c_str(), path.c_str()) == 0;
}

void makeDirectory(const Path& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0 ? chmod(path.c_str(), mode) != 0 : errno != EEXIST) {
    throwErrno("make", path);
  }
}

void removeTree(const Path& path) {
  constexpr int kDeepest = 512;  // Each level holds a descriptor.
  removeAt(AT_FDCWD, path.c_str(), kDeepest);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(separator), text.size());
    if (length > 0) {
      pieces.push_back(text.substr(0, length));
    }
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::optional<std::int64_t> leadingNumber(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    return std::nullopt;
  }
  return number;
}

std::vector<char*> pointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) {
    pointers.push_back(string.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace rota::local
