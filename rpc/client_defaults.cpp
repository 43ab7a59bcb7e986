// What a client takes from its process.

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "rpc/client.h"
#include "rpc/unix_socket.h"

namespace rota {
namespace {

constexpr const char* kSystemHome = "/var/lib/rota";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path userHome() {
  if (const std::string home = variable("HOME"); !home.empty()) {
    return home;
  }
  const passwd* account = getpwuid(getuid());
  if (account == nullptr) {
    throw std::runtime_error("neither ROTA_HOME nor HOME is set");
  }
  return account->pw_dir;
}

bool hasSocket(const std::filesystem::path& home) {
  std::error_code hidden;
  return std::filesystem::is_socket(home / kSocketName, hidden);
}

/// umask(2) can only read it by changing it, under the feet of other threads.
std::uint16_t currentUmask() {
  std::ifstream status("/proc/self/status");
  std::uint16_t mask = Inherited().umask;
  for (std::string word; status >> word;) {
    if (word == "Umask:") {
      status >> std::oct >> mask;
      break;
    }
  }
  return mask;
}

}  // namespace

std::filesystem::path Client::stateDirectory() {
  const std::filesystem::path state = variable("XDG_STATE_HOME");
  return state.is_absolute() ? state : userHome() / ".local/state";
}

std::filesystem::path Client::personalHome() {
  const std::filesystem::path home = variable("ROTA_HOME");
  return home.empty() ? stateDirectory() / "rota" : home;
}

std::filesystem::path Client::defaultHome() {
  const std::filesystem::path personal = personalHome();
  return variable("ROTA_HOME").empty() && !hasSocket(personal) && hasSocket(kSystemHome)
             ? kSystemHome
             : personal;
}

Client::Options Client::defaultOptions() {
  const std::string address = variable("ROTA_ADDRESS");
  if (address.empty()) {
    return {.home = defaultHome()};
  }
  return {.address = address, .credential = variable("ROTA_CREDENTIAL")};
}

SubmitRequest Client::requestFor(JobSpec spec, std::string requestKey) {
  SubmitRequest request{.jobs = {{std::move(spec), std::move(requestKey)}},
                        .directory = std::filesystem::current_path(),
                        .inherited = {.umask = currentUmask()}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != 0 && equals != std::string_view::npos) {
      request.inherited.env.push_back(
          {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))});
    }
  }
  return request;
}

}  // namespace rota
