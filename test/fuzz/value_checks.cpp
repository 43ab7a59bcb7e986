// Quantities, durations and times.

#include <cmath>

#include "plugins/formats/kubernetes_quantity.h"
#include "plugins/formats/quantity.h"
#include "plugins/formats/text.h"
#include "plugins/formats/timestamps.h"
#include "test/fuzz/checks.h"

namespace rota::fuzz {
namespace {

template <typename Value>
std::optional<Value> parsedOrRefused(Value (*parse)(std::string_view), std::string_view input) {
  try {
    return parse(input);
  } catch (const std::invalid_argument& error) {
    const std::string_view message = error.what();
    require(message.starts_with('"'), "a message quotes the text", message);
    require(message.find("\" ") != std::string_view::npos, "a message has a cause", message);
    require(message.size() < 400, "a message is short", message);
    return std::nullopt;
  }
}

/// `unit` is that of the result. `format` may cut off one part in `precision`, or nothing at 0.
bool checkNumber(std::string_view input, std::int64_t (*parse)(std::string_view), const char* unit,
                 std::string (*format)(std::int64_t), std::int64_t precision = 0) {
  const auto value = parsedOrRefused(parse, input);
  if (value) {
    require(*value >= 0, "no number is negative");
    require(parse(concat(*value, unit)) == *value, "a number reads back", concat(*value, unit));
    const std::string shown = format(*value);
    const std::int64_t lost = *value - parse(shown);
    require(lost >= 0 && lost <= (precision == 0 ? 0 : *value / precision + 1),
            "what Rota shows reads back", concat(*value, unit, " as ", shown));
  }
  return value.has_value();
}

bool checkArray(std::string_view input) {
  const auto array = parsedOrRefused(parseArray, input);
  if (array) {
    std::vector<std::string> ranges;
    for (const auto& [first, last] : array->tasks) {
      require(first <= last, "a range runs forwards");
      ranges.push_back(concat(first, "-", last));
    }
    const std::string text =
        joined(ranges) + (array->parallel ? concat("%", *array->parallel) : "");
    require(parseArray(text) == *array, "an array reads back", text);
  }
  return array.has_value();
}

bool checkAmount(std::string_view input) {
  const auto amount = parsedOrRefused(parseAmount, input);
  if (amount) {
    const std::string text = concat(amount->name, "=", amount->count);
    require(!amount->name.empty() && parseAmount(text) == *amount, "an amount reads back", text);
  }
  return amount.has_value();
}

bool checkKubernetesQuantity(std::string_view input) {
  const auto whole = parseKubernetesQuantity(input);
  if (whole) {
    require(std::isfinite(*whole) && *whole >= 0 && *whole == std::floor(*whole),
            "a Kubernetes quantity is a whole number", std::to_string(*whole));
    require(parseKubernetesQuantity(std::to_string(*whole)) == whole,
            "a Kubernetes quantity reads back", std::to_string(*whole));
  }
  return whole.has_value();
}

bool checkTimestamp(std::string_view input) {
  const auto time = parseTimestamp(std::string(input));
  if (time) {
    const auto micros = std::chrono::floor<std::chrono::microseconds>(*time);
    const std::string text = formatRfc3339(micros.count());
    require(micros.count() >= 0 && parseTimestamp(text) == micros, "a time reads back", text);
  }
  return time.has_value();
}

}  // namespace

bool checkQuantity(std::string_view input) {
  bool accepted = checkNumber(input, parseCount, "", [](std::int64_t n) { return concat(n); });
  accepted |= checkNumber(input, parseBytes, "", formatBytes, 1000);
  accepted |= checkNumber(input, parseThousandths, "m", formatThousandths);
  accepted |= checkArray(input);
  accepted |= checkAmount(input);
  accepted |= checkKubernetesQuantity(input);
  return parsedOrRefused(parseBool, input).has_value() || accepted;
}

bool checkDuration(std::string_view input) {
  // From a minute on, only whole seconds are shown.
  const bool isDuration = checkNumber(input, parseDuration, "us", formatDuration, 60);
  return checkTimestamp(input) || isDuration;
}

}  // namespace rota::fuzz
