#pragma once

#include <kj/io.h>

#include <filesystem>

namespace rota {

inline constexpr const char* kSocketName = "rota.sock";
inline constexpr const char* kCallsSocketName = "calls.sock";

/// The largest message that a controller reads.
inline constexpr std::size_t kMaxMessageBytes = std::size_t{32} << 20;

// Both throw std::system_error, and take a home whose path is too long for a socket's address.

kj::AutoCloseFd connectToHome(const std::filesystem::path& home);

/// Replaces a socket that was left behind, so hold the home's lock. The socket does not block.
kj::AutoCloseFd listenInHome(const std::filesystem::path& home, std::filesystem::perms mode,
                             const char* name = kSocketName);

}  // namespace rota
