#include "tools/dashboard/server/live_calls.h"

#include <capnp/dynamic.h>
#include <spdlog/spdlog.h>

#include "core/codec.h"
#include "plugins/formats/json.h"
#include "plugins/formats/text.h"
#include "rpc/schema/api.capnp.h"
#include "rpc/server/promises.h"
#include "rpc/server/timer.h"
#include "tools/dashboard/server/output_text.h"

namespace rota::dashboard {
namespace {

constexpr int kMostCallsOfOneUser = 128;

// Nothing tells of a browser that has left, and proxies cut a request that is silent for long.
constexpr std::chrono::seconds kLongestWait{20};

kj::Promise<void> elapsed(EventLoop& loop, std::chrono::milliseconds delay) {
  auto [promise, fulfil] = promiseAndCallback<void>();
  auto timer = kj::heap<Timer>(loop.uv(), std::move(fulfil));
  timer->after(delay);
  return promise.attach(std::move(timer));
}

}  // namespace

struct LiveCalls::Method {
  enum class Kind : std::uint8_t { reads, waits, changes, administers };

  const char* name;
  SchemaGetter request;
  SchemaGetter reply;
  Kind kind = Kind::reads;
};

const LiveCalls::Method* LiveCalls::methodNamed(const std::string& name) {
  using enum Method::Kind;
  static constexpr auto kMethods = std::to_array<Method>({
      {"status", StatusRequest::schema, ControllerStatus::schema},
      {"list", ListRequest::schema, ListReply::schema},
      {"browse", BrowseRequest::schema, BrowseReply::schema},
      {"show", JobRequest::schema, ShowReply::schema},
      {"why", JobRequest::schema, WhyReply::schema},
      {"nodes", NodesRequest::schema, NodesReply::schema},
      {"queues", QueuesRequest::schema, QueuesReply::schema},
      {"demand", DemandRequest::schema, DemandReply::schema},
      {"holders", HoldersRequest::schema, HoldersReply::schema},
      {"allowed", JobRequest::schema, AllowedReply::schema},
      {"access", JobRequest::schema, AccessReply::schema},
      {"watch", WatchRequest::schema, WatchReply::schema, waits},
      {"output", OutputRequest::schema, OutputReply::schema, waits},
      {"insight", InsightRequest::schema, InsightReply::schema, changes},
      {"control", ControlRequest::schema, ControlReply::schema, changes},
      {"scale", ScaleRequest::schema, DoneReply::schema, changes},
      {"update", UpdateRequest::schema, DoneReply::schema, changes},
      {"controlNodes", NodeRequest::schema, DoneReply::schema, administers},
  });
  const auto* found = std::ranges::find(kMethods, name, &Method::name);
  return found == kMethods.end() ? nullptr : found;
}

void LiveCalls::answer(const ApiCall& call) {
  const bool ofThePast = call.at || call.method == "history";
  const Method* method = ofThePast ? nullptr : methodNamed(call.method);
  if (!ofThePast && method == nullptr) {
    call.respond(
        {.status = 404, .body = concat("There is no call ", inQuotes(call.method), ".\n")});
    return;
  }
  try {
    const std::string request = ofThePast ? "" : packedFromJson(method->request, call.body);
    loop_.post([this, call, method, request] { onLoop(call, method, request); });
  } catch (const std::invalid_argument& error) {
    call.respond(badRequest(error.what()));
  }
}

void LiveCalls::onLoop(const ApiCall& call, const Method* method, const std::string& request) {
  auto gateway = server_.gatewayFor(call.principal);
  int& waiting = waitingByUser_[call.principal.caller.user];
  if (!gateway) {
    call.respond(notLoggedIn());
  } else if (method == nullptr) {
    past_->answer(call, engine_.syncedPosition());
  } else if (method->kind == Method::Kind::administers && !call.principal.caller.admin) {
    call.respond({.status = 403, .body = "Only an admin may do that.\n"});
  } else if (waiting >= kMostCallsOfOneUser) {
    call.respond(tooManyCalls());
  } else {
    ++waiting;
    calls_.add(
        send(std::move(*gateway), *method, request, call.respond).attach(kj::defer([&waiting] {
          --waiting;
        })));
  }
}

kj::Promise<void> LiveCalls::send(capnp::Capability::Client gateway, const Method& method,
                                  const std::string& request, const Respond& respond) {
  auto roles = gateway.castAs<wire::Gateway>();
  auto target = method.kind == Method::Kind::administers
                    ? capnp::DynamicCapability::Client(roles.adminRequest().send().getAdmin())
                    : capnp::DynamicCapability::Client(roles.userRequest().send().getUser());
  auto call = target.newRequest(method.name);
  codec::unpack(request, [&](capnp::MessageReader& message) {
    call.set("request", message.getRoot<capnp::DynamicStruct>(method.request()));
  });
  kj::Promise<void> answered = call.send().then(
      [&method, respond](capnp::Response<capnp::DynamicStruct> results) {
        std::string reply = codec::pack([&](capnp::MessageBuilder& message) {
          message.setRoot(results.get("reply").as<capnp::DynamicStruct>());
        });
        respond({.type = kJsonType, .makeBody = [&method, reply = std::move(reply)] {
                   return method.reply == OutputReply::schema
                              ? toJson(endingOnCharacters(OutputReply::unpack(reply)))
                              : packedToJson(method.reply, reply, JsonLayout::oneLine);
                 }});
      },
      [respond](const kj::Exception& error) {
        respond(badRequest(error.getDescription().cStr()));
      });
  if (method.kind == Method::Kind::waits) {
    answered = answered.exclusiveJoin(
        elapsed(loop_, kLongestWait).then([respond] { respond({.status = 204}); }));
  }
  return answered.attach(std::move(target));
}

void LiveCalls::taskFailed(kj::Exception&& error) {
  spdlog::warn("a call of the dashboard failed: {}", error.getDescription().cStr());
}

}  // namespace rota::dashboard
