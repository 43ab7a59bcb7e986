#pragma once

#include "core/caller.h"
#include "core/schema/commands.h"
#include "core/transaction.h"

namespace rota {

struct Revocation {
  std::vector<Credential> revoked{};
  std::optional<Refusal> refusal{};
};

std::optional<Refusal> decideIssue(Transaction& txn, const Caller& caller,
                                   const Credential& credential);
Revocation decideRevoke(Transaction& txn, const Caller& caller, const RevokeRequest& request);

}  // namespace rota
