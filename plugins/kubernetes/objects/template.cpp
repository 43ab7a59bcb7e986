#include "plugins/kubernetes/objects/template.h"

#include <nlohmann/json.hpp>

#include "core/resources.h"
#include "core/wording.h"
#include "plugins/formats/kubernetes_quantity.h"
#include "plugins/kubernetes/objects/labels.h"

namespace rota::kube {
namespace {

// Also bounds the depth, since copying and printing JSON recurse.
void dropNulls(Json& value, int depth) {
  constexpr int kDeepest = 32;
  if (!value.is_structured()) {
    return;
  }
  if (depth > kDeepest) {
    throw std::invalid_argument(concat("is nested more than ", kDeepest, " deep"));
  }
  for (auto part = value.begin(); part != value.end();) {
    dropNulls(*part, depth + 1);
    part = value.is_object() && part->is_null() ? value.erase(part) : std::next(part);
  }
}

// Kubernetes takes a limit for a request that is missing.
Resources requestsOf(const Json& container) {
  constexpr std::size_t kMostNames = 100;
  const Json& resources = fieldOf(container, "resources");
  Json amounts = Json::object();
  for (const char* side : {"limits", "requests"}) {
    if (resources.contains(side)) {
      amounts.update(resources[side]);
    }
  }
  if (amounts.size() > kMostNames) {
    throw std::invalid_argument(concat("has a container with over ", kMostNames, " resources"));
  }
  Resources requests;
  for (const auto& [name, amount] : amounts.items()) {
    if (name == "cpu") {
      requests.cpu = amountOf(amount, kWhole);
    } else if (name == "memory") {
      requests.memory = amountOf(amount);
    } else if (name == kTemplateGpu) {
      requests.gpu = amountOf(amount, kWhole);
    } else if (!isUnbooked(name)) {
      requests.custom.push_back({name, amountOf(amount)});
    }
  }
  return requests;
}

void requireRoom(const Resources& left, const Json& container) {
  if (const Resources need = requestsOf(container); !holds(left, need)) {
    throw std::invalid_argument(concat("the container \"",
                                       textOfField(container, "name").substr(0, 63), "\" asks for ",
                                       formatResources(need),
                                       ", and the role's resources, which are the whole pod's, "
                                       "leave too little for it"));
  }
}

}  // namespace

Json readTemplate(const std::string& text) {
  Json podTemplate = Json::parse(text.empty() ? "{}" : text, nullptr, false);
  if (!podTemplate.is_object()) {
    throw std::invalid_argument("is not a JSON object");
  }
  dropNulls(podTemplate, 0);
  if (Json& containers = podTemplate["spec"]["containers"]; containers.empty()) {
    containers = Json::array({Json::object()});
  }
  return podTemplate;
}

const Json& fieldOf(const Json& object, const std::string& key) {
  static const Json kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

std::string textOfField(const Json& object, const std::string& key) {
  const Json& value = fieldOf(object, key);
  return value.is_null() ? "" : value.get<std::string>();
}

std::size_t mainIndexOf(const Json& podTemplate) {
  const std::string name =
      textOfField(fieldOf(fieldOf(podTemplate, "metadata"), "annotations"), kContainerAnnotation);
  const Json& containers = podTemplate.at("spec").at("containers");
  for (std::size_t i = 0; i < containers.size(); ++i) {
    if (name.empty() || textOfField(containers.at(i), "name") == name) {
      return i;
    }
  }
  throw std::invalid_argument(concat("has no container that ", kContainerAnnotation, " names"));
}

std::int64_t amountOf(const Json& quantity, std::int64_t scale) {
  const auto amount =
      parseKubernetesQuantity(quantity.is_number() ? quantity.dump() : quantity.get<std::string>(),
                              static_cast<double>(scale));
  if (!amount || *amount >= 0x1p53) {
    throw std::invalid_argument("has a resource whose amount is no quantity, or too large");
  }
  return static_cast<std::int64_t>(*amount);
}

Resources shareOfMain(const Json& podTemplate, const Resources& booked) {
  const Json& spec = podTemplate.at("spec");
  Resources left = booked;
  for (const Json& container : fieldOf(spec, "initContainers")) {
    requireRoom(left, container);
    if (container.contains("restartPolicy")) {
      add(left, requestsOf(container), -1);
    }
  }
  const Json* main = &spec.at("containers").at(mainIndexOf(podTemplate));
  for (const Json& container : spec.at("containers")) {
    if (&container != main) {
      requireRoom(left, container);
      add(left, requestsOf(container), -1);
    }
  }
  return left;
}

Json resourceListOf(const Resources& resources, const std::string& gpuResource) {
  Json list = Json::object();
  const auto put = [&list](const std::string& name, std::int64_t amount, const char* unit = "") {
    if (amount > 0) {
      list[name] = concat(amount, unit);
    }
  };
  put("cpu", resources.cpu, "m");
  put("memory", resources.memory);
  put(gpuResource, resources.gpu / kWhole);
  for (const auto& [name, count] : resources.custom) {
    put(name, count);
  }
  return list;
}

}  // namespace rota::kube
