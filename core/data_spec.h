#pragma once

// The checks of mounts, copies and secrets. Each stops at the first problem, as checking.h does.

#include "core/checking.h"
#include "core/schema/storage.h"

namespace rota {

void resolveData(JobSpec& spec);
void resolveStorage(Storage& storage, const checking::Path& field);
void resolveSecret(StoreSecret& secret, const checking::Path& field);
void checkSecretName(const std::string& name, const checking::Path& field);

}  // namespace rota
