#pragma once

// A program's commands and flags, as data. command_line.cpp is the only user of CLI11.
//
//   return runProgram(argc, argv, [&](const Arguments& arguments) {
//     return runCommand({.name = "greet",
//                        .summary = "Say hello",
//                        .flags = {{"--loud", "", "Shout", into(loud)},
//                                  {"--wait", "DURATION", "Wait first", into(wait,
//                                  parseDuration)}},
//                        .operands = {{"NAME", "Whom to greet", into(name)}},
//                        .examples = {"greet --wait 2s Ada"},
//                        .run = [&] { return greet(name, loud, wait); }},
//                       arguments);
//   });

#include <cstdint>

#include "tools/common/program.h"

namespace rota {

/// Receives a value. May throw std::invalid_argument, which is reported as bad usage.
using Take = std::function<void(const std::string&)>;

struct Flag {
  std::string names;        ///< "--all", or "-f,--follow".
  std::string placeholder;  ///< Stands for the value in help. Empty for a switch.
  std::string help;
  Take take;  ///< Called for each use, in order.
  std::vector<std::string> choices{};
};

enum class Occurs : std::uint8_t { once, atMostOnce, atLeastOnce, anyNumber };

inline bool isRequired(Occurs occurs) {
  return occurs == Occurs::once || occurs == Occurs::atLeastOnce;
}

inline bool repeats(Occurs occurs) {
  return occurs == Occurs::atLeastOnce || occurs == Occurs::anyNumber;
}

struct Operand {
  std::string placeholder;
  std::string help;
  Take take;
  Occurs occurs = Occurs::once;
  std::vector<std::string> choices{};
};

/// The arguments that a command receives unread.
enum class Rest : std::uint8_t {
  none,
  afterDashes,  ///< Those after the first `--`.
  unknown,      ///< Those that are not its own flags.
  all,
};

struct Command {
  std::string name;
  std::string summary;
  std::string details{};  ///< A paragraph for this command's own help.
  std::vector<Flag> flags{};
  std::vector<Operand> operands{};
  Rest rest = Rest::none;
  Take takeRest{};
  std::vector<std::string> examples{};
  std::vector<Command> subcommands{};  ///< If there are any, the first argument must name one.
  std::function<int()> run{};
};

/// Hands out the arguments, runs the command that they name and returns its exit code. Answers
/// --help and --version itself. Throws ProgramError with kExitUsage.
int runCommand(const Command& program, const Arguments& arguments);

/// An empty value is most likely an unset variable, which would choose a default without a word.
inline std::string parseNonEmpty(const std::string& text) {
  if (text.empty()) {
    throw std::invalid_argument("cannot be empty");
  }
  return text;
}

inline Take into(bool& target) {
  return [&target](const std::string&) { target = true; };
}

template <typename Target>
Take into(Target& target) {
  return [&target](const std::string& text) { target = text; };
}

template <typename Target, typename Parse>
Take into(Target& target, Parse parse) {
  return [&target, parse](const std::string& text) { target = static_cast<Target>(parse(text)); };
}

inline Take appendTo(std::vector<std::string>& target) {
  return [&target](const std::string& text) { target.push_back(text); };
}

template <typename Item, typename Parse>
Take appendTo(std::vector<Item>& target, Parse parse) {
  return [&target, parse](const std::string& text) { target.push_back(parse(text)); };
}

}  // namespace rota
