// The ways into a running attempt, through its shim: endpoints and sessions.

#include <spdlog/spdlog.h>

#include "core/wording.h"
#include "plugins/local/attempts.h"
#include "plugins/local/common/protocol.h"

namespace rota::local {
namespace {

constexpr const char* kOldShim =
    "the pod was started by an older Rota, and has to be restarted first";

}  // namespace

void Attempts::serve(const PodAccess& access) {
  Attempt* attempt = find(attemptName(access.key));
  if (attempt != nullptr && !attempt->record.exit) {
    attempt->access = std::make_unique<PodAccess>(access);
    sendAccess(*attempt);
  }
}

std::unique_ptr<PodSession> Attempts::openSession(const SessionRequest& request) {
  try {
    const Attempt* attempt = find(attemptName(request.key));
    if (attempt == nullptr || !attempt->shim) {
      return failedSession(loop_, "the pod is not running");
    }
    if (!attempt->record.listens) {
      return failedSession(loop_, kOldShim);
    }
    return openShimSession(loop_, settings_.layout.socket(attempt->record.offer.tag), request);
  } catch (const std::exception& error) {
    return failedSession(loop_, concat("the pod cannot be reached: ", error.what()));
  }
}

void Attempts::sendAccess(Attempt& attempt) {
  if (!attempt.access || !attempt.shim || !attempt.record.startedAt) {
    return;
  }
  const auto access = std::move(attempt.access);
  if (!attempt.record.listens) {
    setEndpoints(attempt, refuseAll(*access, kOldShim));
    return;
  }
  try {
    if (!attempt.link) {
      attempt.link = std::make_unique<ShimLink>(
          loop_, settings_.layout.socket(attempt.record.offer.tag), [](auto&& /*reply*/) {});
    }
    attempt.link->send({.access = *access});
  } catch (const std::system_error& error) {
    // A shim that is about to record its exit has no socket any more.
    if (error.code() != std::errc::no_such_file_or_directory) {
      spdlog::warn("attempt {} cannot be told of its endpoints: {}", attemptName(access->key),
                   error.what());
    }
  }
}

void Attempts::readEndpoints(Attempt& attempt) {
  if (!attempt.shim || !attempt.record.startedAt) {
    return;
  }
  const Path path = settings_.layout.endpointReports(attempt.record.offer.key);
  try {
    if (const auto packed = readFile(path)) {
      setEndpoints(attempt, FoundAttempt::unpack(*packed).endpoints);
    }
  } catch (const std::exception&) {
    spdlog::warn("{} is damaged", path.string());
  }
}

void Attempts::setEndpoints(Attempt& attempt, std::vector<EndpointReport> endpoints) {
  if (endpoints != attempt.endpoints) {
    attempt.endpoints = std::move(endpoints);
    listener_.endpoints(attempt.record.offer.key, attempt.endpoints);
  }
}

}  // namespace rota::local
