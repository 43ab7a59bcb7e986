#include "tools/common/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>

namespace rota {
namespace {

constexpr wchar_t kNotUtf8 = -1;
constexpr wchar_t kLastCodePoint = 0x10ffff;

// One long name should not push every other row's columns off the screen.
constexpr std::size_t kWidestColumn = 48;

bool isPlainAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

// Calls visit(character, bytes) under a UTF-8 locale, whichever the user has.
template <typename Visit>
void forEachCharacter(std::string_view text, Visit visit) {
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(kUtf8);
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    std::size_t size =
        std::max<std::size_t>(std::mbrtowc(&character, text.data(), text.size(), &state), 1);
    if (size > text.size() || character > kLastCodePoint) {
      character = kNotUtf8;
      size = 1;
    }
    visit(character, text.substr(0, size));
    text.remove_prefix(size);
  }
  uselocale(previous);
}

bool movesText(wchar_t c) {
  return (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

std::string hex(unsigned value, std::size_t digits) {
  std::string text(digits, '0');
  for (; digits > 0; value /= 16) {
    text[--digits] = "0123456789abcdef"[value % 16];
  }
  return text;
}

std::string escapeOf(char byte) {
  switch (byte) {
    case '\n':
      return "\\n";
    case '\r':
      return "\\r";
    case '\t':
      return "\\t";
    default:
      return "\\x" + hex(static_cast<unsigned char>(byte), 2);
  }
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::string printable(std::string_view text) {
  if (isPlainAscii(text)) {
    return std::string(text);
  }
  std::string shown;
  forEachCharacter(text, [&](wchar_t character, std::string_view bytes) {
    // NOLINTNEXTLINE(misc-redundant-expression): on ARM, wchar_t is unsigned
    if (character == kNotUtf8 || character < ' ') {
      shown += escapeOf(bytes[0]);
    } else if (movesText(character)) {
      shown += "\\u" + hex(character, 4);
    } else {
      shown += bytes;
    }
  });
  return shown;
}

std::size_t displayWidth(std::string_view text) {
  if (isPlainAscii(text)) {
    return text.size();
  }
  std::size_t width = 0;
  // A character that the C library does not know has width -1, and takes one column.
  forEachCharacter(text, [&](wchar_t c, std::string_view) { width += std::abs(wcwidth(c)); });
  return width;
}

Palette::Palette(int descriptor)
    : enabled_(isatty(descriptor) == 1 && variable("NO_COLOR").empty() &&
               variable("TERM") != "dumb") {}

std::string Palette::paint(const std::string& text, Colour colour) const {
  if (!enabled_ || colour == Colour::none) {
    return text;
  }
  return "\x1b[" + std::to_string(static_cast<int>(colour)) + "m" + text + "\x1b[0m";
}

Table::Table(const std::vector<std::string>& headings) {
  std::vector<Cell> row;
  row.reserve(headings.size());
  for (const std::string& heading : headings) {
    row.emplace_back(heading, Colour::bold);
  }
  add(std::move(row));
}

void Table::add(std::vector<Cell> row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t i = 0; i < row.size(); ++i) {
    widths_[i] = std::max(widths_[i], std::min(displayWidth(row[i].text), kWidestColumn));
  }
  rows_.push_back(std::move(row));
}

std::string Table::text(const Palette& palette, const std::string& indent) const {
  std::string text;
  for (const auto& row : rows_) {
    text += indent;
    std::size_t gap = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!row[i].text.empty()) {
        text.append(gap, ' ');
        text += palette.paint(row[i].text, row[i].colour);
        gap = 0;
      }
      gap += widths_[i] - std::min(displayWidth(row[i].text), widths_[i]) + 2;
    }
    text += '\n';
  }
  return text;
}

}  // namespace rota
