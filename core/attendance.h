#pragma once

#include "core/state.h"

namespace rota {

/// How long an attached client has to come back after a restart, or silence.
inline constexpr Micros kClientGrace = 60 * kSecond;

/// Which clients of attached jobs are connected, and by when the others must be. It is not logged.
/// Times are on the log clock.
class Attendance {
 public:
  void arrive(const ClientId& client);

  /// Says whether that was the client's last connection.
  bool leave(const ClientId& client);
  void expectBack(const ClientId& client, Micros now);

  std::optional<Micros> nextDeadline() const;
  std::vector<ClientId> takeOverdue(Micros now);

 private:
  std::map<ClientId, int> connections_;
  std::map<ClientId, Micros> dueBack_;
  std::set<std::pair<Micros, ClientId>> deadlines_;
};

}  // namespace rota
