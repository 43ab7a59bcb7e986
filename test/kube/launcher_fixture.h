#pragma once

#include "test/kube/harness/fixture.h"

namespace rota::e2e {

/// What the launcher's tests share, on either tier.
template <typename Tier>
class LauncherTest : public Tier {
 protected:
  /// Waits until the job has one pod of this attempt, and returns its name.
  std::string podOf(const std::string& job, int attempt = 1) const {
    Words pods;
    until(concat("attempt ", attempt, " of job ", job, " to have a pod"), [&] {
      pods = this->names("pods?labelSelector=jobId%3D" + job);
      std::erase_if(pods,
                    [&](const auto& pod) { return !mentions(pod, {concat("-a", attempt, "-")}); });
      return pods.size() == 1;
    });
    return pods[0];
  }

  void awaitWhy(const std::string& job, const Words& parts) const {
    std::string why;
    try {
      until("`rota why` to say " + joined(parts), [&] {
        why = this->ok({"why", job});
        return mentions(why, parts);
      });
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(concat(error.what(), ":\n", why));
    }
  }

  void awaitShown(const std::string& job, const std::string& fields,
                  const std::string& text) const {
    until(concat("job ", job, " to have the ", fields, " ", text), [&] {
      const Json shown = this->show(job);
      return shown.has(fields) && shown.fields(fields) == text;
    });
  }

  /// These fields of each of the job's events of one type.
  Words eventsOf(const std::string& job, const std::string& type, const std::string& fields) const {
    return this->events({job}).where("type", type).each(fields);
  }

  /// Waits until `rota nodes` has the node, with this text in its fields.
  void awaitNodeFields(const std::string& name, const std::string& fields,
                       const std::string& text) const {
    until(concat("node ", name, " to have the ", fields, " ", text), [&] {
      const Json nodes = this->json({"nodes"}).where("name", name);
      return nodes.has("0") && nodes["0"].has(fields) && nodes["0"].fields(fields) == text;
    });
  }

  /// In tier api: a job of one pod, which runs once this returns.
  std::string runningJob(const Words& flags = {}) const {
    std::string job = this->submitInImage("work", flags);
    this->runPod(podOf(job));
    this->await(job, "running");
    return job;
  }
};

}  // namespace rota::e2e
