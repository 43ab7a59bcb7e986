#pragma once

#include "tools/common/command_line.h"

namespace rota {

/// What --help prints. `path` is how the command is called, such as "rota submit".
std::string helpText(const Command& command, const std::string& path);

/// What follows the command's name in a synopsis, with a space in front.
std::string usageOf(const Command& command);

/// "-f, --follow" or "--home DIR".
std::string spellingOf(const Flag& flag);

/// The command's own, and those that every command has.
std::vector<Flag> shownFlags(const Command& command, const std::string& path);

}  // namespace rota
