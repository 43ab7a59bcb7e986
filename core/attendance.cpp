#include "core/attendance.h"

namespace rota {

void Attendance::arrive(const ClientId& client) {
  ++connections_[client];
  if (const auto expected = dueBack_.extract(client)) {
    deadlines_.erase({expected.mapped(), client});
  }
}

bool Attendance::leave(const ClientId& client) {
  return --connections_.at(client) == 0 && connections_.erase(client) == 1;
}

void Attendance::expectBack(const ClientId& client, Micros now) {
  dueBack_[client] = now + kClientGrace;
  deadlines_.emplace(now + kClientGrace, client);
}

std::optional<Micros> Attendance::nextDeadline() const {
  return deadlines_.empty() ? std::nullopt : std::optional(deadlines_.begin()->first);
}

std::vector<ClientId> Attendance::takeOverdue(Micros now) {
  std::vector<ClientId> clients;
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    dueBack_.erase(clients.emplace_back(deadlines_.begin()->second));
    deadlines_.erase(deadlines_.begin());
  }
  return clients;
}

}  // namespace rota
