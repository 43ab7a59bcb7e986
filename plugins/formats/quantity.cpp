#include "plugins/formats/quantity.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>
#include <stdexcept>

#include "core/wording.h"
#include "plugins/formats/decimal.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

struct Unit {
  std::string_view names;  // In lower case, with commas between.
  std::int64_t size;
};

constexpr std::array<Unit, 6> kByteUnits{{{",b", 1},
                                          {"k,ki,kb,kib", 1LL << 10},
                                          {"m,mi,mb,mib", 1LL << 20},
                                          {"g,gi,gb,gib", 1LL << 30},
                                          {"t,ti,tb,tib", 1LL << 40},
                                          {"p,pi,pb,pib", 1LL << 50}}};

constexpr Micros kMinute = 60 * kSecond;
constexpr Micros kHour = 60 * kMinute;
constexpr std::array<Unit, 6> kTimeUnits{{{"us", 1},
                                          {"ms", 1000},
                                          {"s,sec,secs,second,seconds", kSecond},
                                          {"m,min,mins,minute,minutes", kMinute},
                                          {"h,hr,hrs,hour,hours", kHour},
                                          {"d,day,days", 24 * kHour}}};

// It has 11 bits to spare at kLargest, so a fraction times its unit rounds to the right value.
using Real = long double;

// Doubles hold every whole number up to here, so no reader of JSON rounds a count.
constexpr Real kLargest = 0x1p53 - 1;

[[noreturn]] void refuse(std::string_view text, std::string_view cause) {
  throw std::invalid_argument(concat(inQuotes(text), " ", cause));
}

struct Term {
  Real number;
  std::string unit;
};

// Takes a number and the letters after it off the front of `rest`.
std::optional<Term> takeTerm(std::string_view& rest) {
  rest = trimmed(rest);
  if (rest.starts_with('+')) {
    rest.remove_prefix(1);
  }
  const auto number = takeDecimal(rest);
  if (!number) {
    return std::nullopt;
  }
  rest = trimmed(rest);
  const std::string_view unit(rest.begin(), std::ranges::find_if_not(rest, [](unsigned char c) {
                                return std::isalpha(c) != 0;
                              }));
  rest.remove_prefix(unit.size());
  return Term{*number, std::string(unit)};
}

std::optional<Term> onlyTerm(std::string_view text) {
  auto term = takeTerm(text);
  return text.empty() ? term : std::nullopt;
}

std::optional<Real> scaled(const std::optional<Term>& term, std::span<const Unit> units) {
  if (!term) {
    return std::nullopt;
  }
  for (const Unit& unit : units) {
    const auto names = split(unit.names, ',');
    if (std::ranges::find(names, lowered(term->unit)) != names.end()) {
      return term->number * static_cast<Real>(unit.size);
    }
  }
  return std::nullopt;
}

std::int64_t rounded(Real value, std::string_view text) {
  if (value > kLargest) {
    refuse(text, "is too large");
  }
  if (value > 0 && value < 0.5) {
    refuse(text, "is too small");
  }
  return std::llround(value);
}

std::optional<Real> clockDuration(std::string_view text) {
  const auto parts = split(text, ':');
  Real seconds = 0;
  for (const std::string_view part : parts) {
    const auto term = onlyTerm(part);
    if (!term || !term->unit.empty()) {
      return std::nullopt;
    }
    seconds = seconds * 60 + term->number;
  }
  if (parts.size() == 2) {
    refuse(text, "could begin with hours or minutes; write HH:MM:SS, or units as in 1h30m");
  }
  return parts.size() <= 3 ? std::optional(seconds * kSecond) : std::nullopt;
}

std::uint32_t arrayNumber(std::string_view digits, std::string_view array) {
  digits = trimmed(digits);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc::result_out_of_range) {
    refuse(array, "has a number that is too large");
  }
  if (error != std::errc() || end != digits.data() + digits.size()) {
    refuse(array, "is not a set of tasks, such as 0-99, 1,3,5-7 or 0-99%10 (ten at a time)");
  }
  return number;
}

}  // namespace

std::int64_t parseCountUpTo(std::string_view text, std::int64_t most) {
  const auto term = onlyTerm(text);
  if (!term || !term->unit.empty() || term->number != std::floor(term->number)) {
    refuse(text, "is not a whole number of 0 or more");
  }
  const std::int64_t count = rounded(term->number, text);
  if (count > most) {
    refuse(text, "is too large");
  }
  return count;
}

std::int64_t parseCount(std::string_view text) {
  return parseCountUpTo(text, std::numeric_limits<std::int64_t>::max());
}

std::int64_t parseBytes(std::string_view text) {
  const auto bytes = scaled(onlyTerm(text), kByteUnits);
  if (!bytes) {
    refuse(text, "is not a size, such as 512Mi or 16Gi");
  }
  return rounded(*bytes, text);
}

std::int64_t parseThousandths(std::string_view text) {
  const auto term = onlyTerm(text);
  if (!term || (!term->unit.empty() && term->unit != "m")) {
    refuse(text, "is not an amount, such as 2, 0.5 or 500m");
  }
  return rounded(term->unit.empty() ? term->number * kWhole : term->number, text);
}

Micros parseDuration(std::string_view text) {
  if (const auto micros = clockDuration(text)) {
    return rounded(*micros, text);
  }
  Real total = 0;
  std::string_view rest = text;
  do {
    const auto micros = scaled(takeTerm(rest), kTimeUnits);
    if (!micros) {
      refuse(text, "is not a duration, such as 30s, 20m, 1h30m or 2d");
    }
    total += *micros;
  } while (!rest.empty());
  return rounded(total, text);
}

ArraySpec parseArray(std::string_view text) {
  ArraySpec array;
  const std::size_t percent = text.find('%');
  if (percent != std::string_view::npos) {
    array.parallel = arrayNumber(text.substr(percent + 1), text);
    if (array.parallel == 0U) {
      refuse(text, "would run no task; the number after % must be at least 1");
    }
  }
  for (const std::string_view range : split(text.substr(0, percent), ',')) {
    const std::size_t dash = range.find('-');
    const TaskId first = arrayNumber(range.substr(0, dash), text);
    const TaskId last =
        dash == std::string_view::npos ? first : arrayNumber(range.substr(dash + 1), text);
    if (last < first) {
      refuse(text, concat("runs backwards; write ", last, "-", first));
    }
    array.tasks.push_back({first, last});
  }
  return array;
}

Amount parseAmount(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    refuse(text, "is not NAME=N, such as licence=2");
  }
  return {std::string(text.substr(0, equals)), parseCount(text.substr(equals + 1))};
}

bool parseBool(std::string_view text) {
  const std::string word = lowered(trimmed(text));
  if (word == "true" || word == "yes" || word == "on") {
    return true;
  }
  if (word != "false" && word != "no" && word != "off") {
    refuse(text, "is neither true nor false");
  }
  return false;
}

}  // namespace rota
