#pragma once

#include <filesystem>

namespace rota::store {

/// Raise it when an older Rota would misread what this one writes.
inline constexpr unsigned kFormatVersion = 3;

/// The files of a store. docs/storage.md describes them.
struct Layout {
  static Layout ofHome(const std::filesystem::path& home) { return {home / "store"}; }

  std::filesystem::path format() const { return root / "FORMAT"; }
  std::filesystem::path database() const { return root / "db"; }
  std::filesystem::path snapshots() const { return root / "snapshots"; }
  std::filesystem::path syncMark() const { return root / "synced"; }
  std::filesystem::path ballast() const { return root / "ballast"; }
  std::filesystem::path backups() const { return root / "outgoing"; }

  std::filesystem::path root;
};

void writeFormat(const Layout& layout);

/// Returns the store's version. Throws unless this build can read it.
unsigned checkFormat(const Layout& layout);

}  // namespace rota::store
