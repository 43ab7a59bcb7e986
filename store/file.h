#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace rota::store {

/// An open file or directory. Every failure throws std::system_error, naming the path.
class File {
 public:
  /// `flags` are those of open(2). A new file is private to its owner.
  File(std::filesystem::path path, int flags);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::string readStart(std::size_t limit) const;
  void writeStart(std::string_view bytes) const;
  void allocate(std::uintmax_t size) const;
  void sync() const;
  std::uint64_t inode() const;

 private:
  [[noreturn]] void fail(const char* action) const;

  std::filesystem::path path_;
  int fd_;
};

}  // namespace rota::store
