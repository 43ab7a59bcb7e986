#pragma once

#include <iomanip>
#include <sstream>

#include "core/wording.h"
#include "tools/common/status_text.h"
#include "tools/replay/schema/answers.h"

namespace rota {

/// position 340 (2026-03-01 09:30:00)
inline std::string pointText(const Point& point) {
  return point.position == 0 ? "the start"
                             : concat("position ", point.position, " (", timeText(point.time), ")");
}

/// To the millisecond, or past ten seconds to the second.
inline std::string lengthText(Micros length) {
  const Micros unit = length < 10 * kSecond ? kSecond / 1000 : kSecond;
  return formatDuration((length + unit / 2) / unit * unit);
}

inline std::string withDecimals(double number, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << number;
  return text.str();
}

}  // namespace rota
