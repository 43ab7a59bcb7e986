#include "store/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace rota::store {

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), fd_(::open(path_.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  require(fd_ >= 0, "open");
}

File::~File() { ::close(fd_); }

std::string File::readStart(std::size_t limit) const {
  std::string bytes(limit, '\0');
  const ssize_t count = ::pread(fd_, bytes.data(), limit, 0);
  require(count >= 0, "read");
  bytes.resize(count);
  return bytes;
}

void File::writeStart(std::string_view bytes) const {
  errno = ENOSPC;  // A short write sets no error.
  require(::pwrite(fd_, bytes.data(), bytes.size(), 0) == std::ssize(bytes), "write");
}

void File::allocate(std::uintmax_t size) const {
  errno = ::posix_fallocate(fd_, 0, static_cast<off_t>(size));
  require(errno == 0, "allocate");
}

void File::sync() const { require(::fsync(fd_) == 0, "sync"); }

std::uint64_t File::inode() const {
  struct stat status{};
  require(::fstat(fd_, &status) == 0, "examine");
  return status.st_ino;
}

void File::require(bool succeeded, const char* action) const {
  if (!succeeded) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            std::string("cannot ") + action + " " + path_.string());
  }
}

}  // namespace rota::store
