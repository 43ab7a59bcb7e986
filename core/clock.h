#pragma once

#include <optional>

#include "core/record.h"

namespace rota {

class Clock {
 public:
  virtual ~Clock() = default;

  /// Since 1970. It may jump either way, and is used for display alone.
  virtual Micros wall() const = 0;

  /// Since any fixed moment. It never goes back.
  virtual Micros steady() const = 0;

  /// Asks for one call of Engine::wake() when steady() reaches `when`, in place of any earlier
  /// request. An early call is harmless.
  virtual void wakeAt(std::optional<Micros> when) = 0;
};

}  // namespace rota
