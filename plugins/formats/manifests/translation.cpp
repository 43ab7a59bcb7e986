#include "plugins/formats/manifests/translation.h"

#include <algorithm>
#include <cmath>

#include "plugins/formats/kubernetes_quantity.h"
#include "plugins/formats/text.h"

namespace rota::manifests {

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
  const auto amount = parseKubernetesQuantity(text, static_cast<double>(scale));
  if (!amount) {
    field.refuse(inQuotes(text) + " is not a quantity, such as 2, 500m or 16Gi");
  }
  if (*amount >= 0x1p53) {
    field.refuse(inQuotes(text) + " is too large");
  }
  return std::llround(*amount);
}

std::int64_t memoryOf(const SourceField& field) {
  const std::int64_t bytes = quantityOf(field);
  if (bytes > 0 && bytes < (1 << 20)) {
    field.refuse(inQuotes(field.text()) + " is less than 1Mi, in which nothing runs",
                 "A bare number is bytes, and m is thousandths. Write a size as 512Mi or 16Gi.");
  }
  return bytes;
}

void translateCpu(const SourceField& request, const SourceField& limit, Draft& role) {
  const SourceField& booked = request ? request : limit;
  if (!booked) {
    return;
  }
  const std::int64_t thousandths = quantityOf(booked, kWhole);
  role.set({"resources", "cpu"}, concat(thousandths, "m"), booked);
  if (limit && quantityOf(limit, kWhole) != thousandths) {
    limit.warn("is no ceiling: a pod gets its request as a share");
  }
}

void translateMemory(const SourceField& request, const SourceField& limit, Draft& role) {
  const SourceField& booked = limit ? limit : request;
  if (!booked) {
    return;
  }
  const std::int64_t bytes = memoryOf(booked);
  role.set({"resources", "memory"}, bytes, booked);
  if (!limit && bytes > 0) {
    request.warn("is also the pod's limit");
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
