#pragma once

// What every Rota program's main() needs.

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace rota {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitNoController = 3;
inline constexpr int kExitTimeout = 124;

/// Ends the program with a message, and a hint at what to try. The hint may have several lines.
class ProgramError : public std::runtime_error {
 public:
  ProgramError(int exitCode, const std::string& message, std::string hint = "")
      : std::runtime_error(message), exitCode(exitCode), hint(std::move(hint)) {}
  int exitCode;
  std::string hint;
};

using Arguments = std::vector<std::string>;

/// Calls `body` with the arguments after the program's name, and returns the exit code. Reports
/// what it throws, and output that could not be written; only a ProgramError chooses its code.
int runProgram(int argc, char** argv, const std::function<int(const Arguments&)>& body);

/// Flushes standard output, and throws if that fails. If its reader has gone, ends the process
/// quietly, as SIGPIPE does where it is not ignored.
void checkOutput();

/// To stderr, escaped for a terminal, with the lines of `hint` indented below.
void printError(const std::string& message, const std::string& hint = "");
void printWarning(const std::string& message, const std::string& hint = "");
void printNote(const std::string& message, const std::string& hint = "");

/// The path of a program in this one's folder.
std::filesystem::path siblingProgram(const std::string& name);

}  // namespace rota
