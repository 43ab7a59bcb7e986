#include <unistd.h>

#include <iostream>

#include "core/wording.h"
#include "plugins/formats/json.h"
#include "plugins/formats/yaml.h"
#include "tools/common/status_text.h"
#include "tools/rota/commands.h"
#include "tools/rota/connection.h"
#include "tools/rota/secret_settings.h"

namespace rota {
namespace {

struct SecretOptions : CommonOptions {
  std::string name;
  std::string file = "-";
  std::optional<std::string> section;
  bool shared = false;
};

Flag sharedSecretFlag(SecretOptions& options) {
  return {"--shared", "", "One for the config file's mounts and volumes (admins)",
          into(options.shared)};
}

std::vector<Setting> readSecretSettings(const SecretOptions& options) {
  if (options.file == "-" && isatty(STDIN_FILENO) != 0) {
    printNote("type the settings as KEY=VALUE lines, and then Ctrl-D");
  }
  const std::string text = loadDocument(options.file, "the settings from");
  try {
    return parseSecretSettings(text, options.section.value_or(options.name),
                               options.section.has_value());
  } catch (const std::invalid_argument& error) {
    throw ProgramError(
        kExitUsage,
        concat(options.file == "-" ? "standard input" : options.file, ": ", error.what()),
        "Give KEY=VALUE lines, or a section of an rclone.conf.");
  }
}

int setSecret(const SecretOptions& options) {
  const SecretRequest request{.secret = {options.name, readSecretSettings(options)},
                              .shared = options.shared};
  Client(briefly(options)).changeSecret(request);
  std::cout << "stored " << options.name << ", with "
            << counted(request.secret.settings.size(), "setting") << '\n';
  return kExitDone;
}

int deleteSecret(const SecretOptions& options) {
  Client(briefly(options))
      .changeSecret({.secret = {.name = options.name}, .remove = true, .shared = options.shared});
  std::cout << "deleted " << options.name << '\n';
  return kExitDone;
}

int listSecrets(const SecretOptions& options) {
  const std::vector<SecretName> secrets = Client(briefly(options)).secrets().secrets;
  if (options.json) {
    std::cout << printable(toJson(secrets)) << '\n';
    return kExitDone;
  }
  Table table({"NAME", "OWNER", "STORED"});
  for (const SecretName& secret : secrets) {
    table.add(
        {secret.name, secret.owner.empty() ? "(shared)" : secret.owner, timeText(secret.storedAt)});
  }
  std::cout << table.text(Palette(STDOUT_FILENO));
  return kExitDone;
}

Command setSecretCommand() {
  const auto options = std::make_shared<SecretOptions>();
  return {.name = "set",
          .summary = "Store the settings of an object store, from standard input or a file",
          .details =
              "They are those of an rclone remote, `type` among them: KEY=VALUE lines, or an\n"
              "rclone.conf. They never go on the command line, which other accounts can see.\n"
              "A job then names the store as NAME:BUCKET/PREFIX.",
          .flags = {{"-f,--file", "FILE", "Read this, not standard input", into(options->file)},
                    {"--section", "REMOTE", "Of an rclone.conf (default: its only one, or NAME)",
                     into(options->section)},
                    sharedSecretFlag(*options),
                    homeFlag(*options)},
          .operands = {{"NAME", "Replaces a secret of that name", into(options->name)}},
          .examples = {"rota secret set blob < blob.env",
                       "rota secret set sets --file ~/.config/rclone/rclone.conf --section s3"},
          .run = [options] { return setSecret(*options); }};
}

Command listSecretsCommand() {
  const auto options = std::make_shared<SecretOptions>();
  return {.name = "list",
          .summary = "Show the names of your secrets, and for an admin the shared ones",
          .flags = {jsonFlag(*options), homeFlag(*options)},
          .examples = {"rota secret list"},
          .run = [options] { return listSecrets(*options); }};
}

Command deleteSecretCommand() {
  const auto options = std::make_shared<SecretOptions>();
  return {.name = "delete",
          .summary = "Delete a secret; pods that run keep their copy",
          .flags = {sharedSecretFlag(*options), homeFlag(*options)},
          .operands = {{"NAME", "The secret's name", into(options->name)}},
          .examples = {"rota secret delete blob"},
          .run = [options] { return deleteSecret(*options); }};
}

}  // namespace

Command secretCommand() {
  return {.name = "secret",
          .summary = "Store, list or delete the credentials of object stores",
          .examples = {"rota secret set blob < blob.env", "rota secret list"},
          .subcommands = {setSecretCommand(), listSecretsCommand(), deleteSecretCommand()}};
}

}  // namespace rota
