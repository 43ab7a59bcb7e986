#pragma once

#include "rpc/schema/api.h"
#include "rpc/server/promises.h"

namespace rota {

inline constexpr std::size_t kMaxCursors = 256;

/// Answers User.output.
kj::Promise<OutputReply> readOutput(Engine& engine, EventWaiters& waiters, const Caller& caller,
                                    const OutputRequest& request);

/// The end of the pod's stdout, then of its stderr.
kj::Promise<std::vector<std::string>> lastLinesOf(const Engine& engine, const PodStatus& pod);

}  // namespace rota
