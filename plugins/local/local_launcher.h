#pragma once

#include <filesystem>

#include "core/launcher.h"

struct uv_loop_s;

namespace rota {

/// Runs attempts on this machine, each under a shim of its own. docs/pods.md is the manual.
///
/// One launcher at a time may use a directory. It raises the process's limit on open files, since
/// it keeps one for each running pod. Once it is destroyed, run the loop so that its handles close.
class LocalLauncher : public Launcher {
 public:
  struct Health {
    std::string command{};  // For the shell. Empty: the node is always healthy.
    Micros timeout = 60 * kSecond;
    Micros interval = 30 * kSecond;  // Between checks while the node is unhealthy.
  };

  /// Amounts that are unset are detected.
  struct Options {
    std::filesystem::path directory;    // Made if missing. Pods' owners must be able to reach it.
    std::filesystem::path shim;         // The rota-shim program.
    std::optional<std::int64_t> cpu{};  // Thousandths.
    std::optional<std::int64_t> memory{};
    std::optional<std::uint32_t> gpus{};
    std::vector<Amount> custom{};
    std::int64_t outputLimit = std::int64_t{4} << 30;  // Of an attempt's two streams together.
    std::string name{};     // Empty: the host's, when the directory was first used.
    std::string address{};  // Where other pods reach this node's. Empty: localhost.
    std::vector<Variable> labels{};
    Health health{};
    std::optional<PortRange> ports{};  // To book for pods. Unset: a range of its own.

    /// Where warm workers find the controller: its home, or HOST:PORT. Empty: it runs none.
    std::string controller{};
  };

  /// Throws if the directory cannot be used or the shim cannot be run.
  LocalLauncher(uv_loop_s* loop, const Options& options, ReportSink& sink);
  ~LocalLauncher() override;

  void start(const Launch& launch) override;
  void stop(const AttemptKey& key, Reason reason) override;
  void forget(const AttemptKey& key) override;
  void survey(const std::vector<std::string>& hostPaths) override;
  void pruneOutput(const KeepLimit& limit) override;
  void serve(const PodAccess& access) override;
  [[nodiscard]] std::unique_ptr<PodSession> openSession(const SessionRequest& request) override;

  /// Throws if a record has a newer format than this build reads.
  void recover() override;

  void readOutput(const OutputCursor& cursor, std::size_t limit,
                  std::function<void(OutputChunk)> done) override;
  [[nodiscard]] Subscription watchOutput(const AttemptKey& key,
                                         std::function<void()> changed) override;
  void sample(const std::function<void(NodeSample)>& done) override;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rota
