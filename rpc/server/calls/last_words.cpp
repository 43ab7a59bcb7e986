#include "rpc/server/calls/last_words.h"

#include "core/wording.h"
#include "rpc/server/job_output.h"

namespace rota::calls {

kj::Promise<std::string> withLastWords(const Engine& engine, std::string message,
                                       const PodStatus& pod) {
  return lastLinesOf(engine, pod)
      .then([message = std::move(message), job = pod.key.job,
             name = pod.name](const std::vector<std::string>& lines) {
        return lines.empty() ? message
                             : concat(message, "\nThe end of `rota logs ", job, " --pod ", name,
                                      "`:\n  ", joined(lines, "\n  "));
      });
}

}  // namespace rota::calls
