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

// In a file, the fields of a record's `storage` stand among its own.
template <typename Record>
std::vector<std::string> fieldsWithStorage() {
  std::vector<std::string> fields = fieldsOf(&Record::schema);
  std::erase(fields, "storage");
  const std::vector<std::string> storage = fieldsOf(&Storage::schema);
  fields.insert(fields.end(), storage.begin(), storage.end());
  return fields;
}

// From those of the mapping's fields that are the record's.
template <typename Record>
Record readPart(const Item& mapping, const FieldPath& path) {
  Item part = mapping;
  std::erase_if(part.entries, [fields = fieldsOf(&Record::schema)](const Entry& entry) {
    return !isAmong(entry.key, fields);
  });
  return readRecord<Record>(part, path);
}

// A queue's rules and its environment stand side by side.
QueueConfig readQueue(const Entry& queue) {
  const FieldPath path{"queues", queue.key};
  const std::vector<std::string> environment = fieldsOf(&QueueEnvironment::schema);
  std::vector<std::string> known = fieldsWithStorage<QueueRules>();
  known.insert(known.end(), environment.begin(), environment.end());
  expectFields(*queue.value, path, known);

  // Indented too far, a field would pass for a custom resource and limit nothing.
  if (const Entry* quota = findEntry(*queue.value, "quota")) {
    for (const Entry& entry : quota->value->entries) {
      if (isAmong(entry.key, known)) {
        throw DocumentError(entry.origin, {"queues", queue.key, "quota", entry.key},
                            "belongs beside quota, not inside it");
      }
    }
  }
  auto rules = readPart<QueueRules>(*queue.value, path);
  rules.storage = readPart<Storage>(*queue.value, path);
  return {queue.key, rules, readPart<QueueEnvironment>(*queue.value, path)};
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
  expectFields(others, {}, fieldsWithStorage<Config>());
  auto config = readPart<Config>(others, {});
  config.storage = readPart<Storage>(others, {});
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
  return error.field.size() > 2 && isAmong(error.field[2], fieldsOf(&QueueEnvironment::schema))
             ? causeWithoutValue(error)
             : error.what();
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
