#include <sstream>

#include "core/invariant.h"
#include "core/replay.h"
#include "plugins/formats/text.h"
#include "test/fuzz/checks.h"
#include "tools/replay/export_file.h"
#include "tools/replay/verify.h"

namespace rota::fuzz {
namespace {

std::unique_ptr<ExportedLog> importOf(std::string_view text) {
  std::istringstream lines{std::string(text)};
  // Without a size, it shows no progress.
  return std::make_unique<ExportedLog>(lines, 0);
}

std::string exportOf(const ExportedLog& log) {
  std::ostringstream out;
  writeExport(log, log.end(), false, out);
  return out.str();
}

std::vector<Event> eventsIn(const History& log) {
  std::vector<Event> events;
  log.scanEvents(0, std::nullopt, [&](Event&& event) {
    events.push_back(std::move(event));
    return true;
  });
  return events;
}

bool holdsTogether(const auto& work) {
  try {
    work();
    return true;
  } catch (const Corruption& error) {
    const std::string_view message = error.what();
    require(message.find("position ") != std::string_view::npos ||
                message.find("event ") != std::string_view::npos,
            "damage is named by its position", message);
    return false;
  }
}

// Replaces the digits after `key`, if the line has it.
std::string withNumber(std::string line, std::string_view key, std::size_t number) {
  if (const std::size_t at = line.find(key); at != std::string::npos) {
    const std::size_t first = at + key.size();
    line.replace(first, line.find_first_not_of("0123456789", first) - first, concat(number));
  }
  return line;
}

}  // namespace

bool checkExport(std::string_view input) {
  std::unique_ptr<ExportedLog> log;
  try {
    log = importOf(input);
  } catch (const std::invalid_argument& error) {
    const std::string_view message = error.what();
    require(message.starts_with("line ") || message.starts_with("it "),
            "a message is about a line or the whole file", message);
    return false;
  }
  const std::string written = exportOf(*log);
  require(eventsIn(*importOf(written)) == eventsIn(*log), "an export reads back", written);

  const Position end = log->end();
  const Source source(std::move(log), end);
  const bool replays = holdsTogether([&] { replay(source); });
  require(holdsTogether([&] { source.archivedJob(1); }) == replays,
          "a log has an archive if it replays, and only then");
  require(!holdsTogether([&] { verify(source); }) || replays, "a verified log replays");
  return true;
}

std::string renumberedExport(std::string_view input) {
  const auto lines = split(trimmed(input), '\n');
  std::string text = withNumber(std::string(lines[0]), "\"events\":", lines.size() - 1) + "\n";
  for (std::size_t position = 1; position < lines.size(); ++position) {
    text += withNumber(std::string(lines[position]), "\"position\":", position) + "\n";
  }
  return text;
}

}  // namespace rota::fuzz
