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

/// Reads "-" from standard input, and stops just past the size limit. Throws FileError.
std::string loadJobFile(const std::string& path);

/// Throws FileError.
JobSpec readJob(const JobSource& source);

}  // namespace rota
