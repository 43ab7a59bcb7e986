#include "plugins/formats/config_file.h"

#include "core/config.h"
#include "plugins/formats/record_reader.h"
#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"

namespace rota {
namespace {

using Kind = Item::Kind;

constexpr const char* kExample =
    "For example:\n  queues:\n    default: {}\n    research: {members: [ada], quota: {gpu: 8}}";

// In a file, a queue's rules and its environment stand side by side.
QueueConfig readQueue(const Entry& queue) {
  const FieldPath path{"queues", queue.key};
  const std::vector<std::string> ruleFields = fieldsOf(&QueueRules::schema);
  std::vector<std::string> known = fieldsOf(&QueueEnvironment::schema);
  known.insert(known.begin(), ruleFields.begin(), ruleFields.end());
  expectFields(*queue.value, path, known);

  Item rules{.kind = Kind::mapping};
  Item environment = rules;
  for (const Entry& entry : queue.value->entries) {
    (isAmong(entry.key, ruleFields) ? rules : environment).entries.push_back(entry);
  }
  // Indented too far, a field would pass for a custom resource and limit nothing.
  if (const Entry* quota = findEntry(rules, "quota")) {
    for (const Entry& entry : quota->value->entries) {
      if (isAmong(entry.key, known)) {
        throw DocumentError(entry.origin, {"queues", queue.key, "quota", entry.key},
                            "belongs beside quota, not inside it");
      }
    }
  }
  return {queue.key, readRecord<QueueRules>(rules, path),
          readRecord<QueueEnvironment>(environment, path)};
}

Config configOf(const ItemPtr& root) {
  if (root->kind == Kind::scalar || root->kind == Kind::list) {
    throw DocumentError(root->origin, {}, "a config file is a mapping of fields", kExample);
  }
  Item others{.kind = Kind::mapping};
  for (const Entry& entry : root->entries) {
    if (!entry.key.starts_with("x-") && entry.key != "queues") {
      others.entries.push_back(entry);
    }
  }
  auto config = readRecord<Config>(others);
  if (const Entry* queues = findEntry(*root, "queues")) {
    if (queues->value->kind == Kind::scalar || queues->value->kind == Kind::list) {
      throw DocumentError(queues->value->origin, {"queues"},
                          "expected a mapping from each queue's name to its fields", kExample);
    }
    for (const Entry& queue : queues->value->entries) {
      config.queues.push_back(readQueue(queue));
    }
  }
  if (const auto problem = resolve(config)) {
    throw DocumentError(originOf(*root, problem->field), problem->field, problem->message);
  }
  return config;
}

// rotad logs the message, and a variable's value may be a secret.
std::string causeOf(const DocumentError& error) {
  std::string cause = error.what();
  const std::size_t first = cause.find('"');
  const std::size_t last = cause.rfind('"');
  if (first != last && error.field.size() > 2 &&
      isAmong(error.field[2], fieldsOf(&QueueEnvironment::schema))) {
    cause.replace(first + 1, last - first - 1, "...");
  }
  return cause;
}

}  // namespace

Config readConfig(const std::string& fileName, std::string_view text) {
  // More likely a failed copy than a wish to close every queue and lift every limit.
  if (trimmed(text).empty()) {
    throw FileError(fileName + ":1: the file is empty", "For the defaults, write {}.");
  }
  try {
    return configOf(parseYaml(text));
  } catch (const DocumentError& error) {
    throw FileError(placedMessage(fileName, error.origin, error.field, causeOf(error)), error.hint);
  }
}

Config readConfigFile(const std::filesystem::path& path) {
  // Standard input could not be read again on a reload, so "-" is a file like any other.
  return readConfig(path, loadDocument(path == "-" ? "./-" : path, "the config file"));
}

}  // namespace rota
