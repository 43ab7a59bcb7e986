#include "plugins/kubernetes/pod_programs/account.h"

#include <algorithm>

#include "core/wording.h"
#include "plugins/kubernetes/tools/layout.h"
#include "plugins/local/common/posix.h"

namespace rota::kube {
namespace {

constexpr std::size_t kNameField = 0, kIdField = 2, kHomeField = 5;

std::string_view fieldOf(std::string_view line, std::size_t number) {
  for (; number > 0; --number) {
    const std::size_t colon = line.find(':');
    line = colon == std::string_view::npos ? "" : line.substr(colon + 1);
  }
  return line.substr(0, line.find(':'));
}

/// Empty if no line has that value in that field.
std::string_view lineWith(const std::string& table, std::size_t field, const std::string& value) {
  const auto lines = local::split(table, '\n');
  const auto found = std::ranges::find_if(
      lines, [&](std::string_view line) { return fieldOf(line, field) == value; });
  return found == lines.end() ? "" : *found;
}

}  // namespace

std::string passwdWith(const std::string& passwd, OwnerAccount account) {
  const std::string_view ofUid = lineWith(passwd, kIdField, concat(account.uid));
  if (account.name == "root" && !ofUid.empty()) {
    return passwd;
  }
  account.name = account.name == "root" ? "rota" : account.name;
  if (account.home.empty()) {
    account.home = fieldOf(ofUid, kHomeField).size() > 1 ? fieldOf(ofUid, kHomeField) : kSpareHome;
  }
  // First, since a look-up takes the first that matches.
  std::string result = concat(account.name, ":x:", account.uid, ":", account.gid,
                              "::", account.home, ":", account.shell, "\n");
  for (const std::string_view line : local::split(passwd, '\n')) {
    if (fieldOf(line, kNameField) != account.name) {
      result += concat(line, "\n");
    }
  }
  return result;
}

std::string groupWith(const std::string& group, const OwnerAccount& account) {
  if (!lineWith(group, kIdField, concat(account.gid)).empty()) {
    return group;
  }
  const bool isTaken = account.name == "root" || !lineWith(group, kNameField, account.name).empty();
  return concat(isTaken ? "rota" : account.name, ":x:", account.gid, ":\n", group);
}

}  // namespace rota::kube
