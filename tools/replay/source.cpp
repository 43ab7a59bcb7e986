#include "tools/replay/source.h"

#include <fstream>

#include "core/wording.h"
#include "store/stored_history.h"
#include "tools/common/program.h"
#include "tools/replay/export_file.h"
#include "tools/replay/progress.h"

namespace rota {
namespace {

constexpr const char* kWhatToGive =
    "Give the directory that rotad has as --home, a copy of it, or a file from `export`.";

std::unique_ptr<StoredHistory> openHome(const std::filesystem::path& home) {
  try {
    return openHistory(home);
  } catch (const NoStore& error) {
    throw ProgramError(kExitUsage, error.what(),
                       std::filesystem::exists(home / "FORMAT")
                           ? "This is the store itself. Give the directory above it."
                           : kWhatToGive);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::permission_denied) {
      throw;
    }
    throw ProgramError(kExitFailed, error.what(),
                       "Only the controller's own account and root can read its store.");
  }
}

std::unique_ptr<ExportedLog> openExport(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  }
  try {
    return std::make_unique<ExportedLog>(file, is_regular_file(path) ? file_size(path) : 0);
  } catch (const std::invalid_argument& error) {
    throw ProgramError(kExitUsage, concat(path.string(), ": ", error.what()), kWhatToGive);
  }
}

}  // namespace

Source::Source(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path)) {
    auto store = openHome(path);
    store_ = store.get();
    end_ = store->end();
    owned_ = std::move(store);
  } else if (std::filesystem::exists(path)) {
    auto log = openExport(path);
    end_ = log->end();
    owned_ = std::move(log);
  } else {
    throw ProgramError(kExitUsage, concat(path.string(), " is not a directory or a file"),
                       kWhatToGive);
  }
  history_ = owned_.get();
}

Source::Source(std::unique_ptr<History> history, Position end)
    : owned_(std::move(history)), history_(owned_.get()), end_(end) {}

void Source::scanEvents(Position after, std::optional<JobId> job,
                        const std::function<bool(Event&&)>& visit) const {
  Progress progress("replaying", after, showsProgress_ ? end_ : after);
  history_->scanEvents(after, job, [&](Event&& event) {
    progress.reached(event.position);
    return visit(std::move(event));
  });
}

}  // namespace rota
