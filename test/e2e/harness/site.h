#pragma once

#include "core/wording.h"
#include "test/e2e/harness/child.h"
#include "test/e2e/harness/json.h"
#include "test/paths.h"

namespace rota::e2e {

/// A shell command that waits until the test calls release().
inline const std::string kUntilReleased = "until [ -e released ]; do sleep 0.01; done";

/// A pod that runs until it is stopped, and leaves its pid for processIn("pid").
inline const std::string kSleeper = "echo $$ >pid; exec sleep 600";

/// A temporary home and working directory, and the programs as a user runs them there.
///
/// It kills all descendants of this process as it goes, so there can be only one at a time. Calls
/// that return no Result throw when a program fails.
class Site {
 public:
  Site();
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  /// `words` begins with the name of one of Rota's programs.
  Invocation invocation(Words words) const;
  Result run(Words words) const { return Child(invocation(std::move(words))).finish(); }

  // These run `rota`.
  Child start(const Words& arguments) const { return Child(invocation(Words{"rota"} + arguments)); }
  Result rota(const Words& arguments) const { return start(arguments).finish(); }
  std::string ok(const Words& arguments) const;
  Json json(const Words& arguments) const { return Json(ok(arguments + Words{"--json"})); }
  Json show(const std::string& job) const { return json({"show", job}); }
  Json events(const Words& arguments = {}) const;
  void await(const std::string& job, const std::string& goal) const;

  /// These return the job's id.
  std::string submit(const std::string& script, const Words& flags = {}) const;
  std::string submitFile(const std::string& text) const;

  /// Whether the node has all its resources free, and no pod.
  bool isIdle() const;

  /// With 8 CPUs and 2 GPUs. Returns at once.
  void spawnController(const Words& flags = {});
  void startController(const Words& flags = {});
  void killController();
  void restartController(const Words& flags = {});

  /// The running controller's --listen.
  std::string address() const { return json({"status"}).fields("listen"); }

  /// The file NAME.pem of the working directory, made by `rota credential create` with `flags`.
  Path credential(const std::string& name, const Words& flags) const;

  /// Has later commands use this credential, and TLS to the controller or to `through`.
  void connectWith(const Path& credential, const std::string& through = "");
  void connectLocally() { env.erase("ROTA_ADDRESS"); }

  /// With 4 CPUs and 2 GPUs, a home and a credential of its own, and the controller's address,
  /// unless `flags` say otherwise.
  Invocation agentInvocation(const std::string& node, const Words& flags = {}) const;

  /// Returns once the controller has had its report.
  void startAgent(const std::string& node, const Words& flags = {});
  void killAgent(const std::string& node);

  Json node(const std::string& name) const { return json({"nodes"}).where("name", name)["0"]; }
  void awaitNode(const std::string& name, const std::string& state) const;

  /// Has later controllers and their shims obey this fault; faults/faults.cpp lists them.
  void setFault(const std::string& name, const std::string& value);
  void clearFault(const std::string& name) const { std::filesystem::remove(faults / name); }

  /// Kills every process at once, and changes the boot id.
  void reboot();

  /// Cuts each file of the home to the length at which it was last synced, under any fault.
  void dropUnsyncedWrites() const;

  /// Copies the programs to where every account can run them.
  void sharePrograms();

  // Files of the working directory, which all accounts can write to.
  std::string read(const std::string& name) const;
  void write(const std::string& name, const std::string& content) const;
  void release() const { write("released", ""); }

  /// Waits until the file has a whole line, and returns its first.
  std::string lineIn(const std::string& name) const;
  ProcessId processIn(const std::string& name) const;

  const Path root;
  const Path work = root / "work";
  const Path faults = root / "faults";
  Path home = root / "home";

  // For the programs that are started from now on.
  std::map<std::string, std::string> env;
  std::string account;
  Path programs = binDir();

  std::unique_ptr<Child> controller;
  std::map<std::string, std::unique_ptr<Child>> agents;  // By node.

 protected:
  void killEverything();

 private:
  bool faulty_ = false;
  int boots_ = 0;
};

ProcessId parentOf(const ProcessId& process);
void awaitEnd(const ProcessId& process);

}  // namespace rota::e2e
