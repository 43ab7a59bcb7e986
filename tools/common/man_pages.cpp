#include "tools/common/man_pages.h"

#include <algorithm>
#include <fstream>

#include "core/version.h"
#include "plugins/formats/text.h"
#include "plugins/formats/timestamps.h"
#include "plugins/this_machine.h"
#include "tools/common/help_text.h"

namespace rota {
namespace {

/// One line that roff shows as it is, so that it can be pasted into a shell.
std::string roffText(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      case '`':
        escaped += "\\(ga";
        break;
      case '~':
        escaped += "\\(ti";
        break;
      case '^':
        escaped += "\\(ha";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

std::string roffParagraphs(std::string_view text) {
  std::string lines;
  for (const std::string_view line : split(trimmed(text), '\n')) {
    lines += line.empty() ? ".PP\n" : roffText(line) + "\n";
  }
  return lines;
}

std::string roffEntry(const std::string& term, const std::string& meaning) {
  return concat(".TP\n\\fB", roffText(term), "\\fR\n", roffParagraphs(meaning));
}

std::string roffSection(const std::string& title, const std::string& body) {
  return body.empty() ? "" : concat(".SH ", title, "\n", body);
}

std::string pageNameOf(std::string path) {
  std::ranges::replace(path, ' ', '-');
  return path;
}

std::string roffExamples(const Command& command) {
  std::string lines;
  for (const std::string& example : command.examples) {
    lines += roffText(example) + "\n";
  }
  return lines.empty() ? "" : concat(".nf\n", lines, ".fi\n");
}

std::string roffReferences(const Command& command, const std::string& path) {
  std::vector<std::string> pages{"rota", "rotad", "rota-agent", "rota-replay"};
  if (path != command.name) {
    pages = {pageNameOf(path.substr(0, path.rfind(' ')))};
  }
  std::erase(pages, path);
  for (const Command& subcommand : command.subcommands) {
    if (subcommand.rest != Rest::all) {
      pages.push_back(pageNameOf(concat(path, " ", subcommand.name)));
    }
  }
  for (std::string& page : pages) {
    page = concat(".BR ", roffText(page), " (1)");
  }
  return joined(pages, ",\n") + "\n";
}

std::string today() {
  const std::string time = formatRfc3339(wallMicros());
  return time.substr(0, time.find('T'));
}

std::string manPage(const Command& command, const std::string& path) {
  std::string subcommands;
  for (const Command& subcommand : command.subcommands) {
    subcommands += roffEntry(subcommand.name, subcommand.summary);
  }
  std::string operands;
  for (const Operand& operand : command.operands) {
    operands += roffEntry(operand.placeholder, operand.help);
  }
  std::string flags;
  for (const Flag& flag : shownFlags(command, path)) {
    flags += roffEntry(spellingOf(flag), flag.help);
  }
  std::string title = pageNameOf(path);
  std::ranges::transform(title, title.begin(), [](unsigned char c) { return std::toupper(c); });
  return concat(
      ".TH ", roffText(title), " 1 ", today(), " \"Rota ", version(), "\"\n.nh\n.ad l\n",
      roffSection("NAME", roffParagraphs(concat(pageNameOf(path), " - ", command.summary))),
      roffSection("SYNOPSIS",
                  concat("\\fB", roffText(path), "\\fR", roffText(usageOf(command)), "\n")),
      roffSection("DESCRIPTION", roffParagraphs(command.details.empty() ? command.summary + "."
                                                                        : command.details)),
      roffSection("COMMANDS", subcommands), roffSection("ARGUMENTS", operands),
      roffSection("OPTIONS", flags), roffSection("EXAMPLES", roffExamples(command)),
      roffSection("SEE ALSO", roffReferences(command, path)));
}

void writePagesOf(const Command& command, const std::string& path,
                  const std::filesystem::path& directory) {
  const std::filesystem::path file = directory / (pageNameOf(path) + ".1");
  if (!(std::ofstream(file) << manPage(command, path) << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
  }
  for (const Command& subcommand : command.subcommands) {
    // One that reads no argument is another program, which has its own pages.
    if (subcommand.rest != Rest::all) {
      writePagesOf(subcommand, concat(path, " ", subcommand.name), directory);
    }
  }
}

}  // namespace

void writeManPages(const Command& program, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  writePagesOf(program, program.name, directory);
}

}  // namespace rota
