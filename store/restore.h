#pragma once

#include <filesystem>

#include "core/restore.h"
#include "store/layout.h"

namespace rota {

/// A store that lacks its home's latest events bears a mark, until a controller has logged that.
void markForRestore(const store::Layout& layout, const Restore& restore);
std::optional<Restore> restoreMarkOf(const std::filesystem::path& home);
void clearRestoreMark(const std::filesystem::path& home);

/// Throws Corruption if replaceStore() would refuse the backup as damaged.
void requireRestorable(const std::filesystem::path& backup);

/// Whether replaceStore() was cut off with no store in place.
bool isHalfRestored(const std::filesystem::path& home);

struct Replacement {
  Position position = 0;
  Micros time = 0;
  std::uint64_t unfinishedJobs = 0;
  std::filesystem::path oldStore;  // The folder that now has it. Empty if there was none.
};

/// Checks the store of `backup`, and puts a marked copy of it in place of that of `home`. The
/// caller holds the home's lock. Throws, with the old store in its place, unless all of it can be
/// done.
Replacement replaceStore(const std::filesystem::path& home, const std::filesystem::path& backup,
                         JobId lastJob);

}  // namespace rota
