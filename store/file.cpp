#include "store/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace rota::store {

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), fd_(::open(path_.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (fd_ < 0) {
    fail("open");
  }
}

File::~File() { ::close(fd_); }

std::string File::readStart(std::size_t limit) const {
  std::string bytes(limit, '\0');
  const ssize_t count = ::pread(fd_, bytes.data(), limit, 0);
  if (count < 0) {
    fail("read");
  }
  bytes.resize(count);
  return bytes;
}

void File::writeStart(std::string_view bytes) const {
  errno = ENOSPC;  // A short write sets no error.
  if (::pwrite(fd_, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    fail("write");
  }
}

void File::allocate(std::uintmax_t size) const {
  errno = ::posix_fallocate(fd_, 0, static_cast<off_t>(size));
  if (errno != 0) {
    fail("allocate");
  }
}

void File::sync() const {
  if (::fsync(fd_) != 0) {
    fail("sync");
  }
}

std::uint64_t File::inode() const {
  struct stat status{};
  if (::fstat(fd_, &status) != 0) {
    fail("examine");
  }
  return status.st_ino;
}

void File::fail(const char* action) const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          std::string("cannot ") + action + " " + path_.string());
}

}  // namespace rota::store
