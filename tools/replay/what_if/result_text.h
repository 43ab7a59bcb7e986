#pragma once

#include "tools/common/terminal.h"
#include "tools/replay/what_if/schema/results.h"

namespace rota::what_if {

/// A row for each result, under one for what a log recorded on `recordedNodes`.
std::string textOf(const std::vector<WhatIfResult>& results, std::size_t recordedNodes,
                   const Palette& palette);
std::string textOf(const std::vector<PackingResult>& results, const Palette& palette);

}  // namespace rota::what_if
