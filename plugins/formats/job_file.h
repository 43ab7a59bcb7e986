#pragma once

// Turns a job file and submit flags into a resolved spec. docs/job-file.md describes the file.

#include "core/schema/spec.h"
#include "plugins/formats/document.h"

namespace rota {

/// A flag's value, which takes the place of a field of the file.
struct Override {
  std::string flag;
  FieldPath field;  ///< As a file without `roles` spells it: {"resources", "cpu"}.
  std::string value;
};

struct JobSource {
  std::string fileName{};  ///< For messages. Empty if there is no file.
  std::string text{};
  std::vector<Override> overrides{};
  std::vector<std::string> command{};  ///< If given, it replaces the file's.
};

/// what() has the file, line, field and cause, or the flag and cause.
class JobFileError : public std::runtime_error {
 public:
  JobFileError(const std::string& message, std::string hint)
      : std::runtime_error(message), hint(std::move(hint)) {}
  std::string hint;
};

/// Reads "-" from standard input, and stops just past the size limit. Throws JobFileError.
std::string loadJobFile(const std::string& path);

/// Throws JobFileError.
JobSpec readJob(const JobSource& source);

}  // namespace rota
