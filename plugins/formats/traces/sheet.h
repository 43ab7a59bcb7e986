#pragma once

// Tables as programs and spreadsheets save them. Everything here throws FileError.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rota {

/// A text file's lines, without their ends.
struct TraceFile {
  TraceFile(std::string name, std::string_view text);

  /// `line` is an index into `lines`.
  [[noreturn]] void refuse(std::size_t line, const std::string& cause,
                           const std::string& hint = "") const;

  std::string name;
  std::vector<std::string> lines;
};

TraceFile loadTraceFile(const std::string& path);

/// The rows under a header, with commas, semicolons or tabs between their cells. Titles above the
/// header, empty rows and other columns are passed over. The file must outlive it.
class Sheet {
 public:
  using Column = std::size_t;

  /// The header is the first line that names all of `required`, in any order and case.
  Sheet(const TraceFile& file, const std::vector<std::string>& required);

  std::optional<Column> find(std::string_view name) const;
  Column column(std::string_view name) const { return find(name).value(); }

  /// Moves to the next row, and says whether there is one.
  bool next();

  const std::string& text(Column column) const { return cells_.at(column); }

  /// From 0 to `most`.
  double number(Column column, std::int64_t most) const;
  std::int64_t count(Column column, std::int64_t most) const;

  [[noreturn]] void refuse(Column column, const std::string& cause,
                           const std::string& hint = "") const;

 private:
  void readRow();

  const TraceFile& file_;
  char separator_ = ',';
  std::vector<std::string> header_;
  std::size_t line_ = 0;
  bool hadRow_ = false;
  std::vector<std::string> cells_;
};

/// Nothing unless all of `text` is a finite number.
std::optional<double> plainNumber(std::string_view text);

}  // namespace rota
