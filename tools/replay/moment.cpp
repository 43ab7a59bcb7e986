#include "tools/replay/moment.h"

#include <algorithm>
#include <ctime>

#include "core/replay.h"
#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"
#include "plugins/formats/timestamps.h"
#include "tools/common/program.h"
#include "tools/replay/wording.h"

namespace rota {
namespace {

std::optional<Micros> parseLocalTime(const std::string& text) {
  for (const char* form : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
    std::tm parts{};
    parts.tm_isdst = -1;
    const char* rest = strptime(text.c_str(), form, &parts);
    if (rest == nullptr || *rest != '\0') {
      continue;
    }
    // mktime() would take 30 February for a day of March.
    const int day = parts.tm_mday;
    const std::time_t seconds = std::mktime(&parts);
    return parts.tm_mday == day ? std::optional(seconds * kSecond) : std::nullopt;
  }
  return std::nullopt;
}

Position lastAtOrBefore(const Source& source, Micros time) {
  Position low = source.start();
  for (Position high = source.end(); low < high;) {
    const Position middle = high - (high - low) / 2;
    if (eventAt(source, middle).time <= time) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

}  // namespace

Moment parseMoment(const std::string& text, Micros now) {
  std::string given(trimmed(text));
  if (!given.empty() && given.find_first_not_of("0123456789") == std::string::npos) {
    return {.position = parseCount(given)};
  }
  if (constexpr std::string_view kAgo = " ago"; given.ends_with(kAgo)) {
    const Micros time = now - parseDuration(given.substr(0, given.size() - kAgo.size()));
    return {.earliest = time, .latest = time};
  }
  if (const auto blank = given.find(' '); blank != std::string::npos) {
    given[blank] = 'T';
  }
  const auto zoned = parseTimestamp(given);
  const auto time =
      zoned ? std::chrono::floor<std::chrono::microseconds>(*zoned).count() : parseLocalTime(given);
  if (!time) {
    throw std::invalid_argument(
        concat(inQuotes(text),
               " is neither a position nor a time, such as 340, "
               "\"2026-03-01 09:30\", 2026-03-01T09:30:00Z or \"10m ago\""));
  }
  // Events are listed to the second, so a time that is copied from there must cover its event.
  const bool isExact = given.find('.') != std::string::npos;
  return {.earliest = *time, .latest = isExact ? *time : *time + kSecond - 1};
}

Position positionAt(const Source& source, const std::optional<Moment>& moment) {
  if (!moment) {
    return source.end();
  }
  if (moment->position > source.end()) {
    throw ProgramError(
        kExitFailed,
        concat("position ", *moment->position, " is past the log's end, at ", source.end()),
        "Leave it out for the latest state.");
  }
  const Position position =
      moment->position ? *moment->position : lastAtOrBefore(source, moment->latest);
  const Position start = source.start();
  if (start > 0 && position <= start) {
    const Micros begins = replay(source, start).state.cluster.time;
    if (moment->position ? position < start : moment->latest < begins) {
      throw ProgramError(kExitFailed, concat("that moment has been pruned: the log begins at ",
                                             pointText({start, begins})));
    }
  }
  return position;
}

Position positionBefore(const Source& source, const std::optional<Moment>& moment) {
  if (!moment || (moment->position && *moment->position <= source.start())) {
    return source.start();
  }
  return moment->position ? positionAt(source, moment) - 1
                          : lastAtOrBefore(source, moment->earliest - 1);
}

Event eventAt(const History& history, Position position) {
  Event found;
  history.scanEvents(position - 1, std::nullopt, [&found](Event&& event) {
    found = std::move(event);
    return false;
  });
  return found;
}

Position lastEventOfCommand(const History& history, Position position) {
  if (position > history.start()) {
    history.scanEvents(position - 1, std::nullopt, [&position](const Event& event) {
      position = event.position;
      return event.continued;
    });
  }
  return position;
}

}  // namespace rota
