#pragma once

#include <sys/types.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace rota::local {

class UnusableAccount : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The account that a pod runs as.
class Account {
 public:
  /// `name` is an account's, or in decimal a uid that has none. Throws UnusableAccount if it is
  /// unknown, or if it is another's and this process is not root.
  explicit Account(const std::string& name);

  uid_t uid() const { return uid_; }
  gid_t gid() const { return gid_; }

  /// Takes on its uid and groups for good. Returns false with errno set.
  bool become() const;

 private:
  static constexpr gid_t kNoGroup = 65534;

  uid_t uid_ = 0;
  gid_t gid_ = kNoGroup;
  std::vector<gid_t> groups_;
};

}  // namespace rota::local
