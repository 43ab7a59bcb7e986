#pragma once

#include "plugins/local/common/layout.h"
#include "plugins/local/shim/streams.h"

namespace rota::local {

/// Keeps a pod's stdout and stderr in their files, which are made at the first byte.
///
/// The pod writes to pipes: reopening /dev/stdout would truncate a file, and a file cannot be
/// capped without failing its writer.
class Output {
 public:
  Output(const Layout& layout, const AttemptKey& key, uid_t owner, std::int64_t limit);

  void keep(Streams::Name stream, std::string_view bytes);

  bool wasCut() const { return cut_; }

 private:
  struct Log {
    std::string path;
    Fd file{};
  };

  bool open(Log& log) const;
  void cut(const std::string& why);

  std::array<Log, 2> logs_;
  uid_t owner_;
  std::int64_t limit_;
  std::int64_t kept_ = 0;
  bool cut_ = false;
};

}  // namespace rota::local
