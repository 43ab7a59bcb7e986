#pragma once

// Turns another system's description of a job into a job file. docs/manifests.md has the rules.

#include <optional>

#include "plugins/formats/document.h"

namespace rota {

/// About one field of the file.
struct Remark {
  Origin origin;
  FieldPath field;
  std::string text;
};

struct Manifest {
  ItemPtr job{};                   ///< A job file, whose parts have the manifest's lines.
  std::vector<Remark> warnings{};  ///< Every field that is not honoured, by line.
  std::optional<Remark> user{};    ///< Its text is the account that the file names.
  std::vector<std::string> secretVariables{};  ///< Those whose values come from a Secret.
};

/// A job with an image runs on Kubernetes, and flags can drop the file's or give one.
enum class Images : std::uint8_t { asWritten, dropped, given };

/// Nothing if the documents are not another system's. Throws DocumentError.
std::optional<Manifest> readManifest(const std::vector<ItemPtr>& documents, Images images);

}  // namespace rota
