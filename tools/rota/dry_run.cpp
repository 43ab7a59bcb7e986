#include "tools/rota/dry_run.h"

#include <iostream>
#include <set>

#include "plugins/formats/json.h"
#include "plugins/formats/text.h"
#include "tools/common/program.h"
#include "tools/common/terminal.h"

namespace rota {

int printDryRun(const ReadJob& job) {
  JobSpec spec = job.spec;
  for (const StoreSecret& secret : std::exchange(spec.secrets, {})) {
    printWarning("the secret " + inQuotes(secret.name) + " is left out of this output",
                 "Submitted as printed, the job uses the one of that name in `rota secret list`.");
  }
  const std::set<std::string> hidden(job.secretVariables.begin(), job.secretVariables.end());
  for (Role& role : spec.roles) {
    std::erase_if(role.env, [&](const Variable& given) { return hidden.contains(given.name); });
  }
  if (!hidden.empty()) {
    printWarning("variables from a Secret are left out of this output: " + joined(hidden));
  }
  if (job.user) {
    printNote(
        concat(job.user->place, ": only ", inQuotes(job.user->name), " can submit this file"));
  }
  const std::string json = toJson(spec, JsonLayout::indented);
  for (const std::string_view line : split(json, '\n')) {
    std::cout << printable(line) << '\n';
  }
  return kExitDone;
}

}  // namespace rota
