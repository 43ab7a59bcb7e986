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

Words namesOf(const std::vector<Command>& commands) {
  Words names;
  names.reserve(commands.size());
  for (const Command& command : commands) {
    names.push_back(command.name);
  }
  return names;
}

Words operandChoices(const Command& command) {
  return command.operands.empty() ? Words() : command.operands[0].choices;
}

std::string caseOf(const std::string& pattern, const Words& choices) {
  return concat("    ", pattern, ") choices=(", joined(choices, " "), ") ;;\n");
}

// `path` is such as "submit" or "node.drain".
std::string casesOf(const Command& command, const std::string& path) {
  std::string cases;
  for (const Flag& flag : command.flags) {
    if (!flag.choices.empty()) {
      cases += caseOf(concat(path, ":", namesOf(flag).back(), ":*"), flag.choices);
    }
  }
  cases += caseOf(path + ":*:-*", flagNames(command));
  const Words next =
      command.subcommands.empty() ? operandChoices(command) : namesOf(command.subcommands);
  if (!next.empty()) {
    cases += caseOf(concat(path, ":", command.name, ":*"), next);
  }
  for (const Command& subcommand : command.subcommands) {
    cases += casesOf(subcommand, concat(path, ".", subcommand.name));
  }
  return cases;
}

// Bash and zsh read the same `case`, which sets `choices` from $command, $second, $previous and
// $current. Where there are none, the shell completes file names.
std::string chooser(const Command& program) {
  std::string groups;
  std::string cases;
  for (const Command& command : program.subcommands) {
    if (!command.subcommands.empty()) {
      groups +=
          concat("  [[ $command == ", command.name, " && -n $second ]] && command+=.$second\n");
    }
    cases += casesOf(command, command.name);
  }
  return concat(groups, "  local -a choices\n  case \"$command:$previous:$current\" in\n", cases,
                caseOf(":*:-*", {"--help", "--version"}),
                caseOf(":*", namesOf(program.subcommands)), "  esac\n");
}

std::string bashScript(const Command& program) {
  return concat("_", program.name, R"sh(() {
  local command='' second='' current=$2 previous=$3
  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
  ((COMP_CWORD > 2)) && second=${COMP_WORDS[2]}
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
  local command='' second='' current=${words[CURRENT]} previous=${words[CURRENT-1]}
  ((CURRENT > 2)) && command=${words[2]}
  ((CURRENT > 3)) && second=${words[3]}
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

// `inside` is the condition under which the group's own arguments are being typed.
std::string fishLines(const std::string& complete, const Command& group,
                      const std::string& inside) {
  const std::string choosing = inside.empty() ? "__fish_use_subcommand"
                                              : concat(inside, "not __fish_seen_subcommand_from ",
                                                       joined(namesOf(group.subcommands), " "));
  std::string script;
  for (const Command& command : group.subcommands) {
    script += concat(complete, " -n '", choosing, "' -f -a ", command.name, " -d ",
                     fishQuoted(command.summary), "\n");
    const std::string seen = concat(inside, "__fish_seen_subcommand_from ", command.name);
    const std::string within = concat(complete, " -n '", seen, "'");
    for (const Flag& flag : command.flags) {
      script += within + fishFlag(flag) + "\n";
    }
    if (!operandChoices(command).empty()) {
      script += concat(within, " -f -a ", fishQuoted(joined(operandChoices(command), " ")), "\n");
    }
    script += fishLines(complete, command, seen + "; and ");
  }
  return script;
}

std::string fishScript(const Command& program) {
  const std::string complete = "complete -c " + program.name;
  return complete + " -s h -l help -d 'Show help'\n" + fishLines(complete, program, "");
}

}  // namespace

std::string completionScript(const Command& program, const std::string& shell) {
  if (shell == "fish") {
    return fishScript(program);
  }
  return shell == "zsh" ? zshScript(program) : bashScript(program);
}

}  // namespace rota
