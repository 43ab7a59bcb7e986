#pragma once

// Where yaml-cpp departs from YAML and JSON, and the text has to make up for it.

#include <string>
#include <string_view>

namespace rota {

/// The same document, line for line, in a form that yaml-cpp reads rightly.
std::string sourceForParser(std::string_view text);

/// The word that yaml-cpp took for a null at this offset, which it does not pass on. Empty where
/// the value was left out.
std::string_view nullSpellingAt(std::string_view source, std::size_t offset);

}  // namespace rota
