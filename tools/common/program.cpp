#include "tools/common/program.h"

#include <unistd.h>

#include <csignal>
#include <iostream>

#include "plugins/formats/text.h"
#include "tools/common/terminal.h"

namespace rota {
namespace {

void report(const std::string& label, Colour colour, const std::string& message,
            const std::string& hint) {
  std::string text = Palette(STDERR_FILENO).paint(label, colour) + " " + printable(message) + "\n";
  if (!hint.empty()) {
    for (const std::string_view line : split(hint, '\n')) {
      text += "  " + printable(line) + "\n";
    }
  }
  std::cerr << text;
}

}  // namespace

int runProgram(int argc, char** argv, const std::function<int(const Arguments&)>& body) {
  try {
    const int exitCode = body(Arguments(argv + 1, argv + argc));
    checkOutput();
    return exitCode;
  } catch (const ProgramError& error) {
    printError(error.what(), error.hint);
    return error.exitCode;
  } catch (const std::exception& error) {
    printError(error.what());
    return kExitFailed;
  }
}

void checkOutput() {
  if (std::cout.flush()) {
    return;
  }
  if (errno == EPIPE) {
    std::_Exit(128 + SIGPIPE);
  }
  throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

void printError(const std::string& message, const std::string& hint) {
  report("error:", Colour::red, message, hint);
}

void printWarning(const std::string& message, const std::string& hint) {
  report("warning:", Colour::yellow, message, hint);
}

void printNote(const std::string& message, const std::string& hint) {
  report("rota:", Colour::bold, message, hint);
}

std::filesystem::path siblingProgram(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace rota
