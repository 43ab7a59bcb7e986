#include "core/credentials.h"

#include "core/config.h"
#include "core/wording.h"

namespace rota {
namespace {

bool isMeant(const Credential& credential, const RevokeRequest& request) {
  return credential.serial == request.serial ||
         credential.name == (credential.role == CredentialRole::node ? request.node : request.user);
}

}  // namespace

std::optional<Refusal> decideIssue(Transaction& txn, const Caller& caller,
                                   const Credential& credential) {
  if (auto refusal = refuseUser(caller, "create a credential")) {
    return refusal;
  }
  if (const auto problem = problemWithName(credential.name)) {
    return Refusal{RefusalKind::invalid, *problem};
  }
  if (credential.role > CredentialRole::node || credential.serial.empty() ||
      txn.state().cluster.credentials.contains(credential.serial)) {
    return Refusal{RefusalKind::invalid, "a credential needs a known role and a new serial"};
  }
  txn.emit({}, CredentialIssued{credential, caller.user});
  return std::nullopt;
}

Revocation decideRevoke(Transaction& txn, const Caller& caller, const RevokeRequest& request) {
  Revocation result{.refusal = refuseUser(caller, "revoke a credential")};
  if (result.refusal) {
    return result;
  }
  bool known = false;
  for (const auto& [serial, credential] : txn.state().cluster.credentials) {
    known = known || isMeant(credential, request);
    if (isMeant(credential, request) && !credential.revoked) {
      txn.emit({}, CredentialRevoked{serial, caller.user});
      result.revoked.push_back(credential);
    }
  }
  if (!known) {
    result.refusal = {
        RefusalKind::notFound,
        concat("there is no credential for \"", request.serial, request.user, request.node, "\""),
        "`rota credential list` shows them."};
  }
  return result;
}

}  // namespace rota
