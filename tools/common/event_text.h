#pragma once

#include "core/schema/events.h"

namespace rota {

/// One printable line, without its newline: position, local time, job, type and what happened.
std::string eventText(const Event& event);

}  // namespace rota
