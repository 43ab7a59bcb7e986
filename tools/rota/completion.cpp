#include "tools/rota/completion.h"

#include "core/wording.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

using Words = std::vector<std::string>;

Words namesOf(const Flag& flag) {
  const auto names = split(flag.names, ',');
  return {names.begin(), names.end()};
}

Words flagNames(const Command& command) {
  Words names{"--help"};
  for (const Flag& flag : command.flags) {
    const Words own = namesOf(flag);
    names.insert(names.end(), own.begin(), own.end());
  }
  return names;
}

Words operandChoices(const Command& command) {
  return command.operands.empty() ? Words() : command.operands[0].choices;
}

// Bash and zsh read the same `case`, which sets `choices` from $command, $previous and $current.
// Where there are none, the shell completes file names.
std::string chooser(const Command& program) {
  std::string cases;
  const auto add = [&cases](const std::string& pattern, const Words& choices) {
    cases += concat("    ", pattern, ") choices=(", joined(choices, " "), ") ;;\n");
  };
  Words commands;
  for (const Command& command : program.subcommands) {
    commands.push_back(command.name);
    for (const Flag& flag : command.flags) {
      if (!flag.choices.empty()) {
        add(concat(command.name, ":", namesOf(flag).back(), ":*"), flag.choices);
      }
    }
    add(command.name + ":*:-*", flagNames(command));
    if (!operandChoices(command).empty()) {
      add(concat(command.name, ":", command.name, ":*"), operandChoices(command));
    }
  }
  add(":*:-*", {"--help", "--version"});
  add(":*", commands);
  return "  local -a choices\n  case \"$command:$previous:$current\" in\n" + cases + "  esac\n";
}

std::string bashScript(const Command& program) {
  return concat("_", program.name, R"sh(() {
  local command='' current=$2 previous=$3
  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]] && command=--
)sh",
                chooser(program),
                R"sh(  mapfile -t COMPREPLY < <(compgen -W "${choices[*]}" -- "$current")
}
complete -o default -F _)sh",
                program.name, " ", program.name, "\n");
}

std::string zshScript(const Command& program) {
  return concat("#compdef ", program.name, "\n_", program.name, R"sh(() {
  local command='' current=${words[CURRENT]} previous=${words[CURRENT-1]}
  ((CURRENT > 2)) && command=${words[2]}
  ((${words[(i)--]} < CURRENT)) && command=--
)sh",
                chooser(program),
                R"sh(  if ((${#choices})); then compadd -a choices; else _files; fi
}
)sh",
                "if [[ ${funcstack[1]} == _", program.name, " ]]; then _", program.name,
                "; else compdef _", program.name, " ", program.name, "; fi\n");
}

std::string fishQuoted(const std::string& text) {
  std::string quoted = "'";
  for (const char c : text) {
    quoted += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return quoted + "'";
}

std::string fishFlag(const Flag& flag) {
  std::string text;
  for (const std::string& name : namesOf(flag)) {
    text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  }
  if (!flag.choices.empty()) {
    text += " -x -a " + fishQuoted(joined(flag.choices, " "));
  } else if (!flag.placeholder.empty()) {
    text += flag.placeholder == "DIR" ? " -r" : " -x";
  }
  return text + " -d " + fishQuoted(flag.help);
}

std::string fishScript(const Command& program) {
  const std::string complete = "complete -c " + program.name;
  std::string script = complete + " -s h -l help -d 'Show help'\n";
  for (const Command& command : program.subcommands) {
    script += concat(complete, " -n __fish_use_subcommand -f -a ", command.name, " -d ",
                     fishQuoted(command.summary), "\n");
    const std::string within =
        concat(complete, " -n '__fish_seen_subcommand_from ", command.name, "'");
    for (const Flag& flag : command.flags) {
      script += within + fishFlag(flag) + "\n";
    }
    if (!operandChoices(command).empty()) {
      script += concat(within, " -f -a ", fishQuoted(joined(operandChoices(command), " ")), "\n");
    }
  }
  return script;
}

}  // namespace

std::string completionScript(const Command& program, const std::string& shell) {
  if (shell == "fish") {
    return fishScript(program);
  }
  return shell == "zsh" ? zshScript(program) : bashScript(program);
}

}  // namespace rota
