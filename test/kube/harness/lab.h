#pragma once

#include "test/e2e/harness/child.h"

namespace rota::e2e {

enum class Tier {
  api,   ///< A control plane alone. The test makes nodes, and plays their kubelet.
  node,  ///< Two nodes, node1 and node2, that really run pods.
};

/// The cluster of one test; test/kube-lab/README.md says which that is. While it lives, this
/// thread is in the cluster's network, and so are the threads and programs that it starts.
class Lab {
 public:
  /// Skips the test if there can be no such cluster, or fails it where CI must have one.
  Lab(Tier tier, bool own);
  Lab(const Lab&) = delete;
  Lab& operator=(const Lab&) = delete;
  ~Lab();

  /// An admin's.
  const Path& kubeconfig() const { return kubeconfig_; }

  /// Whether it is a cluster that the user named, and no kube-lab.
  bool isForeign() const { return folder_.empty(); }

  /// Waits until no other test holds most of the nodes' CPUs, and keeps those waiting that want to.
  void reserveNodes();

  /// For good. Only in a lab of the test's own.
  void killNode(const std::string& name) const;

  /// Puts an image on every node, and returns its reference. `recipe` gives the command that writes
  /// the archive. That runs only when one of the `inputs` has changed, and a lab loads it once.
  using Recipe = std::function<Words(const std::string& reference, const Path& archive)>;
  std::string image(const std::string& name, const std::vector<Path>& inputs,
                    const Recipe& recipe) const;

  /// Runs a command in the machine's own network, for as long as it takes.
  Result runOutside(const Words& words) const;

  /// With this process's environment. The program is looked for on the PATH and among the lab's.
  static Invocation command(const Words& words);

 private:
  void start(Tier tier);
  void mustRunOutside(const Words& words) const;

  local::Fd outside_;
  local::Fd inside_;
  local::Fd turn_;
  Path folder_;
  Path kubeconfig_;
  bool own_ = false;
};

/// Ends the test as skipped, from any depth.
[[noreturn]] void skipTest(const std::string& why);

}  // namespace rota::e2e
