// Whether a controller could use a kubeconfig. The API server stores no access review.

#include <nlohmann/json.hpp>

#include "core/wording.h"
#include "plugins/kubernetes/client/api.h"
#include "rpc/server/event_loop.h"
#include "tools/rota/doctor/checks.h"

namespace rota::doctor {
namespace {

struct Right {
  std::string verb;
  std::string resource;
  std::string subresource{};
};

/// Those without which no job runs.
std::vector<Right> neededRights() {
  return {{"list", "nodes"},  {"watch", "nodes"}, {"list", "pods"},   {"watch", "pods"},
          {"create", "pods"}, {"patch", "pods"},  {"delete", "pods"}, {"get", "pods", "log"}};
}

kube::Response review(EventLoop& loop, kube::Api& api, const Right& right) {
  const kube::Json attributes{{"verb", right.verb},
                              {"resource", right.resource},
                              {"subresource", right.subresource},
                              {"namespace", right.resource == "nodes" ? "" : api.space()}};
  const kube::Json body{{"apiVersion", "authorization.k8s.io/v1"},
                        {"kind", "SelfSubjectAccessReview"},
                        {"spec", {{"resourceAttributes", attributes}}}};
  kube::Response answer{.message = concat("no answer in ", kPatience.count(), " s")};
  LoopClock clock(loop, [&loop] { loop.stop(); });
  clock.wakeAt(clock.steady() + (kPatience.count() * kSecond));
  const Subscription call =
      api.send({.method = "POST",
                .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                .body = body.dump()},
               [&](const kube::Response& response) {
                 answer = response;
                 loop.stop();
               });
  loop.run();
  return answer;
}

}  // namespace

Findings checkKubeconfig(const std::string& file, const std::string& space) try {
  EventLoop loop;
  const auto api = kube::Api::create(loop, kube::readConnection({file, space}));
  const std::string cluster = concat("namespace ", api->space(), " at ", api->server());
  std::vector<std::string> lacking;
  for (const Right& right : neededRights()) {
    const kube::Response answer = review(loop, *api, right);
    const kube::Json reply = kube::Json::parse(answer.body, nullptr, false);
    if (!answer.ok() || !reply.is_object()) {
      return {{"kubeconfig", Severity::problem,
               concat("cannot use ", cluster, ": ",
                      answer.ok() ? "it does not answer as Kubernetes does" : answer.message),
               "See whether `kubectl auth can-i list nodes` works with that file."}};
    }
    if (!reply.value(kube::Json::json_pointer("/status/allowed"), false)) {
      lacking.push_back(concat(right.verb, " ", right.resource,
                               right.subresource.empty() ? "" : "/", right.subresource));
    }
  }
  if (lacking.empty()) {
    return {{"kubeconfig", Severity::ok, "it can run pods in " + cluster, ""}};
  }
  return {{"kubeconfig", Severity::problem, concat("in ", cluster, " it may not ", joined(lacking)),
           "Ask the cluster's admin for those rights, or choose another --namespace."}};
} catch (const std::runtime_error& error) {
  return {{"kubeconfig", Severity::problem, error.what(),
           "See whether `kubectl config view --minify` works with that file."}};
}

}  // namespace rota::doctor
