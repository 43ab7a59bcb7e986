#include "plugins/formats/text.h"

#include <algorithm>
#include <cctype>

namespace rota {
namespace {

constexpr std::size_t kLongestQuote = 60;

std::string lettersOf(std::string_view name) {
  std::string letters = lowered(name.substr(0, kLongestQuote));
  std::erase_if(letters, [](char c) { return c == '-' || c == '_'; });
  return letters;
}

std::size_t editDistance(const std::string& a, const std::string& b) {
  std::vector edits(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      edits[i][j] = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                              edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

bool isAmong(std::string_view name, const std::vector<std::string>& names) {
  return std::ranges::find(names, name) != names.end();
}

std::string shortened(std::string_view text) {
  std::size_t end = std::min(text.size(), kLongestQuote);
  while (end > 0 && end < text.size() && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80U) {
    --end;
  }
  // An exception's what() would end at a NUL.
  return joined(split(text.substr(0, end), '\0'), "\\x00") + (end < text.size() ? "..." : "");
}

std::string inQuotes(std::string_view text) { return '"' + shortened(text) + '"'; }

std::optional<std::string> nearestName(std::string_view name, const std::vector<std::string>& known,
                                       std::size_t mostEdits) {
  const std::string letters = lettersOf(name);
  std::optional<std::string> nearest;
  std::size_t fewest = mostEdits + 1;
  for (const std::string& candidate : known) {
    const std::size_t edits = editDistance(letters, lettersOf(candidate));
    if (edits < fewest) {
      nearest = candidate;
      fewest = edits;
    }
  }
  return nearest;
}

}  // namespace rota
