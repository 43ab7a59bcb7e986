#pragma once

// Text for people to read. Whatever a user wrote goes through printable() or a Table.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rota {

/// One line that a terminal shows and does not obey: control characters, bytes that are not UTF-8
/// and marks that reorder text become escapes. A line of JSON keeps its meaning.
std::string printable(std::string_view text);

/// The columns that printable text takes.
std::size_t displayWidth(std::string_view text);

enum class Colour : std::uint8_t { none = 0, bold = 1, red = 31, green, yellow, cyan = 36 };

class Palette {
 public:
  /// Paints nothing.
  Palette() = default;

  /// Paints if `descriptor` is a terminal, unless NO_COLOR is set or TERM is dumb.
  explicit Palette(int descriptor);

  std::string paint(const std::string& text, Colour colour) const;

 private:
  bool enabled_ = false;
};

struct Cell {
  Cell(const char* raw) : text(printable(raw)) {}
  Cell(const std::string& raw, Colour colour = Colour::none)
      : text(printable(raw)), colour(colour) {}

  std::string text;
  Colour colour = Colour::none;
};

/// Rows whose cells line up.
class Table {
 public:
  Table() = default;
  explicit Table(const std::vector<std::string>& headings);

  void add(std::vector<Cell> row);
  bool empty() const { return rows_.empty(); }
  std::string text(const Palette& palette, const std::string& indent = "") const;

  /// Forgets the rows and keeps the widths, so that a long table can be printed in parts.
  void clear() { rows_.clear(); }

 private:
  std::vector<std::vector<Cell>> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace rota
