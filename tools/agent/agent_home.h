#pragma once

#include <kj/io.h>

#include <filesystem>

namespace rota {

/// An agent's directory, locked. Attempts are named by job id, so once it has served one node of
/// one controller it can serve no other.
class AgentHome {
 public:
  /// Throws ProgramError if it is in use, or is not for this node of the home with that id.
  AgentHome(std::filesystem::path path, std::string controllerHome, std::string node);

  /// Random, and kept from bind() on.
  const std::string& id() const { return id_; }

  /// Records on disk whom it serves, unless that is done.
  void bind();

 private:
  void readBinding();

  std::filesystem::path path_;
  std::filesystem::path file_ = path_ / "membership";
  std::string controllerHome_;
  std::string node_;
  std::string id_;
  bool bound_ = false;
  kj::AutoCloseFd lock_;
};

}  // namespace rota
