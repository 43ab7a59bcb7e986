#pragma once

#include "core/log.h"
#include "tools/common/terminal.h"
#include "tools/replay/schema/answers.h"

namespace rota {

/// What is otherwise at `to` than at `from`, with the jobs that came and went between them. Each
/// must end a command, and `from` must not be the later.
Difference differenceOf(const History& history, Position from, Position to);

std::string differenceText(const Difference& difference, const Palette& palette);

}  // namespace rota
