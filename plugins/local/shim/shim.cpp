#include "plugins/local/shim/shim.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "plugins/local/common/record_file.h"
#include "plugins/local/shim/reuse.h"
#include "plugins/local/shim/supervisor.h"

namespace rota::local {
namespace {

Micros cpuTimeOfChildren() {
  rusage use{};
  getrusage(RUSAGE_CHILDREN, &use);
  return (use.ru_utime.tv_sec + use.ru_stime.tv_sec) * kSecond + use.ru_utime.tv_usec +
         use.ru_stime.tv_usec;
}

/// Nothing if the attempt is another shim's, or was withdrawn.
std::optional<AttemptOffer> claim(const RecordFile& file, const ProcessId& self) {
  if (!file.append({.claim = self, .listens = true, .earlierCpuTime = cpuTimeOfChildren()})) {
    throwErrno("claim the attempt");
  }
  const auto record = file.read();
  // With an exit, the claim is that of an earlier request for the same attempt.
  return record && record->shim == self && !record->exit ? std::optional(record->offer)
                                                         : std::nullopt;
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

void recordExit(const RecordFile& file, const Exit& exit) {
  // Copy-on-write file systems cannot promise the room that was set aside.
  while (!file.append({.exit = exit})) {
    if (errno != ENOSPC && errno != EDQUOT) {
      throwErrno("record the exit");
    }
    sleep(1);
  }
}

/// Closes `line` unless the shim is fit for another request.
void serve(const Layout& layout, ShimRequest request, const ProcessId& self, Fd& line) {
  // The keeper of its storage would inherit the line, and runs as the owner.
  if (PodStorage::isNeeded(request.launch)) {
    line.reset();
  }
  const auto file = RecordFile::open(layout.record(attemptName(request.launch.key)));
  const auto offer = file ? claim(*file, self) : std::nullopt;
  if (!file || !offer) {
    return;
  }
  const Exit exit = run(layout, std::move(request), *offer, *file);
  recordExit(*file, exit);
  if (exit.cause == ExitCause::lost) {
    line.reset();
  }
}

}  // namespace

int runShim(const Layout& layout, std::string request, Fd line) noexcept try {
  setsid();
  prctl(PR_SET_NAME, "rota-shim");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const auto self = findProcess(getpid());
  if (!self) {
    return 1;
  }
  for (std::optional next = std::move(request); next; next = awaitRequest(line)) {
    ShimRequest unpacked = ShimRequest::unpack(*next);
    next.reset();
    serve(layout, std::move(unpacked), self->id, line);
  }
  return 0;
} catch (const std::exception&) {
  return 1;
}

}  // namespace rota::local
