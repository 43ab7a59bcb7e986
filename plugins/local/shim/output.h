#pragma once

#include "plugins/local/common/layout.h"

namespace rota::local {

/// Copies a pod's stdout and stderr to their files, which are made at the first byte.
///
/// The pod writes to pipes: reopening /dev/stdout would truncate a file, and a file cannot be
/// capped without failing its writer.
class Output {
 public:
  enum Stream : std::uint8_t { kOut, kErr };

  Output(const Layout& layout, const AttemptKey& key, uid_t owner, std::int64_t limit);

  int podEnd(Stream stream) const { return streams_.at(stream).pipe.writer.get(); }
  void closePodEnds();

  /// To poll. Negative once the stream has ended.
  int source(Stream stream) const { return streams_.at(stream).pipe.reader.get(); }

  /// Copies up to one buffer, and returns its size. Never waits.
  std::size_t copy(Stream stream);

  /// Copies what the pipes hold now, even if a stranger keeps them open.
  void drain();

  bool wasCut() const { return cut_; }

 private:
  struct Channel {
    std::string path;
    Pipe pipe{};
    Fd file{};
  };

  void keep(Channel& channel, std::string_view bytes);
  bool open(Channel& channel) const;
  void cut(const std::string& why);

  std::array<Channel, 2> streams_;
  uid_t owner_;
  std::int64_t limit_;
  std::int64_t kept_ = 0;
  bool cut_ = false;
};

}  // namespace rota::local
