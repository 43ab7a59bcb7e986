#pragma once

#include "plugins/local/common/layout.h"

namespace rota::local {

/// The ports that a node books for its pods. No other daemon of the host chooses them while this
/// exists, whatever its account.
struct PortClaim {
  PortRange range;  // Empty if the host has none left.
  std::vector<Fd> locks;
};

/// Takes `given` whoever has it, or else finds a range: the node's last one, if that is free.
PortClaim claimPorts(const Layout& layout, const std::optional<PortRange>& given);

}  // namespace rota::local
