#pragma once

#include "tools/common/command_line.h"

namespace rota {

/// For "bash", "zsh" or "fish". Covers the program's subcommands, their flags and their choices.
std::string completionScript(const Command& program, const std::string& shell);

}  // namespace rota
