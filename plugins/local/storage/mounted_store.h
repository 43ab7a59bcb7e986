#pragma once

#include "plugins/local/storage/rclone.h"

namespace rota::local {

/// An rclone that serves one object store on a FUSE mount, until this object goes.
///
/// rclone mounts only through fusermount, which is setuid and wants a /dev/fuse that everyone may
/// open. So the keeper mounts, and rota-shim stands in for fusermount to hand over the device.
class MountedStore {
 public:
  struct Setup {
    std::string remote;  // SECRET:BUCKET/PREFIX
    Path point;
    Fd device;     // From mountFuse().
    Path scratch;  // A folder to make, for what is not uploaded yet.
    bool readOnly = false;
  };

  /// Returns once the store has been listed. Call it as the owner; `shim` is the open rota-shim
  /// program. Throws on failure.
  MountedStore(const Launch& launch, Setup setup, const Fd& shim);

  const std::string& remote() const { return remote_; }

  /// Call it now and then, since the log is kept in memory.
  void forgetLog() const { server_->forgetLog(); }

  /// Returns once all that was written is in the store. Throws if rclone keeps failing at that.
  void awaitUploads();

 private:
  bool hasUploadsLeft() const;

  std::string remote_;
  Rclone rclone_;
  Path notes_;
  std::optional<Tool> server_;
};

/// Whether rota-shim was run under this name by rclone.
bool isFusermount(const Path& program);
int runAsFusermount();

}  // namespace rota::local
