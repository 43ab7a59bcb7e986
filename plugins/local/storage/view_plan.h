#pragma once

#include <set>

#include "plugins/local/common/posix.h"

namespace rota::local {

/// Works out how bubblewrap can show the host's files with a pod's mounts on top.
///
/// A mount point that the host lacks cannot be made there. So the pod gets the folder that should
/// hold it rebuilt: a tmpfs, with each of the real folder's entries mounted in it.
///
/// Use it as the pod's owner only: it follows the paths that it is given.
class ViewPlan {
 public:
  /// `source` has no links in it. Add a folder before what lies in it. Throws on failure.
  void mount(const Path& source, const Path& target, bool readOnly);

  /// Puts this folder of the host back, if a mount hides it.
  void uncover(const Path& folder);

  std::vector<std::string> bwrapArguments() const;

 private:
  struct Bind {
    Path source;
    Path target;
    bool readOnly = false;
  };

  /// Where a path in the pod leads.
  struct Destination {
    Path path;
    Path existing;  // The part of it that is there.
  };

  const Bind& bindOver(const Path& inPod) const;
  Path onHost(const Path& inPod) const;
  Destination follow(const Path& inPod) const;
  void makeMountPoint(const Destination& destination, bool isFolder);
  bool isScratch(const Path& folder) const;
  void addEntries(const Path& folder, std::vector<std::string>& arguments) const;

  std::vector<Bind> binds_{{"/", "/"}};
  std::set<Path> rebuilt_;
};

}  // namespace rota::local
