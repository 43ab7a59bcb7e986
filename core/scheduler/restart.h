#pragma once

#include "core/scheduler/fit.h"
#include "core/transaction.h"

namespace rota {

/// Reserves the room of a gang that has failed and is soon to run again, with a bad node replaced.
/// If the gang cannot be made whole at once, it keeps nothing.
void keepRoomForRestart(Transaction& txn, JobId id, const NodeOrder& order);

}  // namespace rota
