#pragma once

#include "core/schema/launch.h"
#include "plugins/local/storage/tool.h"

namespace rota::local {

/// Calls rclone with a launch's secrets, which reach it in a file in memory. Use it as the owner
/// only: settings can make rclone read any file and run any command.
class Rclone {
 public:
  /// `places` are absolute paths, or SECRET:BUCKET/PREFIX. It is given the secrets that they name,
  /// and no others. Throws if one of those is missing, or cannot be written down.
  Rclone(const Launch& launch, const std::vector<std::string>& places, const Path& scratch);

  /// The first passed descriptor is taken. Valid while this object is.
  Tool::Call call(std::vector<std::string> arguments) const;

  /// The last thing in this log of rclone's, on one line, and without URLs or settings' values.
  std::string lastError(std::string_view log) const;

  /// Of a call that has ended.
  std::string whyFailed(const Tool& tool) const;

 private:
  std::vector<std::string> values_;
  std::vector<std::string> env_;
  Path scratch_;
  Fd config_;
};

}  // namespace rota::local
