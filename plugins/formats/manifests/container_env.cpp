#include "plugins/formats/manifests/container_env.h"

#include <kj/encoding.h>

#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"

namespace rota::manifests {
namespace {

struct Value {
  std::string text;
  Origin origin;
  bool secret = false;
};

using Values = std::map<std::string, Value>;

Values dataOf(const SourceField& document, bool isSecret) {
  Values values;
  for (const SourceField& field : document[isSecret ? "data" : "binaryData"].members()) {
    const std::string encoded = field.text();
    const auto bytes = kj::decodeBase64(kj::arrayPtr(encoded.data(), encoded.size()));
    if (bytes.hadErrors) {
      field.refuse("is not base64", isSecret ? "Plain text belongs under stringData." : "");
    }
    values[field.key()] = {{bytes.begin(), bytes.end()}, field.origin(), isSecret};
  }
  for (const SourceField& field : document[isSecret ? "stringData" : "data"].members()) {
    values[field.key()] = {field.text(), field.origin(), isSecret};
  }
  return values;
}

class EnvironmentReader {
 public:
  explicit EnvironmentReader(Translation& to) : to_(to) {}

  ContainerEnvironment read(const SourceField& container) {
    for (const SourceField& source : container["envFrom"].items()) {
      const std::string prefix = source["prefix"].text();
      const bool hasMap = takeAll(source["configMapRef"], "ConfigMap", prefix);
      const bool hasSecret = takeAll(source["secretRef"], "Secret", prefix);
      if (!hasMap && !hasSecret && to_.onKubernetes) {
        environment_.leftInEnvFrom.push_back(source.item());
      }
    }
    for (const SourceField& variable : container["env"].items()) {
      const std::string name = variable["name"].required().text();
      const SourceField source = variable["valueFrom"];
      if (!(source ? takeOne(name, source) : takeValue(name, variable)) && to_.onKubernetes) {
        environment_.leftInEnv.push_back(variable.item());
        values_.erase(name);
        ofPod_.try_emplace(name);
      }
    }
    std::vector<Entry> entries;
    for (const auto& [name, value] : values_) {
      entries.push_back({name, value.origin, scalarItem(value.text, value.origin)});
      if (value.secret) {
        to_.manifest.secretVariables.push_back(name);
      }
    }
    environment_.variables = mappingItem(std::move(entries), container["env"].origin());
    return environment_;
  }

 private:
  // Values that are made of others could otherwise grow without bound.
  void checkSize(std::size_t more, const SourceField& from) const {
    if (bytes_ + more > kMaxDocumentBytes) {
      from.refuse("takes the container's variables past 4 MiB");
    }
  }

  void set(const std::string& name, Value value, const SourceField& from) {
    checkSize(name.size() + value.text.size(), from);
    bytes_ += name.size() + value.text.size();
    values_[name] = std::move(value);
    ofPod_.erase(name);
  }

  void refuseIfOfPod(const std::string& name, const SourceField& field) const {
    if (const auto found = ofPod_.find(name); found != ofPod_.end()) {
      const std::string& like = found->second;
      field.refuse(concat("refers to ", inQuotes(name), ", which has no value until a pod starts"),
                   like.empty() ? concat("Give ", inQuotes(name),
                                         " a value, or let the command set this variable.")
                                : concat("Set it in the command, where $(", like,
                                         ") works: [env, \"NAME=$(", like, ")\", PROGRAM]."));
    }
  }

  // Each take...() returns whether the file has what it needs.
  bool takeValue(const std::string& name, const SourceField& variable) {
    const std::optional<Value> value = expanded(variable["value"]);
    if (value) {
      set(name, *value, variable);
    }
    return value.has_value();
  }

  // From earlier variables. An unknown name stays, and $$ is $. Nothing if it is for the kubelet.
  std::optional<Value> expanded(const SourceField& field) const {
    const std::string text = field.text();
    const std::size_t lastClose = text.rfind(')');
    Value value{.text = "", .origin = field.origin()};
    for (std::size_t at = 0; at < text.size(); ++at) {
      const std::string_view rest = std::string_view(text).substr(at);
      if (!rest.starts_with("$(") || lastClose == std::string::npos || lastClose < at) {
        value.text += rest[0];
        at += rest.starts_with("$$") ? 1 : 0;
        continue;
      }
      const std::size_t close = rest.find(')');
      const std::string name(rest.substr(2, close - 2));
      const auto known = values_.find(name);
      if (to_.onKubernetes && known == values_.end() &&
          (ofPod_.contains(name) || !environment_.leftInEnvFrom.empty())) {
        return std::nullopt;
      }
      refuseIfOfPod(name, field);
      value.text += known == values_.end() ? rest.substr(0, close + 1) : known->second.text;
      value.secret |= known != values_.end() && known->second.secret;
      checkSize(value.text.size(), field);
      at += close;
    }
    return value;
  }

  // Null if the file does not have it.
  const Values* referredTo(const SourceField& reference, const std::string& kind) {
    const std::string name = reference["name"].required().text();
    const SourceField* document = to_.companion(kind, name);
    if (document == nullptr) {
      return nullptr;
    }
    const auto [data, isNew] = data_.try_emplace(document);
    if (isNew) {
      data->second = dataOf(*document, kind == "Secret");
    }
    return &data->second;
  }

  void warnOfMissing(const SourceField& reference, const std::string& what) const {
    if (to_.onKubernetes || reference["optional"].isTrue()) {
      reference.accept();
    } else {
      reference.warn(concat("sets nothing on a host, since this file has no ", what,
                            "; add it to the file, or use --env"));
    }
  }

  bool takeAll(const SourceField& reference, const std::string& kind, const std::string& prefix) {
    if (!reference) {
      return false;
    }
    const Values* data = referredTo(reference, kind);
    if (data == nullptr) {
      warnOfMissing(reference, concat(kind, " ", inQuotes(reference["name"].text())));
      return false;
    }
    reference["optional"].accept();
    for (const auto& [name, value] : *data) {
      set(prefix + name, value, reference);
    }
    return true;
  }

  bool takeOne(const std::string& name, const SourceField& source) {
    const bool isSecret = static_cast<bool>(source["secretKeyRef"]);
    const SourceField reference = source[isSecret ? "secretKeyRef" : "configMapKeyRef"];
    if (!reference) {
      takeFromPod(name, source);
      return false;
    }
    const std::string kind = isSecret ? "Secret" : "ConfigMap";
    const std::string key = reference["key"].required().text();
    const Values* data = referredTo(reference, kind);
    if (data == nullptr || !data->contains(key)) {
      warnOfMissing(reference, concat(kind, " ", inQuotes(reference["name"].text()),
                                      " with the key ", inQuotes(key)));
      return false;
    }
    reference["optional"].accept();
    set(name, data->at(key), reference);
    return true;
  }

  void takeFromPod(const std::string& name, const SourceField& source) {
    static const std::map<std::string, std::string> kLikes{
        {"job-completion-index", "JOB_COMPLETION_INDEX"},
        {"replica-index", "ROTA_INDEX"},
        {"replica-type", "ROTA_ROLE"},
        {"spec.nodeName", "ROTA_NODE"}};
    const std::string path = source["fieldRef"]["fieldPath"].text();
    std::string like;
    for (const auto& [part, variable] : kLikes) {
      like = path.find(part) == std::string::npos ? like : variable;
    }
    ofPod_[name] = like;
    if (like == name || to_.onKubernetes) {
      source.accept();
    } else {
      source.warn(concat("does not set ", inQuotes(name), " on a host",
                         like.empty() ? "" : "; " + like + " has that value"));
    }
  }

  Translation& to_;
  ContainerEnvironment environment_;
  Values values_;
  std::map<std::string, std::string> ofPod_;  // Each with Rota's variable of that value, if any.
  std::map<const SourceField*, Values> data_;
  std::size_t bytes_ = 0;
};

}  // namespace

ContainerEnvironment environmentOf(const SourceField& container, Translation& to) {
  return EnvironmentReader(to).read(container);
}

}  // namespace rota::manifests
