#pragma once

#include <filesystem>
#include <optional>

#include "core/schema/status.h"
#include "rpc/tls/openssl.h"

namespace rota::tls {

struct Failure;

/// A credential as its holder has it: a key, its certificate, and the CA's.
class Bundle {
 public:
  /// Throws std::invalid_argument, naming the file and what is wrong with it.
  explicit Bundle(const std::filesystem::path& file);

  /// What the certificate says. The controller goes by its own record.
  const std::string& name() const { return name_; }
  bool isForNode() const { return forNode_; }

  /// The id of the home that issued it.
  const std::string& home() const { return home_; }

  /// The client's side of a connection, which accepts that home's controller alone.
  Owned<SSL> connectAsUser() const;
  Owned<SSL> connectAsNode() const;

  /// If the connection failed because the credential is no good at `address`, says why.
  std::optional<Refusal> explain(const Failure& failure, const std::string& address) const;

 private:
  std::filesystem::path file_;
  std::string name_;
  bool forNode_ = false;
  std::string home_;
  Owned<SSL_CTX> context_;
};

}  // namespace rota::tls
