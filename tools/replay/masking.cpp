#include "tools/replay/masking.h"

#include <capnp/dynamic.h>

#include <algorithm>

#include "core/codec.h"
#include "core/node.h"
#include "plugins/formats/schema_fields.h"
#include "plugins/formats/text.h"

namespace rota {
namespace {

using Words = std::vector<std::string_view>;

// Rota's own words.
const Words kOwnWords{"ControllerStarted.version",
                      "Exit.signal",
                      "JobSpec.framework",
                      "KubernetesRules.placement",
                      "NodeInfo.features",
                      "NodeInfo.limits",
                      "PodWait.reason",
                      "RetryRule.reasons",
                      "SchedulerConfig.policies",
                      "StopPolicy.signal",
                      "Taint.effect",
                      "TimeWarning.signal",
                      "PytorchOptions.procsPerNode"};

// Names that are matched by their parts or their order, or of which other names are made.
const Words kStructuralNames{"Amount.name",         "Variable.name",
                             "JobSpec.within",      "Gpu.type",
                             "Role.gpuType",        "QueueRules.gpuType",
                             "Role.name",           "Pod.role",
                             "Placement.role",      "AttemptKey.role",
                             "AttemptStarted.role", "AttemptEnded.role",
                             "AttemptBound.role",   "AttemptWaiting.role",
                             "JobScaled.role",      "Mount.roles",
                             "EndpointSpec.role",   "Endpoint.role",
                             "EndpointSpec.name",   "Endpoint.name",
                             "Endpoint.id",         "Role.ports",
                             "BookedPort.name",     "KubernetesConfig.gpuResource"};

struct KindOfText {
  std::string_view kind;
  Words endings;  // Of "Record.field".
};

constexpr std::string_view kPathKind = "path";
const std::array kKindsOfText{
    KindOfText{"user",
               {".owner", ".by", ".actor", ".members", ".admins", ".onlyFor", "Usage.user"}},
    KindOfText{"node", {".node", ".excludeNodes", "Node.name"}},
    KindOfText{"queue", {".queue", "Queue.name"}},
    KindOfText{"job", {"JobSpec.name"}},
    KindOfText{"word", {".command", ".onEnd"}},
    KindOfText{kPathKind, {".path", "Path", "Paths", ".directory"}}};

std::string_view kindOfText(const std::string& field) {
  for (const auto& [kind, endings] : kKindsOfText) {
    if (std::ranges::any_of(endings, [&](std::string_view end) { return field.ends_with(end); })) {
      return kind;
    }
  }
  return "text";
}

void maskTexts(Masker& masker, capnp::DynamicStruct::Builder record) {
  const capnp::StructSchema schema = record.getSchema();
  for (const SchemaField field : schema.getFields()) {
    const capnp::Type type = field.getType();
    if (!(type.isText() || type.isStruct() || type.isList()) || !record.has(field)) {
      continue;
    }
    const auto standIn = [&](const capnp::DynamicValue::Reader& text) {
      return masker.standInFor(codec::toString(text.as<capnp::Text>()),
                               concat(schema.getShortDisplayName().cStr(), ".", fieldName(field)));
    };
    if (type.isText()) {
      record.set(field, codec::asText(standIn(record.asReader().get(field))));
    } else if (type.isStruct()) {
      maskTexts(masker, record.get(field).as<capnp::DynamicStruct>());
    } else {
      auto list = record.get(field).as<capnp::DynamicList>();
      const capnp::Type element = type.asList().getElementType();
      for (unsigned i = 0; i < list.size(); ++i) {
        if (element.isText()) {
          list.set(i, codec::asText(standIn(list.asReader()[i])));
        } else if (element.isStruct()) {
          maskTexts(masker, list[i].as<capnp::DynamicStruct>());
        }
      }
    }
  }
}

}  // namespace

std::vector<std::string_view> Masker::keptFields() {
  std::vector<std::string_view> all = kOwnWords;
  all.insert(all.end(), kStructuralNames.begin(), kStructuralNames.end());
  return all;
}

std::string Masker::maskPacked(capnp::StructSchema (*schema)(), std::string_view packed) {
  capnp::MallocMessageBuilder copy;
  codec::unpack(packed, [&](capnp::MessageReader& message) {
    copy.setRoot(message.getRoot<capnp::DynamicStruct>(schema()));
  });
  auto root = copy.getRoot<capnp::DynamicStruct>(schema());
  maskTexts(*this, root);
  return codec::pack([&root](capnp::MessageBuilder& message) { message.setRoot(root.asReader()); });
}

std::string Masker::standInFor(std::string_view text, const std::string& field) {
  static const std::vector<std::string_view> kKept = keptFields();
  if (std::ranges::count(kKept, field) > 0) {
    return std::string(text);
  }
  const std::string_view kind = kindOfText(field);
  if (kind != kPathKind) {
    return standIn(text, kind);
  }
  // A folder at a time, so that a path stays within those that it was within.
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, '/')) {
    parts.push_back(standIn(part, kind));
  }
  return joined(parts, "/");
}

std::string Masker::standIn(std::string_view text, std::string_view kind) {
  if (text.empty() || text == kUnbound || text == JobSpec().queue) {
    return std::string(text);
  }
  auto known = standIns_.find(text);
  if (known == standIns_.end()) {
    known = standIns_.emplace(text, concat(kind, "-", ++counts_[kind])).first;
  }
  return known->second;
}

}  // namespace rota
