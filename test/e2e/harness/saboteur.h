#pragma once

#include <chrono>

#include "test/e2e/harness/site.h"

namespace rota::e2e {

/// Kills, terminates and freezes a site's running daemons, and brings each back after a while.
/// Outages overlap, and one may hit a daemon that is still starting.
///
/// A daemon is named by its node, or kController. Time passes only in waitFor(), which throws if
/// a daemon ends by itself or badly.
class Saboteur {
 public:
  using Millis = std::chrono::milliseconds;

  static constexpr const char* kController = "";

  /// `controllerFlags` must name the address at which the agents have joined.
  Saboteur(Site& site, Words controllerFlags);

  /// The daemon must be up. After SIGSTOP it goes on, and after any other signal it starts anew.
  void strike(const std::string& daemon, int signal, Millis outage);

  bool isUp(const std::string& daemon) const { return !outages_.contains(daemon); }
  bool areAllUp() const { return outages_.empty(); }

  /// As until(), and ends each outage when it is due.
  void waitFor(const std::string& what, const std::function<bool()>& condition);

 private:
  struct Outage {
    int signal;
    std::chrono::steady_clock::time_point end;
  };

  Child& processOf(const std::string& daemon) const;
  void tend(const std::string& daemon);

  Site& site_;
  Words controllerFlags_;
  std::map<std::string, Invocation> agents_;
  std::map<std::string, Outage> outages_;
};

}  // namespace rota::e2e
