#pragma once

#include <array>

namespace rota::kube {

/// Goes before the command of a container with a terminal. Kubernetes starts it with no size, and
/// a client that attaches misses what came before, such as a prompt. So the command waits for the
/// size that a client brings, for about 15 s. It holds nothing that Kubernetes would expand.
inline constexpr std::array kTerminalGate{
    "/bin/sh", "-c",
    R"(n=0; while [ "`stty size 2>/dev/null`" = "0 0" ] && [ $n -lt 300 ]; )"
    R"(do sleep 0.05 2>/dev/null; n=$((n + 1)); done; exec "$@")",
    "rota"};

}  // namespace rota::kube
