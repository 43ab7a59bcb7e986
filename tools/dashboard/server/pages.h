#pragma once

#include <optional>
#include <string_view>

namespace rota::dashboard {

struct Page {
  std::string_view type;
  std::string_view content;
};

/// The files that a browser loads, which are part of the program. "/" is the document.
std::optional<Page> pageAt(std::string_view path);

}  // namespace rota::dashboard
