#include "plugins/formats/manifests/translation.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

std::optional<double> factorOf(std::string_view suffix) {
  static const std::map<std::string_view, double> kFactors{
      {"", 1},        {"n", 1e-9},    {"u", 1e-6},    {"m", 1e-3},   {"k", 1e3},     {"M", 1e6},
      {"G", 1e9},     {"T", 1e12},    {"P", 1e15},    {"E", 1e18},   {"Ki", 0x1p10}, {"Mi", 0x1p20},
      {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Ei", 0x1p60}};
  const auto factor = kFactors.find(suffix);
  return factor == kFactors.end() ? std::nullopt : std::optional(factor->second);
}

}  // namespace

Draft& Draft::set(const FieldPath& field, const ItemPtr& value) {
  item_ = withValue(item_, field, value);
  return *this;
}

Draft& Draft::set(const FieldPath& field, const std::string& text, const SourceField& from) {
  return set(field, scalarItem(text, from.origin()));
}

Draft& Draft::set(const FieldPath& field, std::int64_t number, const SourceField& from) {
  return set(field, concat(number), from);
}

Draft& Draft::copyText(const FieldPath& field, const SourceField& from) {
  return from.text().empty() ? *this : set(field, from.text(), from);
}

Draft& Draft::copyCount(const FieldPath& field, const SourceField& from) {
  return from ? set(field, from.count(), from) : *this;
}

Draft& Draft::copySwitch(const FieldPath& field, const SourceField& from) {
  return from.isTrue() ? set(field, "true", from) : *this;
}

const SourceField* Translation::companion(const std::string& kind, const std::string& name) {
  for (Companion& other : companions) {
    if (other.kind == kind && other.name == name) {
      other.used = true;
      return &other.document;
    }
  }
  return nullptr;
}

std::int64_t quantityOf(const SourceField& field, std::int64_t scale) {
  const std::string text = field.text();
  const std::string_view digits = std::string_view(text).substr(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const auto factor = factorOf(digits.substr(end - digits.data()));
  if (error != std::errc() || !factor || !std::isfinite(number) || std::signbit(number)) {
    field.refuse(inQuotes(text) + " is not a quantity, such as 2, 500m or 16Gi");
  }
  const double exact = number * *factor * static_cast<double>(scale);
  if (exact >= 0x1p53) {
    field.refuse(inQuotes(text) + " is too large");
  }
  // 1.1 times 1000 is a hair above 1100.
  const double nearest = std::round(exact);
  return std::llround(std::abs(exact - nearest) <= exact * 1e-12 ? nearest : std::ceil(exact));
}

void translateCpu(const SourceField& request, const SourceField& limit, Draft& role) {
  const SourceField& booked = request ? request : limit;
  if (!booked) {
    return;
  }
  const std::int64_t thousandths = quantityOf(booked, kWhole);
  role.set({"resources", "cpu"}, concat(thousandths, "m"), booked);
  if (limit && quantityOf(limit, kWhole) != thousandths) {
    limit.warn("is no ceiling on a host: a pod gets its request as a share");
  }
}

void translateMemory(const SourceField& request, const SourceField& limit, Draft& role) {
  const SourceField& booked = limit ? limit : request;
  if (!booked) {
    return;
  }
  const std::int64_t bytes = quantityOf(booked);
  if (bytes > 0 && bytes < (1 << 20)) {
    booked.refuse(inQuotes(booked.text()) + " is less than 1Mi, in which nothing runs",
                  "A bare number is bytes, and m is thousandths. Write a size as 512Mi or 16Gi.");
  }
  role.set({"resources", "memory"}, bytes, booked);
  if (!limit && bytes > 0) {
    request.warn("is also the pod's limit on a host");
  } else if (request && quantityOf(request) != bytes) {
    request.warn("is ignored: a pod books its memory limit");
  }
}

void translateDeadline(const SourceField& seconds, Draft& job) {
  if (seconds.count(1) == 0) {
    seconds.refuse("must be at least 1");
  }
  job.copyCount({"deadline"}, seconds);
}

void translateManager(const SourceField& managedBy, const std::vector<std::string>& operators,
                      Draft& job) {
  if (!isAmong(managedBy.text(), operators)) {
    job.copyText({"managedBy"}, managedBy);
  }
}

void translateRetries(const SourceField& limit, std::int64_t otherwise, Draft& job) {
  // The most that a job may have. Manifests write 2147483647 for no limit.
  constexpr std::int64_t kEndless = 1'000'000;
  job.set({"retries"}, std::min(limit.count(otherwise), kEndless), limit);
}

void warnOfTimeToLive(const SourceField& seconds) {
  seconds.warn("is ignored: an ended job and its output are kept");
}

std::vector<std::string> exitCodes(int first, int last) {
  std::vector<std::string> codes;
  for (int code = first; code <= last; ++code) {
    codes.push_back(concat(code));
  }
  return codes;
}

}  // namespace rota::manifests
