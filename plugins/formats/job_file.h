#pragma once

// Turns a job file and submit flags into a resolved spec. docs/job-file.md describes the file.

#include "core/schema/spec.h"
#include "plugins/formats/document.h"

namespace rota {

/// A flag's value, which takes the place of a field of the file.
struct Override {
  FieldPath field;    ///< As a file without `roles` spells it: {"resources", "cpu"}.
  ItemPtr value;      ///< With the flag as its origin.
  bool adds = false;  ///< To the file's list.
};

struct JobSource {
  std::string fileName{};  ///< For messages. Empty if there is no file.
  std::string text{};
  std::vector<Override> overrides{};
  std::vector<std::string> command{};  ///< If given, it replaces the file's.
  bool onHost = false;                 ///< Drops the images.
};

struct ReadJob {
  JobSpec spec;
  std::vector<std::string> warnings{};  ///< Each with its file, line and field.
};

/// Throws FileError.
ReadJob readJobWithNotes(const JobSource& source);
inline JobSpec readJob(const JobSource& source) { return readJobWithNotes(source).spec; }

}  // namespace rota
