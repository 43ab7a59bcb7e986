#pragma once

// Turns a job file or a manifest, and submit flags, into a resolved spec. docs/job-file.md and
// docs/manifests.md describe the files.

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
  ItemPtr document{};                  ///< In place of `text`.
};

/// An account that a manifest names. Only that user may submit the job.
struct NamedUser {
  bool is(const std::string& account) const {
    return account == name || account == name.substr(0, name.find('@'));
  }

  std::string name;   ///< May be a mail address.
  std::string place;  ///< FILE:LINE: FIELD
};

struct ReadJob {
  JobSpec spec;
  std::vector<std::string> warnings{};  ///< Each with its file, line and field.
  std::optional<NamedUser> user{};
  std::vector<std::string> secretVariables{};  ///< Those whose values come from a Secret.
};

/// Throws FileError.
ReadJob readJobWithNotes(const JobSource& source);
inline JobSpec readJob(const JobSource& source) { return readJobWithNotes(source).spec; }

}  // namespace rota
