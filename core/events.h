#pragma once

// Questions about events.

#include "core/schema/events.h"

namespace rota {

template <typename... Bodies>
bool isA(const Event& event) {
  return (std::holds_alternative<Bodies>(event.body) || ...);
}

/// The node that the event is about, or null.
inline const std::string* nodeOf(const Event& event) {
  return std::visit(
      [](const auto& body) -> const std::string* {
        if constexpr (requires { body.node; }) {
          return &body.node;
        }
        return nullptr;
      },
      event.body);
}

}  // namespace rota
