#pragma once

#include "plugins/local/storage/view_plan.h"

namespace rota::local {

/// A pod's mount namespace and, for any owner but root, then the user namespace that goes with it.
/// Empty: the host's own.
using View = std::vector<Fd>;

/// Has bubblewrap make the namespaces, and outlives it. So no wrapper stands between a pod's
/// processes and its shim. Call it as the owner. Throws on failure.
View makeView(const ViewPlan& plan);

/// Moves this process, which must be the owner's, into the view, where no program can gain
/// privilege. Returns false with errno set.
bool enterView(const View& view);

}  // namespace rota::local
