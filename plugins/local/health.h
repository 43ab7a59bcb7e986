#pragma once

#include "plugins/local/common/layout.h"
#include "plugins/local/helper.h"
#include "plugins/local/local_launcher.h"
#include "plugins/local/loop.h"

namespace rota::local {

/// The node's health, as its health command last found it. One check runs at a time, and answers
/// everyone who waits. While there is a problem, which outlasts a restart, it checks by itself.
class Health {
 public:
  /// Called from the loop. `problem` is empty if the check passed.
  using Answer = std::function<void(const std::string& problem)>;

  /// `changed` is called from the loop when a problem comes or goes, before the answers. Throws if
  /// `shim` cannot be run.
  Health(uv_loop_s* loop, LocalLauncher::Health settings, Path shim, const Layout& layout,
         std::function<void()> changed);
  ~Health();

  bool hasCommand() const { return !settings_.command.empty(); }
  const std::string& problem() const { return problem_; }

  /// A check that is under way will do, unless something has failed since it began.
  void checkBeforeLaunch(Answer answer);

  /// Only a check that begins after this call will do.
  void checkAfterFailure(Answer answer);

 private:
  struct Checker;

  void begin();
  void takeResult();
  void finish(const std::string& problem);
  void remember() const;

  uv_loop_s* loop_;
  LocalLauncher::Health settings_;
  Path shim_;
  Path file_;
  std::function<void()> changed_;
  std::string problem_;
  bool running_ = false;
  std::vector<Answer> forThis_;
  std::vector<Answer> forNext_;
  Timer next_;
  std::unique_ptr<Checker> checker_;
};

}  // namespace rota::local
