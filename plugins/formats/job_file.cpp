#include "plugins/formats/job_file.h"

#include <algorithm>

#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"
#include "plugins/formats/manifests/manifest.h"
#include "plugins/formats/manifests/template_json.h"
#include "plugins/formats/record_reader.h"
#include "plugins/formats/short_forms.h"
#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"
#include "plugins/frameworks/frameworks.h"

namespace rota {
namespace {

using Kind = Item::Kind;

bool looksLikeProgram(std::string_view text) {
  return text.starts_with("#!") || text.starts_with("\177ELF");
}

std::vector<std::string> jobFields() {
  std::vector<std::string> fields = fieldsOf(&JobSpec::schema);
  fields.emplace_back("copy");
  return fields;
}

const std::vector<std::string> kMpiFrameworks{"openmpi", "intelmpi", "mpich", "deepspeed"};

// Null if the field is absent or has no value.
const Entry* givenEntry(const Item& mapping, std::string_view key) {
  const Entry* entry = findEntry(mapping, key);
  return entry != nullptr && entry->value->kind != Kind::null ? entry : nullptr;
}

// The file's list, however it is written, and then the flag's.
ItemPtr extendedList(const Entry* earlier, const Item& added) {
  std::vector<ItemPtr> items;
  if (earlier != nullptr) {
    items = listWrittenAs(earlier->key, earlier->value)->items;
  }
  items.insert(items.end(), added.items.begin(), added.items.end());
  return listOfItems(std::move(items), added.origin);
}

// A framework refuses another's settings itself.
void refuseSettingsWithoutFramework(const Item& document) {
  for (const std::string settings : {"mpi", "pytorch", "tensorflow", "dlts"}) {
    if (const Entry* entry = givenEntry(document, settings)) {
      throw DocumentError(entry->origin, {settings},
                          concat("needs the framework ",
                                 settings == "mpi" ? joined(kMpiFrameworks, " or ") : settings));
    }
  }
}

void checkKubernetesOptions(const JobSpec& spec, const Item& document) {
  if (const FieldPath field{"kubernetes", "leave"}; !kubernetesOf(spec).leave.empty()) {
    throw DocumentError(originOf(document, field), field,
                        "is rotad's to set; leave comes from the queue's `kubernetes.allow`");
  }
  if (spec.kubernetes && !hasImage(spec)) {
    const Item& options = *findEntry(document, "kubernetes")->value;
    throw DocumentError(options.entries.at(0).origin, {"kubernetes"}, "needs a job with an image",
                        "Without one, a job runs on hosts.");
  }
}

// A role has its template as JSON text, and a file may spell it out.
void encodeTemplate(Entry& role) {
  const Entry* given = findEntry(*role.value, "podTemplate");
  if (given != nullptr && given->value->kind == Kind::mapping) {
    role.value = withValue(role.value, {"podTemplate"},
                           scalarItem(manifests::templateJson(*given->value), given->origin));
  }
}

bool isSet(const Item& mapping, std::string_view key) {
  const Entry* entry = givenEntry(mapping, key);
  return entry != nullptr && isAmong(lowered(entry->value->text), {"true", "yes", "on"});
}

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

  ReadJob read() {
    const std::vector<ItemPtr> documents =
        source_.document ? std::vector{source_.document} : parseYamlDocuments(source_.text);
    const std::optional<Manifest> manifest = readManifest(documents, images());
    separateRoles(*(manifest ? manifest->job : onlyDocument(documents)));
    applyFlags();
    takeCopy();
    for (Entry& role : roles_.entries) {
      completeResources(role, isMpi() && role.key == "launcher" ? "0" : "1");
      encodeTemplate(role);
    }
    const ItemPtr document = withValue(job_, {"roles"}, std::make_shared<Item>(roles_));
    auto spec = readRecord<JobSpec>(*document);
    if (spec.framework.empty()) {
      refuseSettingsWithoutFramework(*document);
    }
    if (const auto problem = resolve(spec, allFrameworks())) {
      const FieldPath field = asStored(problem->field);
      const bool lostImage = source_.onHost && source_.command.empty() && isAmong("command", field);
      throw DocumentError(originOf(*document, field), problem->field, problem->message,
                          lostImage ? kLostImage : "");
    }
    checkKubernetesOptions(spec, *document);
    return manifest ? withNotes(std::move(spec), *manifest) : ReadJob{std::move(spec)};
  }

  std::string messageFor(const DocumentError& error) const {
    FieldPath field = error.field;
    if (!hasRoles_ && field.size() > 2 && field[0] == "roles") {
      field.erase(field.begin(), field.begin() + 2);
    }
    if (isCopy_ && !field.empty() && field[0] == "stageIn") {
      field[0] = "copy";
    }
    const bool isSecret = !field.empty() && field[0] == "secrets";
    return placedMessage(source_.fileName, error.origin, field,
                         isSecret ? causeWithoutValue(error) : error.what());
  }

 private:
  Images images() const {
    if (source_.onHost) {
      return Images::dropped;
    }
    const bool isGiven =
        std::ranges::count(source_.overrides, FieldPath{"image"}, &Override::field) > 0;
    return isGiven ? Images::given : Images::asWritten;
  }

  ReadJob withNotes(JobSpec spec, const Manifest& manifest) const {
    ReadJob job{.spec = std::move(spec), .secretVariables = manifest.secretVariables};
    for (const auto& [origin, field, text] : manifest.warnings) {
      job.warnings.push_back(placedMessage(source_.fileName, origin, field, text));
    }
    if (const auto& user = manifest.user) {
      job.user = {user->text, placedMessage(source_.fileName, user->origin, user->field, "")};
    }
    return job;
  }

  void separateRoles(const Item& root) {
    if (root.kind == Kind::null && source_.command.empty() && !source_.fileName.empty()) {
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

  std::string framework() const {
    const Entry* entry = givenEntry(*job_, "framework");
    return entry == nullptr ? "" : lowered(entry->value->text);
  }

  bool isMpi() const { return isAmong(framework(), kMpiFrameworks); }

  void applyFlags() {
    // The job's fields come first, since its framework says which role a flag is for.
    for (const Override& given : source_.overrides) {
      if (!isAmong(given.field[0], roleOnly_)) {
        applyToJob(given);
      }
    }
    for (const Override& given : source_.overrides) {
      if (isAmong(given.field[0], roleOnly_)) {
        applyToRoles(given.field, given.value);
      }
    }
    if (!source_.command.empty()) {
      const Origin origin{.flag = "the command after --"};
      applyToRoles({"command"}, listItem(source_.command, origin));
      // Its $(...) is the user's text, or the shell's.
      applyToRoles({"expand"}, scalarItem("false", origin));
      applyToRoles({"entrypoint"}, scalarItem("false", origin));
    }
    if (source_.onHost) {
      dropImages();
    }
  }

  void dropImages() {
    // With copies and no command, a lone role would pass for a data job.
    for (const Entry& role : roles_.entries) {
      const Entry* image = givenEntry(*role.value, "image");
      if (roles_.entries.size() == 1 && image != nullptr &&
          givenEntry(*role.value, "command") == nullptr && givenEntry(*job_, "copy") == nullptr) {
        throw DocumentError(image->origin, {"roles", role.key, "command"}, "must name a program",
                            kLostImage);
      }
    }
    applyToRoles({"image"}, nullptr);
    job_ = withValue(job_, {"kubernetes"}, nullptr);
  }

  void applyToJob(const Override& given) {
    const ItemPtr value =
        given.adds ? extendedList(givenEntry(*job_, given.field[0]), *given.value) : given.value;
    job_ = withValue(job_, given.field, value);
    // A role's own variable would win over the flag's.
    for (Entry& role : roles_.entries) {
      role.value = withValue(role.value, given.field, nullptr);
    }
  }

  void applyToRoles(const FieldPath& field, const ItemPtr& value) {
    const std::optional<std::string> only = roleFor(field[0], value);
    for (Entry& role : roles_.entries) {
      // A helper beside the job's own program keeps its command.
      const bool isHelper = roles_.entries.size() > 1 && field[0] != "image" &&
                            isSet(*role.value, "daemon") && !isSet(*role.value, "vital");
      if (only ? *only == role.key : !isHelper) {
        role.value = withValue(role.value, field, value);
      }
    }
  }

  // Nothing, for a flag that applies to every role.
  std::optional<std::string> roleFor(const std::string& field, const ItemPtr& value) const {
    if (roles_.entries.size() <= 1 || field == "image") {
      return std::nullopt;
    }
    const bool isCommand = isAmong(field, {"command", "expand", "entrypoint"});
    const char* role = isCommand ? "launcher" : "worker";
    if (isMpi() && findEntry(roles_, role) != nullptr) {
      return role;
    }
    if (isCommand && framework() == "dlts" && findEntry(roles_, "ps") != nullptr) {
      return "ps";
    }
    if (isCommand && (!framework().empty() || source_.onHost)) {
      return std::nullopt;
    }
    throw DocumentError(value->origin, {},
                        concat("applies to a job with one role, and ", source_.fileName, " has ",
                               roles_.entries.size()),
                        "Set it under that role in the file.");
  }

  // A data job is one that stages in, and has no command.
  void takeCopy() {
    const Entry* copy = givenEntry(*job_, "copy");
    isCopy_ = copy != nullptr;
    if (isCopy_) {
      const bool hasCommand = std::ranges::any_of(roles_.entries, [](const Entry& role) {
        return givenEntry(*role.value, "command") != nullptr;
      });
      if (hasCommand || givenEntry(*job_, "stageIn") != nullptr) {
        throw DocumentError(copy->origin, {"copy"},
                            concat("is a job of its own, and cannot go with ",
                                   hasCommand ? "a command" : "stageIn"),
                            "To copy before a command, use stageIn; after it, stageOut.");
      }
      job_ = withValue(job_, {"stageIn"}, ItemPtr(copy->value));
    }
    job_ = withValue(job_, {"copy"}, nullptr);
  }

  // People write gpuType among the resources, and expect one CPU unless they say otherwise.
  static void completeResources(Entry& role, const char* defaultCpu) {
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
      role.value =
          withValue(role.value, {"resources", "cpu"}, scalarItem(defaultCpu, resources->origin));
    }
  }

  // completeResources() has moved gpuType.
  static FieldPath asStored(FieldPath field) {
    if (field.size() == 4 && field[2] == "resources" && field[3] == "gpuType") {
      field.erase(field.begin() + 2);
    }
    return field;
  }

  static constexpr const char* kLostImage = "Without its image it needs one; give it after --.";
  static constexpr const char* kLeastFile =
      "The least that it needs is a line like `command: make`.";

  const JobSource& source_;
  std::vector<std::string> roleOnly_ = roleOnlyFields();
  ItemPtr job_;
  Item roles_;
  bool hasRoles_ = true;
  bool isCopy_ = false;
};

}  // namespace

ReadJob readJobWithNotes(const JobSource& source) {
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
