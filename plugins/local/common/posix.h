#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rota::local {

using Path = std::filesystem::path;

/// Owns a file descriptor, or none if it is negative.
class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { reset(); }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  void reset();

 private:
  int fd_;
};

struct Pipe {
  Pipe();
  Fd reader;
  Fd writer;
};

/// Throws errno as a std::system_error: "cannot ACTION SUBJECT: cause".
[[noreturn]] void throwErrno(std::string_view action, const Path& subject = {});

std::string describeErrno(int error);

/// Closed on exec, and never through a final link. Sets errno where it gives no descriptor.
Fd openFile(const Path& path, int flags, mode_t mode = 0600);

/// Everything from the start of the file, wherever the descriptor stands.
std::string readAll(const Fd& file);
std::optional<std::string> readFile(const Path& path);

/// These return false with errno set.
bool writeAll(const Fd& file, std::string_view bytes);
bool writeExisting(const Path& path, std::string_view bytes);

/// Makes a file that only `owner` can read, and that is never seen half written.
bool publishFile(const Path& path, std::string_view bytes, uid_t owner, mode_t mode = 0600);

/// Gives a new directory exactly `mode`, whatever the umask. One that exists is left alone.
void makeDirectory(const Path& path, mode_t mode);

/// Removes what it can. It follows no link and enters no mount, so root may use it on a user's
/// files.
void removeTree(const Path& path);

/// The pieces between separators, without empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The number that `text` begins with, after any spaces.
std::optional<std::int64_t> leadingNumber(std::string_view text);

/// As exec wants them, with a null at the end.
std::vector<char*> pointersTo(std::vector<std::string>& strings);

}  // namespace rota::local
