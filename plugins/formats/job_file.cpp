#include "plugins/formats/job_file.h"

#include <algorithm>

#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/record_reader.h"
#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"

namespace rota {
namespace {

using Kind = Item::Kind;

bool looksLikeProgram(std::string_view text) {
  return text.starts_with("#!") || text.starts_with("\177ELF");
}

std::vector<std::string> jobFields() { return fieldsOf(&JobSpec::schema); }

// The fields that stand at the top level only as those of the one role.
std::vector<std::string> roleOnlyFields() {
  std::vector<std::string> fields = fieldsOf(&Role::schema, 1);
  std::erase_if(fields, [job = jobFields()](const auto& name) { return isAmong(name, job); });
  return fields;
}

// Brings the document to the schema's shape, with the flags in it, and reads it.
class JobReader {
 public:
  explicit JobReader(const JobSource& source) : source_(source) {}

  JobSpec read() {
    separateRoles(*parseYaml(source_.text));
    for (const Override& given : source_.overrides) {
      apply(given.field, given.value);
    }
    if (!source_.command.empty()) {
      apply({"command"}, listItem(source_.command, {.flag = "the command after --"}));
    }
    for (Entry& role : roles_.entries) {
      completeResources(role);
    }
    const ItemPtr document = withValue(job_, {"roles"}, std::make_shared<Item>(roles_));
    auto spec = readRecord<JobSpec>(*document);
    if (const auto problem = resolve(spec)) {
      throw DocumentError(originOf(*document, asStored(problem->field)), problem->field,
                          problem->message);
    }
    return spec;
  }

  std::string messageFor(const DocumentError& error) const {
    FieldPath field = error.field;
    if (!hasRoles_ && field.size() > 2 && field[0] == "roles") {
      field.erase(field.begin(), field.begin() + 2);
    }
    return placedMessage(source_.fileName, error.origin, field, error.what());
  }

 private:
  void separateRoles(const Item& root) {
    if (root.kind == Kind::null && source_.command.empty()) {
      throw DocumentError({.line = 1}, {"command"}, "is missing; the file is empty", kLeastFile);
    }
    if (root.kind == Kind::scalar || root.kind == Kind::list) {
      throw DocumentError(root.origin, {}, "a job file is a mapping of fields", kLeastFile);
    }
    Item job{.kind = Kind::mapping, .origin = root.origin};
    Item role = job;
    std::vector<std::string> known = jobFields();
    known.insert(known.end(), roleOnly_.begin(), roleOnly_.end());
    for (const Entry& entry : root.entries) {
      if (isAmong(entry.key, known)) {
        (isAmong(entry.key, roleOnly_) ? role : job).entries.push_back(entry);
      } else if (!entry.key.starts_with("x-")) {
        refuseUnknownField(entry, {}, known);
      }
    }
    const Entry* roles = findEntry(root, "roles");
    hasRoles_ = roles != nullptr && roles->value->kind != Kind::null;
    if (!hasRoles_) {
      roles_ = {.kind = Kind::mapping,
                .origin = root.origin,
                .entries = {{Role().name, root.origin, std::make_shared<Item>(role)}}};
    } else if (role.entries.empty()) {
      roles_ = *roles->value;
    } else {
      throw DocumentError(role.entries[0].origin, {role.entries[0].key},
                          "belongs inside a role, since this file has roles");
    }
    job_ = std::make_shared<Item>(std::move(job));
  }

  void apply(const FieldPath& field, const ItemPtr& value) {
    const bool isRoleField = isAmong(field[0], roleOnly_);
    if (isRoleField && roles_.entries.size() > 1) {
      throw DocumentError(value->origin, {},
                          concat("applies to a job with one role, and ", source_.fileName, " has ",
                                 roles_.entries.size()),
                          "Set it under that role in the file.");
    }
    if (!isRoleField) {
      job_ = withValue(job_, field, value);
    }
    // A role's own variable would win over the flag's.
    for (Entry& role : roles_.entries) {
      role.value = withValue(role.value, field, isRoleField ? value : nullptr);
    }
  }

  // People write gpuType among the resources, and expect one CPU unless they say otherwise.
  static void completeResources(Entry& role) {
    const Entry* entry = findEntry(*role.value, "resources");
    if (entry == nullptr) {
      return;
    }
    const ItemPtr resources = entry->value;
    if (const Entry* type = findEntry(*resources, "gpuType")) {
      const Entry* twin = findEntry(*role.value, "gpuType");
      if (twin != nullptr && type->origin.flag.empty()) {
        throw DocumentError(type->origin, {"roles", role.key, "resources", "gpuType"},
                            concat("is also given on line ", twin->origin.line));
      }
      role.value = withValue(role.value, {"gpuType"}, type->value);
      role.value = withValue(role.value, {"resources", "gpuType"}, nullptr);
    }
    const Entry* cpu = findEntry(*resources, "cpu");
    if (cpu == nullptr || cpu->value->kind == Kind::null) {
      role.value = withValue(role.value, {"resources", "cpu"}, scalarItem("1", resources->origin));
    }
  }

  // completeResources() has moved gpuType.
  static FieldPath asStored(FieldPath field) {
    if (field.size() == 4 && field[2] == "resources" && field[3] == "gpuType") {
      field.erase(field.begin() + 2);
    }
    return field;
  }

  static constexpr const char* kLeastFile =
      "The least that it needs is a line like `command: make`.";

  const JobSource& source_;
  std::vector<std::string> roleOnly_ = roleOnlyFields();
  ItemPtr job_;
  Item roles_;
  bool hasRoles_ = true;
};

}  // namespace

JobSpec readJob(const JobSource& source) {
  JobReader reader(source);
  try {
    return reader.read();
  } catch (const DocumentError& error) {
    if (error.field.empty() && error.origin.flag.empty() && looksLikeProgram(source.text)) {
      throw FileError(source.fileName + ": looks like a program, not a job file",
                      "To run a command instead, put -- before it.");
    }
    throw FileError(reader.messageFor(error), error.hint);
  }
}

}  // namespace rota
