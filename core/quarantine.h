#pragma once

// Finds the nodes that make jobs fail.

#include "core/transaction.h"

namespace rota {

/// The nodes on which a gang failed before it finished without them. None unless it has finished.
std::vector<std::string> nodesAtFault(const Gang& gang);

/// Counts the job against the node, and quarantines the node if enough have been.
void suspect(Transaction& txn, const std::string& name, JobId job);

}  // namespace rota
