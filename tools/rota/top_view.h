#pragma once

#include "core/schema/launch.h"
#include "tools/rota/top_text.h"

namespace rota {

/// Fits frames to a window, as the keys have sorted and scrolled them.
class TopView {
 public:
  TopView(TopOrder order, Palette palette) : order_(order), palette_(palette) {}

  void show(TopFrame frame);

  /// Keys that mean nothing here are ignored.
  void press(std::string_view keys);

  /// What to write to a terminal in raw mode. A `problem` stands in place of the keys' help.
  std::string draw(WindowSize window, const std::string& problem);

 private:
  void pressOne(std::string_view key);
  std::vector<std::size_t> shareRows(std::size_t rows) const;
  void addSection(std::vector<TopLine>& lines, std::size_t index, std::size_t rows);

  TopOrder order_;
  Palette palette_;
  TopFrame frame_;
  TopText text_;
  std::size_t chosen_ = 2;  // The running jobs.
  bool zoomed_ = false;
  std::map<std::size_t, std::ptrdiff_t> firstRows_;  // By section.
  std::ptrdiff_t page_ = 1;
};

}  // namespace rota
