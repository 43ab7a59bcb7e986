#pragma once

#include "rpc/schema/api.h"

namespace rota {

/// Answers User.readJob for `user`.
JobFileReply readJobFor(const JobFileRequest& request, const std::string& user);

}  // namespace rota
