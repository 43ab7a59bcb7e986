#pragma once

#include "core/transaction.h"

namespace rota {

/// Ends each command: places the waiting gangs that fit, by priority and then age. One that does
/// not fit holds up no other.
void schedule(Transaction& txn);

}  // namespace rota
