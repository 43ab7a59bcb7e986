#include "tools/common/help_text.h"

#include "plugins/formats/text.h"
#include "tools/common/terminal.h"

namespace rota {

std::string usageOf(const Command& command) {
  std::string usage = command.subcommands.empty() ? " [flags]" : " COMMAND ...";
  for (const Operand& operand : command.operands) {
    const std::string word = operand.placeholder + (repeats(operand.occurs) ? "..." : "");
    usage += isRequired(operand.occurs) ? " " + word : " [" + word + "]";
  }
  return command.rest == Rest::afterDashes ? usage + " [-- COMMAND...]" : usage;
}

std::string spellingOf(const Flag& flag) {
  std::string spelling;
  for (const std::string_view name : split(flag.names, ',')) {
    spelling += spelling.empty() ? "" : ", ";
    spelling += name;
  }
  return flag.placeholder.empty() ? spelling : spelling + " " + flag.placeholder;
}

std::vector<Flag> shownFlags(const Command& command, const std::string& path) {
  std::vector<Flag> flags = command.flags;
  flags.push_back({"-h,--help", "", "Show this help", {}});
  if (path == command.name) {
    flags.push_back({"--version", "", "Show the version", {}});
  }
  return flags;
}

namespace {

std::string section(const std::string& title, const Table& table) {
  return table.empty() ? "" : "\n" + title + ":\n" + table.text(Palette(), "  ");
}

}  // namespace

std::string helpText(const Command& command, const std::string& path) {
  Table subcommands;
  for (const Command& subcommand : command.subcommands) {
    subcommands.add({subcommand.name, subcommand.summary});
  }
  Table operands;
  for (const Operand& operand : command.operands) {
    operands.add({operand.placeholder, operand.help});
  }
  Table flags;
  for (const Flag& flag : shownFlags(command, path)) {
    flags.add({spellingOf(flag), flag.help});
  }
  Table examples;
  for (const std::string& example : command.examples) {
    examples.add({example});
  }
  return command.summary + "\n\nUsage: " + path + usageOf(command) + "\n" +
         (command.details.empty() ? "" : "\n" + command.details + "\n") +
         section("Commands", subcommands) + section("Arguments", operands) +
         section("Flags", flags) + section("Examples", examples);
}

}  // namespace rota
