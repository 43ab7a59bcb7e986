#pragma once

#include "plugins/formats/document.h"

namespace rota {

/// Both count what aliases stand for.
inline constexpr std::size_t kMaxDocumentBytes = std::size_t{4} << 20U;
inline constexpr std::size_t kMaxDocumentDepth = 64;

/// Reads "-" from standard input, and stops just past the size limit. `what` is such as "the job
/// file". Throws FileError.
std::string loadDocument(const std::string& path, const std::string& what,
                         const std::string& hint = "");

/// Reads one YAML or JSON document; an empty file is a null. Throws DocumentError.
ItemPtr parseYaml(std::string_view text);

/// Reads each document that is not empty.
std::vector<ItemPtr> parseYamlDocuments(std::string_view text);

/// What parseYaml() gives for a file of these.
ItemPtr onlyDocument(const std::vector<ItemPtr>& documents);

}  // namespace rota
