#include "plugins/formats/yaml_source.h"

#include <kj/encoding.h>

#include <algorithm>
#include <array>
#include <bit>

#include "plugins/formats/json.h"

namespace rota {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::size_t kEscapeSize = 6;  // \ud83d

char16_t codeUnitAt(std::string_view json, std::size_t offset) {
  return json.substr(offset).starts_with("\\u")
             ? static_cast<char16_t>(
                   std::stoi(std::string(json.substr(offset + 2, 4)), nullptr, 16))
             : u'\0';
}

// JSON escapes a character past U+FFFF as two halves, which yaml-cpp refuses.
std::string withSurrogatesJoined(std::string_view json) {
  std::string text;
  for (std::size_t i = 0; i < json.size();) {
    const char16_t unit = codeUnitAt(json, i);
    if (unit >= 0xd800 && unit < 0xdc00) {
      const std::array pair{unit, codeUnitAt(json, i + kEscapeSize)};
      text += kj::decodeUtf16(kj::arrayPtr(pair.data(), pair.size())).cStr();
      i += 2 * kEscapeSize;
    } else {
      const std::size_t size = json[i] == '\\' ? 2 : 1;
      text += json.substr(i, size);
      i += size;
    }
  }
  return text;
}

const char* slipIn(std::string_view line) {
  const std::string_view words = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  if (line.find('\r') < line.size() - 1) {
    return "lines end in CR alone; save the file with LF or CRLF";
  }
  if (line.starts_with("```")) {
    return "this line is Markdown's code fence; remove it";
  }
  if (words.starts_with("//")) {
    return "a comment begins with #, not //";
  }
  if (line.starts_with('\t')) {
    return "this line is indented with a tab; use spaces";
  }
  if (words.starts_with("\u00a0") || words.find(":\u00a0") != std::string_view::npos) {
    return "this line has a no-break space (U+00A0) in place of a plain one";
  }
  return nullptr;
}

}  // namespace

std::string sourceForParser(std::string_view text) {
  // The parser's offsets do not count it.
  if (text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
  }
  if (isJson(text)) {
    return withSurrogatesJoined(text);
  }
  // yaml-cpp accepts a quote that is never closed if the last line is blank, so add a comment.
  const std::string_view lastSpace = text.substr(text.find_last_not_of(" \t\r\n") + 1);
  if (lastSpace.find('\n') == std::string_view::npos) {
    return std::string(text);
  }
  return std::string(text) + (text.ends_with('\n') ? "#" : "\n#");
}

std::string_view nullSpellingAt(std::string_view source, std::size_t offset) {
  source.remove_prefix(std::min(offset, source.size()));
  const std::string_view word = source.substr(0, source.substr(0, 5).find_first_of(" \t\r\n,]}"));
  // A value that is left out has the offset of the next key, whose word ends in a colon.
  return word == "~" || word == "null" || word == "Null" || word == "NULL" ? word : "";
}

std::string withEscapedSpacesMended(std::string_view value) {
  std::string text;
  int awaited = 0;  // Bytes of a character that has begun.
  for (const char byte : value) {
    if (awaited == 0 && (byte == '\x85' || byte == '\xa0')) {
      text += '\xc2';
    }
    const int leadingOnes = std::countl_one(static_cast<unsigned char>(byte));
    awaited = std::max((leadingOnes == 1 ? awaited : leadingOnes) - 1, 0);
    text += byte;
  }
  return text;
}

std::optional<int> lineWithNul(std::string_view text) {
  const std::size_t nul = text.find('\0');
  const bool isWide = nul < 2 || text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
  if (nul == std::string_view::npos || isWide) {
    return std::nullopt;
  }
  return 1 + std::ranges::count(text.substr(0, nul), '\n');
}

std::optional<Slip> slipBehindError(std::string_view text, int errorLine) {
  // Inside JSON's braces a tab is as good as a space.
  const bool inBraces = text.starts_with('{');
  for (int number = 1; number <= errorLine && !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::size_t indent = inBraces ? std::min(line.find_first_not_of('\t'), line.size()) : 0;
    if (const char* cause = number + 2 >= errorLine ? slipIn(line.substr(indent)) : nullptr) {
      return Slip{number, cause};
    }
  }
  return std::nullopt;
}

}  // namespace rota
