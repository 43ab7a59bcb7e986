#pragma once

#include "rpc/schema/api.h"
#include "rpc/server/session.h"

namespace rota {

struct OpenBackup {
  BackupReply reply;
  capnp::Capability::Client files = nullptr;  // A wire::Backup, unless it is refused.
};

kj::Promise<OpenBackup> openBackup(const std::shared_ptr<Session>& session);

}  // namespace rota
