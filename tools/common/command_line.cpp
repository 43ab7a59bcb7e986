#include "tools/common/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cctype>
#include <iostream>

#include "core/version.h"
#include "plugins/formats/text.h"
#include "tools/common/help_text.h"
#include "tools/common/man_pages.h"

namespace rota {
namespace {

constexpr const char* kPutDashes = "; put -- before a command to run";

// Reads the arguments of one command. `path` is how it was called, such as "rota submit".
class Parser {
 public:
  Parser(const Command& command, std::string path) : command_(command), path_(std::move(path)) {
    app_.allow_extras();
    app_.set_version_flag("--version", version());
  }

  int run(Arguments arguments) {
    if (command_.rest == Rest::all) {
      std::ranges::for_each(arguments, command_.takeRest);
      return command_.run();
    }
    const Arguments literal = cutAtDashes(arguments);
    addFlagsIn(arguments);
    try {
      app_.parse(inParserOrder(arguments));
    } catch (const CLI::CallForHelp&) {
      std::cout << helpText(command_, path_);
      return kExitDone;
    } catch (const CLI::CallForVersion&) {
      std::cout << split(path_, ' ').front() << ' ' << version() << '\n';
      return kExitDone;
    } catch (const CLI::ParseError& error) {
      refuse(error.what());
    }
    takeFlags();
    takeOthers(app_.remaining(), literal);
    return command_.run();
  }

 private:
  /// Only those that may be named, since CLI11 compares each new flag with every other.
  void addFlagsIn(const Arguments& arguments) {
    const std::string line = joined(arguments, " ");
    const auto occurs = [&line](std::string_view name) {
      return line.find(name.substr(name.find_first_not_of(" -"))) != std::string::npos;
    };
    for (const Flag& flag : command_.flags) {
      if (std::ranges::any_of(split(flag.names, ','), occurs)) {
        CLI::Option* option = flag.placeholder.empty()
                                  ? app_.add_flag(flag.names)->disable_flag_override()
                                  : app_.add_option(flag.names)->type_name(flag.placeholder);
        flags_.emplace_back(&flag, option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll));
      }
    }
  }

  static Arguments cutAtDashes(Arguments& arguments) {
    const auto dashes = std::ranges::find(arguments, "--");
    Arguments literal(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
    return literal;
  }

  // CLI11 wants them reversed, and would give `--name=` the next argument as its value.
  static Arguments inParserOrder(const Arguments& arguments) {
    Arguments reversed;
    for (const std::string& argument : arguments) {
      if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
        reversed.insert(reversed.end(), {argument.substr(0, argument.size() - 1), ""});
      } else {
        reversed.push_back(argument);
      }
    }
    std::ranges::reverse(reversed);
    return reversed;
  }

  [[noreturn]] void refuse(const std::string& message,
                           const std::optional<std::string>& nearest = {}) const {
    throw ProgramError(kExitUsage, nearest ? message + "; did you mean " + *nearest + "?" : message,
                       "Try `" + path_ + " --help`.");
  }

  template <typename Parameter>
  void give(const Parameter& parameter, const std::string& name, const std::string& value) const {
    const auto& choices = parameter.choices;
    if (!choices.empty() && std::ranges::find(choices, value) == choices.end()) {
      refuse(name + ": " + inQuotes(value) + " is not one of " + joined(choices, ", "));
    }
    try {
      parameter.take(value);
    } catch (const std::invalid_argument& error) {
      refuse(name + ": " + error.what());
    }
  }

  void takeFlags() const {
    for (const auto& [flag, option] : flags_) {
      for (const std::string& value : option->results()) {
        give(*flag, option->get_name(), value);
      }
    }
  }

  void takeOthers(Arguments words, const Arguments& literal) const {
    if (command_.rest == Rest::unknown) {
      std::ranges::for_each(words, command_.takeRest);
      words.clear();
    }
    refuseUnknownFlags(words);
    if (command_.rest == Rest::none) {
      words.insert(words.end(), literal.begin(), literal.end());
    } else {
      std::ranges::for_each(literal, command_.takeRest);
    }
    if (!command_.subcommands.empty()) {
      refuseSubcommand(words);
    }
    takeOperands(words);
  }

  void refuseUnknownFlags(const Arguments& words) const {
    for (const std::string& word : words) {
      // A negative number is a wrong operand, whose own message says more.
      if (word.size() < 2 || word[0] != '-' ||
          std::isdigit(static_cast<unsigned char>(word[1])) != 0) {
        continue;
      }
      std::vector<std::string> known;
      known.reserve(command_.flags.size());
      for (const Flag& flag : command_.flags) {
        known.emplace_back(split(flag.names, ',').back());
      }
      const std::string_view name = split(word, '=').front();
      const auto nearest = nearestName(name, known);
      const bool mayBeACommands = command_.rest == Rest::afterDashes && &word != words.data();
      refuse("unknown flag " + inQuotes(name) +
                 (command_.subcommands.empty() ? "" : "; flags go after the command") +
                 (mayBeACommands && !nearest ? kPutDashes : ""),
             nearest);
    }
  }

  [[noreturn]] void refuseSubcommand(const Arguments& words) const {
    if (words.empty()) {
      std::cerr << helpText(command_, path_) << '\n';
      throw ProgramError(kExitUsage, "a command is missing");
    }
    std::vector<std::string> known;
    known.reserve(command_.subcommands.size());
    for (const Command& subcommand : command_.subcommands) {
      known.push_back(subcommand.name);
    }
    refuse("unknown command " + inQuotes(words[0]), nearestName(words[0], known));
  }

  void takeOperands(const Arguments& words) const {
    auto word = words.begin();
    for (const Operand& operand : command_.operands) {
      if (word == words.end() && isRequired(operand.occurs)) {
        refuse(operand.placeholder + " is missing");
      }
      for (bool first = true; word != words.end() && (first || repeats(operand.occurs));
           first = false) {
        give(operand, operand.placeholder, *word++);
      }
    }
    if (word != words.end()) {
      refuse("unexpected argument " + inQuotes(*word) +
             (command_.rest == Rest::afterDashes ? kPutDashes : ""));
    }
  }

  const Command& command_;
  std::string path_;
  CLI::App app_;
  std::vector<std::pair<const Flag*, CLI::Option*>> flags_;
};

int dispatch(const Command& command, const std::string& path, Arguments arguments) {
  if (!command.subcommands.empty() && !arguments.empty()) {
    if (arguments[0] == "help") {
      arguments.erase(arguments.begin());
      arguments.emplace_back("--help");
    }
    const auto named = std::ranges::find(command.subcommands, arguments[0], &Command::name);
    if (named != command.subcommands.end()) {
      return dispatch(*named, path + " " + named->name, {arguments.begin() + 1, arguments.end()});
    }
  }
  return Parser(command, path).run(std::move(arguments));
}

}  // namespace

int runCommand(const Command& program, const Arguments& arguments) {
  // For the build, and so in no help.
  if (arguments.size() == 2 && arguments[0] == "--write-man-pages") {
    writeManPages(program, arguments[1]);
    return kExitDone;
  }
  return dispatch(program, program.name, arguments);
}

}  // namespace rota
