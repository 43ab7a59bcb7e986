#include <sys/stat.h>
#include <unistd.h>

#include <iostream>

#include "core/wording.h"
#include "plugins/formats/json.h"
#include "plugins/formats/quantity.h"
#include "plugins/this_machine.h"
#include "tools/common/status_text.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"

namespace rota {
namespace {

struct CredentialOptions : CommonOptions {
  std::string user;
  std::string node;
  std::string serial;
  bool admin = false;
  Micros lifetime = CredentialRequest().lifetime;
};

[[noreturn]] void refuseUsage(const std::string& message, const std::string& command) {
  throw ProgramError(kExitUsage, message, concat("Try `rota credential ", command, " --help`."));
}

bool printsToOpenFile() {
  struct stat status{};
  return fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0 &&
         (status.st_mode & S_IROTH) != 0;
}

int create(const CredentialOptions& options) {
  if (options.user.empty() == options.node.empty()) {
    refuseUsage("give either --user NAME or --node NAME", "create");
  }
  if (options.admin && options.user.empty()) {
    refuseUsage("--admin goes with --user: a node cannot be an admin", "create");
  }
  CredentialRequest request{CredentialRole::node, options.node, options.lifetime};
  if (!options.user.empty()) {
    request.role = options.admin ? CredentialRole::admin : CredentialRole::user;
    request.name = options.user;
  }
  std::cout << Client(briefly(options)).createCredential(request).bundle;
  if (printsToOpenFile()) {
    printWarning("the file holds a private key, and every account can read it",
                 "Run `chmod 600` on it.");
  }
  return kExitDone;
}

int revoke(const CredentialOptions& options) {
  RevokeRequest request{options.serial, options.user, options.node};
  if (std::ranges::count(std::array{request.serial, request.user, request.node}, "") != 2) {
    refuseUsage("give one of SERIAL, --user NAME and --node NAME", "revoke");
  }
  // `openssl x509 -serial` prints capitals.
  for (char& digit : request.serial) {
    digit = static_cast<char>(std::tolower(static_cast<unsigned char>(digit)));
  }
  const CredentialsReply reply = Client(briefly(options)).revokeCredentials(request);
  if (reply.credentials.empty()) {
    std::cout << "already revoked\n";
  }
  for (const Credential& revoked : reply.credentials) {
    std::cout << printable(concat("revoked ", revoked.serial, " of ", nameOf(revoked.role), " ",
                                  revoked.name))
              << '\n';
  }
  return kExitDone;
}

Cell stateOf(const Credential& credential) {
  if (credential.revoked) {
    return {"revoked", Colour::red};
  }
  return credential.expiresAt <= wallMicros() ? Cell("expired", Colour::yellow)
                                              : Cell("valid", Colour::green);
}

int list(const CredentialOptions& options) {
  const std::vector<Credential> credentials = Client(briefly(options)).credentials().credentials;
  if (options.json) {
    std::cout << printable(toJson(credentials)) << '\n';
    return kExitDone;
  }
  Table table({"SERIAL", "ROLE", "NAME", "STATE", "EXPIRES"});
  for (const Credential& credential : credentials) {
    table.add({credential.serial, std::string(nameOf(credential.role)), credential.name,
               stateOf(credential), timeText(credential.expiresAt)});
  }
  std::cout << table.text(Palette(STDOUT_FILENO));
  return kExitDone;
}

Command createCommand() {
  const auto options = std::make_shared<CredentialOptions>();
  return {.name = "create",
          .summary = "Print a new credential: a key, its certificate and the CA's, as PEM",
          .details =
              "The controller keeps no copy of the key. A user's jobs run as the account\n"
              "of that name.",
          .flags = {{"--user", "NAME", "For a user's ROTA_CREDENTIAL", into(options->user)},
                    {"--admin", "", "Make that user an admin", into(options->admin)},
                    {"--node", "NAME", "For rota-agent's --credential", into(options->node)},
                    {"--lifetime", "DURATION", "Until it expires (default 365d)",
                     into(options->lifetime, parseDuration)},
                    homeFlag(*options)},
          .examples = {"(umask 077; rota credential create --node n1 > n1.pem)",
                       "(umask 077; rota credential create --user ada --lifetime 90d > ada.pem)"},
          .run = [options] { return create(*options); }};
}

Command revokeCommand() {
  const auto options = std::make_shared<CredentialOptions>();
  return {
      .name = "revoke",
      .summary = "Refuse a credential from now on, and close its connections",
      .flags = {{"--user", "NAME", "All of this user's", into(options->user)},
                {"--node", "NAME", "All of this node's", into(options->node)},
                homeFlag(*options)},
      .operands = {{"SERIAL", "One, as `rota credential list` shows it", into(options->serial),
                    Occurs::atMostOnce}},
      .examples = {"rota credential revoke --user ada", "rota credential revoke 5f0c6e1a9b3d7c24"},
      .run = [options] { return revoke(*options); }};
}

Command listCredentialsCommand() {
  const auto options = std::make_shared<CredentialOptions>();
  return {.name = "list",
          .summary = "Show every credential that was issued",
          .flags = {jsonFlag(*options), homeFlag(*options)},
          .examples = {"rota credential list"},
          .run = [options] { return list(*options); }};
}

}  // namespace

Command credentialCommand() {
  return {.name = "credential",
          .summary = "Create, revoke or list the credentials of nodes and remote users (admins)",
          .examples = {"rota credential create --node n1", "rota credential list"},
          .subcommands = {createCommand(), revokeCommand(), listCredentialsCommand()}};
}

}  // namespace rota
