#include "plugins/local/shim/shim.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "plugins/local/common/record_file.h"
#include "plugins/local/shim/supervisor.h"

namespace rota::local {
namespace {

/// Nothing if the attempt is another shim's, or was withdrawn.
std::optional<AttemptOffer> claim(const RecordFile& file) {
  const auto self = findProcess(getpid());
  if (!self || !file.append({.claim = self->id, .listens = true})) {
    throwErrno("claim the attempt");
  }
  const auto record = file.read();
  return record && record->shim == self->id ? std::optional(record->offer) : std::nullopt;
}

Exit run(const Layout& layout, ShimRequest request, const AttemptOffer& offer,
         const RecordFile& file) {
  const PodCgroups cgroups(offer);
  std::optional<Supervisor> supervisor;
  Exit exit;
  try {
    tagThisProcess(offer.tag);
    cgroups.create(request.launch.booking.resources);
    supervisor.emplace(layout, std::move(request), offer.tag, cgroups, file);
  } catch (const UnfitLaunch& error) {
    exit = {.cause = ExitCause::startFailed, .code = kCannotRun, .message = error.what()};
  } catch (const UnusableAccount& error) {
    exit = {.cause = ExitCause::startFailed, .code = kCannotRun, .message = error.what()};
  } catch (const std::exception& error) {
    exit = {.cause = ExitCause::lost, .message = error.what()};
  }
  // From here a failure must leave no exit record, so that the launcher clears the tree first.
  if (supervisor) {
    exit = supervisor->run();
  }
  cgroups.remove();
  return exit;
}

}  // namespace

int runShim(const Layout& layout, std::string request) noexcept try {
  setsid();
  prctl(PR_SET_NAME, "rota-shim");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  ShimRequest unpacked = ShimRequest::unpack(std::exchange(request, {}));
  const auto file = RecordFile::open(layout.record(attemptName(unpacked.launch.key)));
  const auto offer = file ? claim(*file) : std::nullopt;
  if (!file || !offer) {
    return 0;
  }
  const AttemptNote end{.exit = run(layout, std::move(unpacked), *offer, *file)};
  // Copy-on-write file systems cannot promise the room that was set aside.
  while (!file->append(end)) {
    if (errno != ENOSPC && errno != EDQUOT) {
      return 1;
    }
    sleep(1);
  }
  return 0;
} catch (const std::exception&) {
  return 1;
}

}  // namespace rota::local
