#include "test/fuzz/targets.h"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <typeinfo>

#include "plugins/formats/text.h"
#include "test/fuzz/checks.h"

namespace rota::fuzz {

const std::vector<Target>& targets() {
  static const std::vector<Target> kTargets{{"job-file", checkJobFile},
                                            {"manifest", checkManifest},
                                            {"config", checkConfig},
                                            {"quantity", checkQuantity},
                                            {"duration", checkDuration},
                                            {"trace", checkTrace},
                                            {"export", checkExport, renumberedExport}};
  return kTargets;
}

bool check(const Target& target, std::string_view input) try {
  // Of processor time, which a busy machine does not stretch. A seed takes milliseconds.
  constexpr std::clock_t kLongest = 5 * CLOCKS_PER_SEC;
  const std::clock_t start = std::clock();
  const bool accepted = target.check(input);
  require(std::clock() - start < kLongest, "a check ends within 5 s");
  return accepted;
} catch (const Finding&) {
  throw;
} catch (const std::exception& error) {
  throw Finding(concat("an undocumented ", typeid(error).name(), " escapes: ", error.what()));
}

void require(bool holds, std::string_view promise, std::string_view evidence) {
  if (!holds) {
    throw Finding(concat("it is not so that ", promise, evidence.empty() ? "" : ": ", evidence));
  }
}

void requirePlaced(std::string_view message, std::string_view fileName, std::string_view input) {
  require(message.starts_with(fileName), "a message names the file", message);
  std::string_view rest = message.substr(fileName.size());
  std::ptrdiff_t line = 1;
  if (rest.starts_with(':')) {
    rest = {std::from_chars(rest.begin() + 1, rest.end(), line).ptr, rest.end()};
  }
  const auto ends = std::ranges::count_if(input, [](char c) { return c == '\n' || c == '\r'; });
  require(line >= 1 && line <= ends + 1, "a message names a line of the file", message);
  require(rest.find_first_not_of(": ") != std::string_view::npos, "a message has a cause", message);
}

}  // namespace rota::fuzz
