#pragma once

// A frame of `rota top` as printable lines, without their ends.

#include "tools/common/terminal.h"
#include "tools/rota/schema/top.h"

namespace rota {

/// Of the running jobs: by what they use, from the most, or by id.
enum class TopOrder : std::uint8_t { cpu, memory, gpu, id };
inline constexpr std::array kTopOrderNames{"cpu", "memory", "gpu", "id"};

struct TopLine {
  std::string text;
  Colour colour = Colour::none;
};

struct TopSection {
  std::string title;
  std::string headings;
  std::vector<TopLine> rows;
};

struct TopText {
  std::vector<std::string> totals;
  std::vector<TopSection> sections;
};

TopText topText(const TopFrame& frame, TopOrder order);

/// The beginning of printable text that fits, with "~" in place of the rest.
std::string clippedTo(std::size_t columns, std::string_view text);

}  // namespace rota
