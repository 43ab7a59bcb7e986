#include "plugins/formats/traces/sheet.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "plugins/formats/document.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

constexpr const char* kPlainCells =
    "Format the column as plain numbers, without thousands separators, and save it again.";

/// Goes on from the last of `cells`, which may be `quoted`. Returns whether a quote is still open.
bool addCells(std::vector<std::string>& cells, std::string_view line, char separator, bool quoted) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (quoted && line.substr(at).starts_with("\"\"")) {
      cells.back() += line[++at];
    } else if (line[at] == '"' && (quoted || trimmed(cells.back()).empty())) {
      quoted = !quoted;
    } else if (line[at] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[at];
    }
  }
  return quoted;
}

std::vector<std::string> eachTrimmed(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    cell = std::string(trimmed(cell));
  }
  return cells;
}

/// None if a quote is still open at the end.
std::vector<std::string> cellsOf(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  return addCells(cells, line, separator, false) ? std::vector<std::string>() : eachTrimmed(cells);
}

/// "Num GPU" is num_gpu.
std::vector<std::string> asColumnNames(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    cell = lowered(cell);
    std::ranges::replace(cell, ' ', '_');
  }
  return cells;
}

/// As 1,234 and 12.345 are: a fraction in one country, and thousands in another.
bool mayBeGrouped(std::string_view number, char mark) {
  const auto parts = split(number, mark);
  return parts.size() > 1 && parts[0].size() <= 3 && !parts[0].starts_with('0') &&
         parts[1].size() == 3;
}

/// A spreadsheet saves 5142627 as 5.14E+06 if it shows it so.
bool mayBeRounded(std::string_view number) {
  const std::size_t mark = number.find_first_of("eE");
  if (mark == std::string_view::npos) {
    return false;
  }
  const std::size_t decimals = mark - std::min(number.find('.'), mark - 1) - 1;
  return std::strtod(std::string(number.substr(mark + 1)).c_str(), nullptr) >
         static_cast<double>(decimals);
}

}  // namespace

TraceFile::TraceFile(std::string name, std::string_view text) : name(std::move(name)) {
  if (text.find('\0') != std::string_view::npos) {
    throw FileError(this->name + " is not UTF-8 text",
                    "Unpack it if it is compressed. From a spreadsheet, save it as CSV UTF-8.");
  }
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  text.remove_prefix(text.starts_with(kMark) ? kMark.size() : 0);
  const char end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  for (const std::string_view line : split(text, end)) {
    lines.emplace_back(line.substr(0, line.find_last_not_of('\r') + 1));
  }
}

void TraceFile::refuse(std::size_t line, const std::string& cause, const std::string& hint) const {
  throw FileError(concat(name, ":", line + 1, ": ", cause), hint);
}

TraceFile loadTraceFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  const int error = !file ? errno : std::filesystem::is_directory(path) ? EISDIR : 0;
  if (error != 0) {
    throw FileError(concat("cannot read ", path, ": ", std::generic_category().message(error)), "");
  }
  std::ostringstream text;
  text << file.rdbuf();
  return {path, text.view()};
}

Sheet::Sheet(const TraceFile& file, const std::vector<std::string>& required) : file_(file) {
  std::vector<std::string> fewestMissing = required;
  std::size_t nearest = 0;
  for (; line_ < file.lines.size(); ++line_) {
    for (const char separator : {',', ';', '\t'}) {
      separator_ = separator;
      header_ = asColumnNames(cellsOf(file.lines[line_], separator));
      std::vector<std::string> missing = required;
      std::erase_if(missing, [this](const std::string& name) { return find(name).has_value(); });
      if (missing.empty()) {
        return;
      }
      if (missing.size() < fewestMissing.size()) {
        fewestMissing = missing;
        nearest = line_;
      }
    }
  }
  const std::string hint = concat("A line above the rows must name the columns ", joined(required),
                                  ", with commas, semicolons or tabs between them.");
  if (fewestMissing == required) {
    throw FileError(file.name + " has no header", hint);
  }
  file.refuse(nearest, "the header has no column " + joined(fewestMissing, " or "), hint);
}

std::optional<Sheet::Column> Sheet::find(std::string_view name) const {
  if (std::ranges::count(header_, name) > 1) {
    file_.refuse(line_, concat("the header names ", name, " twice"));
  }
  const auto found = std::ranges::find(header_, name);
  return found == header_.end() ? std::nullopt : std::optional<Column>(found - header_.begin());
}

void Sheet::readRow() {
  const std::size_t first = line_;
  std::vector<std::string> cells(1);
  while (addCells(cells, file_.lines[line_], separator_, line_ > first)) {
    if (++line_ == file_.lines.size()) {
      file_.refuse(first, "a quote is never closed");
    }
    cells.back() += '\n';
  }
  cells_ = eachTrimmed(std::move(cells));
}

bool Sheet::next() {
  while (++line_ < file_.lines.size()) {
    readRow();
    const auto first = std::ranges::find_if_not(cells_, &std::string::empty);
    if (first == cells_.end() || asColumnNames(cells_) == header_) {
      continue;
    }
    if (isAmong(lowered(*first), {"total", "totals", "sum", "subtotal", "grand total"})) {
      file_.refuse(line_, "this row holds totals", "Remove it.");
    }
    // A comma inside a number would move every later cell into the wrong column.
    for (Column extra = header_.size(); extra < cells_.size(); ++extra) {
      if (!cells_[extra].empty()) {
        file_.refuse(line_, concat("this row has ", cells_.size(), " cells, and the header ",
                                   header_.size()));
      }
    }
    cells_.resize(header_.size());
    hadRow_ = true;
    return true;
  }
  if (!hadRow_) {
    throw FileError(file_.name + " has a header and no rows", "");
  }
  return false;
}

double Sheet::number(Column column, std::int64_t most) const {
  std::string cell = text(column);
  if (cell.empty()) {
    file_.refuse(line_, header_[column] + " is empty", "Fill it in, or remove the row.");
  }
  if (mayBeGrouped(cell, ',') || (separator_ != ',' && mayBeGrouped(cell, '.'))) {
    refuse(column, "may be thousands or a fraction", kPlainCells);
  }
  std::ranges::replace(cell, ',', '.');
  const auto value = plainNumber(cell);
  if (!value) {
    refuse(column, "is not a plain number", kPlainCells);
  }
  if (mayBeRounded(cell)) {
    refuse(column, "may have lost its last digits", kPlainCells);
  }
  if (*value < 0 || *value > static_cast<double>(most)) {
    refuse(column, concat("is not from 0 to ", most));
  }
  return *value;
}

std::int64_t Sheet::count(Column column, std::int64_t most) const {
  const double value = number(column, most);
  if (value != std::floor(value) || mayBeGrouped(text(column), '.')) {
    refuse(column, "is not a whole number", kPlainCells);
  }
  return std::llround(value);
}

void Sheet::refuse(Column column, const std::string& cause, const std::string& hint) const {
  file_.refuse(line_, concat(header_[column], ": ", inQuotes(text(column)), " ", cause), hint);
}

std::optional<double> plainNumber(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && std::isfinite(value) ? std::optional(value)
                                                                           : std::nullopt;
}

}  // namespace rota
