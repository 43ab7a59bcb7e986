#pragma once

#include <unistd.h>

#include "test/e2e/harness/fixture.h"
#include "test/e2e/harness/programs.h"

namespace rota::e2e {

class EndpointTest : public SiteTest {
 protected:
  Json endpoint(const std::string& job, const std::string& id) const {
    return json({"endpoint", "list", job}).where("id", id)["0"];
  }

  /// Waits until its `fields` have this text.
  void awaitEndpoint(const std::string& job, const std::string& id, const std::string& fields,
                     const std::string& text) const {
    until(concat(id, " to have the ", fields, " ", text), [&] {
      const Words found = show(job)["endpoints"].where("id", id).each(fields);
      return !found.empty() && mentions(found[0], {text});
    });
  }

  void awaitOpen(const std::string& job, const std::string& id) const {
    awaitEndpoint(job, id, "state", "running");
  }

  /// All that Rota tells of a job, to anyone, and all that its daemons have logged.
  std::string everythingTold(const std::string& job) const {
    std::string text = ok({"events", "--json"}) + ok({"logs", job}) + controller->err() +
                       run({"rota-replay", "events", home}).out;
    for (const char* command : {"show", "why", "events"}) {
      text += ok({command, job}) + ok({command, job, "--json"});
    }
    for (const auto& [name, agent] : agents) {
      text += agent->err();
    }
    return text;
  }

  /// The command lines and environments of all processes that this test has led to.
  static std::string everyProcessShows() {
    std::string text;
    for (const local::Process& process : descendants()) {
      for (const char* file : {"/cmdline", "/environ"}) {
        text += local::readFile(concat("/proc/", process.id.pid, file)).value_or("");
      }
    }
    return text;
  }

  /// The first of those whose command line has this text.
  static ProcessId processWith(const std::string& text) {
    for (const local::Process& process : descendants()) {
      if (mentions(local::readFile(concat("/proc/", process.id.pid, "/cmdline")).value_or(""),
                   {text})) {
        return process.id;
      }
    }
    throw std::runtime_error("no process runs " + text);
  }
};

}  // namespace rota::e2e
