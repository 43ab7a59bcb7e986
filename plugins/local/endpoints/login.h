#pragma once

namespace rota::local {

/// In sshd's and a login's environment: /proc/PID of the pod's rota-endpoints, which has all that a
/// login inherits.
inline constexpr const char* kLoginVariable = "ROTA_LOGIN";

/// sshd runs this program as the owner's shell, with "-c COMMAND" or nothing. Takes on the pod's
/// environment and umask, and becomes the real shell. Throws on failure.
[[noreturn]] void becomeLogin(const char* pod, char** arguments);

}  // namespace rota::local
