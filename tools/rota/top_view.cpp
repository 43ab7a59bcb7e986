#include "tools/rota/top_view.h"

#include <algorithm>

#include "core/wording.h"

namespace rota {
namespace {

constexpr const char* kTopKeys = "q quit   Tab next list   Up/Down scroll   z zoom   s sort";

/// A blank line, its title and its headings.
constexpr std::size_t kLinesAboveRows = 3;

/// A key is one byte, or an escape sequence up to its final letter or tilde.
std::size_t lengthOfKey(std::string_view keys) {
  if (!keys.starts_with("\x1b[") && !keys.starts_with("\x1bO")) {
    return 1;
  }
  return std::min(keys.find_first_not_of("0123456789;", 2), keys.size() - 1) + 1;
}

}  // namespace

void TopView::show(TopFrame frame) {
  frame_ = std::move(frame);
  text_ = topText(frame_, order_);
}

void TopView::press(std::string_view keys) {
  while (!keys.empty() && !text_.sections.empty()) {
    const std::size_t length = lengthOfKey(keys);
    pressOne(keys.substr(0, length));
    keys.remove_prefix(length);
  }
}

void TopView::pressOne(std::string_view key) {
  const auto is = [key](auto... names) { return ((key == names) || ...); };
  std::ptrdiff_t& first = firstRows_[chosen_];
  if (is("\t")) {
    chosen_ = (chosen_ + 1) % text_.sections.size();
  } else if (is("z", "\r")) {
    zoomed_ = !zoomed_;
  } else if (is("s")) {
    order_ = static_cast<TopOrder>((static_cast<std::size_t>(order_) + 1) % kTopOrderNames.size());
    text_ = topText(frame_, order_);
  } else if (is("j", "\x1b[B", "\x1bOB")) {
    ++first;
  } else if (is("k", "\x1b[A", "\x1bOA")) {
    --first;
  } else if (is(" ", "\x1b[6~")) {
    first += page_;
  } else if (is("b", "\x1b[5~")) {
    first -= page_;
  } else if (is("g", "\x1b[H", "\x1bOH", "\x1b[1~")) {
    first = 0;
  } else if (is("G", "\x1b[F", "\x1bOF", "\x1b[4~")) {
    first = std::ssize(text_.sections[chosen_].rows);
  }
}

/// In turns, so that a short list leaves its share to the long ones.
std::vector<std::size_t> TopView::shareRows(std::size_t rows) const {
  std::vector<std::size_t> shares(text_.sections.size());
  for (std::size_t before = 0; before != rows;) {
    before = rows;
    for (std::size_t index = 0; index < shares.size() && rows > 0; ++index) {
      if (shares[index] < text_.sections[index].rows.size()) {
        ++shares[index];
        --rows;
      }
    }
  }
  return shares;
}

void TopView::addSection(std::vector<TopLine>& lines, std::size_t index, std::size_t rows) {
  const TopSection& section = text_.sections[index];
  const std::ptrdiff_t all = std::ssize(section.rows);
  const std::ptrdiff_t shown = std::min(static_cast<std::ptrdiff_t>(rows), all);
  std::ptrdiff_t& first = firstRows_[index];
  first = std::clamp<std::ptrdiff_t>(first, 0, all - shown);
  if (index == chosen_) {
    page_ = shown;
  }
  lines.emplace_back();
  lines.push_back(
      {concat(index == chosen_ ? "> " : "", section.title,
              shown < all ? concat("   [", first + 1, "-", first + shown, " of ", all, "]") : ""),
       Colour::cyan});
  lines.push_back(all > 0 ? TopLine{section.headings, Colour::bold} : TopLine{"None."});
  lines.insert(lines.end(), section.rows.begin() + first, section.rows.begin() + first + shown);
}

std::string TopView::draw(WindowSize window, const std::string& problem) {
  std::vector<TopLine> lines;
  lines.reserve(window.rows);
  for (const std::string& total : text_.totals) {
    lines.push_back({total});
  }
  const std::size_t height = std::max<std::size_t>(window.rows, 1);
  const std::size_t room = height - std::min(lines.size() + 1, height);
  const std::size_t count = text_.sections.size();
  if (!zoomed_ && room >= count * (kLinesAboveRows + 1)) {
    const std::vector<std::size_t> shares = shareRows(room - count * kLinesAboveRows);
    for (std::size_t index = 0; index < count; ++index) {
      addSection(lines, index, shares[index]);
    }
  } else {
    addSection(lines, chosen_, room - std::min(kLinesAboveRows, room));
  }
  lines.resize(height - 1);
  lines.push_back(problem.empty() ? TopLine{kTopKeys} : TopLine{printable(problem), Colour::red});

  // Each line is put in its place and erased first, so nothing scrolls, and the screen never
  // blanks.
  std::string output;
  for (std::size_t row = 0; row < lines.size(); ++row) {
    output += concat("\x1b[", row + 1, "H\x1b[K",
                     palette_.paint(clippedTo(window.columns, lines[row].text), lines[row].colour));
  }
  return output;
}

}  // namespace rota
