#pragma once

// A pod's keeper is the process that mounts and copies for it, so that its shim never waits for a
// file server. It leads a process group, with the tools that it runs.

#include "core/schema/launch.h"
#include "plugins/local/common/posix.h"
#include "plugins/local/shim/account.h"

namespace rota::local {

/// The first byte of a packet from the keeper.
enum class KeeperNews : char {
  trying = 't',     // What it does next, to follow "cannot".
  uploading = 'u',  // The same, while it waits for a mounted store.
  staged = 's',     // It waits until the shim has removed the staging points.
  copying = 'c',    // The mounts are made, and stageIn begins.
  ready = 'r',      // The program may start.
  failed = 'f',     // With the message.
  notFound = 'n',   // The same, for something that does not exist.
  done = 'd',       // It ends.
};

/// What the shim sends: the first after `staged`, and one of the others once the pod's processes
/// are gone.
enum class KeeperOrder : char {
  goOn = 'g',
  upload = 'u',
  copyAndUpload = 'c',
  copyWhatExists = 'e'
};

struct KeeperPlaces {
  Path storage() const { return podFolder / ".storage"; }

  /// Holds the folders on which exports and stores are mounted first.
  Path staging() const { return storage() / "staging"; }

  Path podFolder;
  Path turns;                 // The node's lock file for copies.
  std::vector<Path> visible;  // Folders of Rota's that the pod needs, whatever it mounts.
};

/// Whether the keeper has work after the pod's start.
bool keeperStays(const Launch& launch);

/// In a fresh child of the shim, with the daemon's account. Sends the pod's View on `viewSocket`
/// once the program may start.
[[noreturn]] void runKeeper(const Launch& launch, const Account& owner, const KeeperPlaces& places,
                            int shimSocket, int viewSocket) noexcept;

}  // namespace rota::local
