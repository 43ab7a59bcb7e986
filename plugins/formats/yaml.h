#pragma once

#include "plugins/formats/document.h"

namespace rota {

/// Both count what aliases stand for.
inline constexpr std::size_t kMaxDocumentBytes = std::size_t{4} << 20U;
inline constexpr std::size_t kMaxDocumentDepth = 64;

/// Reads one YAML or JSON document; an empty file is a null. Throws DocumentError.
ItemPtr parseYaml(std::string_view text);

}  // namespace rota
