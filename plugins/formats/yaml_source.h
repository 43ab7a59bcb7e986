#pragma once

// Where yaml-cpp departs from YAML and JSON, and the text has to make up for it.

#include <optional>
#include <string>
#include <string_view>

namespace rota {

/// The same document, line for line, in a form that yaml-cpp reads rightly.
std::string sourceForParser(std::string_view text);

/// The word that yaml-cpp took for a null at this offset, which it does not pass on. Empty where
/// the value was left out.
std::string_view nullSpellingAt(std::string_view source, std::size_t offset);

/// yaml-cpp gives the escapes \_ and \N, which PyYAML writes, as one byte of Latin-1 each. This
/// has them in UTF-8.
std::string withEscapedSpacesMended(std::string_view value);

/// The first line with a NUL, which yaml-cpp takes for a backslash. Nothing in UTF-16.
std::optional<int> lineWithNul(std::string_view text);

/// A slip of pasting or saving, which yaml-cpp reports as something else.
struct Slip {
  int line = 0;  // From 1.
  std::string cause;
};

/// The slip that explains a syntax error on this line. The parser may notice it two lines late.
std::optional<Slip> slipBehindError(std::string_view text, int errorLine);

}  // namespace rota
