#pragma once

// What the launcher asks rota-shim about a node's storage. common/protocol.h has the answers.

#include <span>

namespace rota::local {

/// Tries what a pod would need, as an account without privilege.
void runStorageProbe();

void runPathSurvey(std::span<char*> paths);

}  // namespace rota::local
