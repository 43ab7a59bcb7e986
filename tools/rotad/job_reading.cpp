#include "tools/rotad/job_reading.h"

#include "core/wording.h"
#include "plugins/formats/job_file.h"
#include "plugins/formats/text.h"
#include "plugins/formats/yaml.h"

namespace rota {
namespace {

constexpr std::size_t kLongestJobFile = std::size_t{1} << 20U;

// Each one copies the mapping that it goes into.
constexpr std::size_t kMostOverrides = 1000;

/// Without its lines, which are those of no file.
ItemPtr unplaced(const Item& item) {
  Item copy = item;
  copy.origin = {};
  for (ItemPtr& each : copy.items) {
    each = unplaced(*each);
  }
  for (Entry& entry : copy.entries) {
    entry = {entry.key, {}, unplaced(*entry.value)};
  }
  return std::make_shared<Item>(std::move(copy));
}

/// As with flags, one variable or resource leaves the file's others as they are.
void addOverrides(const Item& mapping, const FieldPath& path, std::vector<Override>& overrides) {
  for (const Entry& entry : mapping.entries) {
    FieldPath field = path;
    field.push_back(entry.key);
    if (entry.value->kind == Item::Kind::mapping && path.empty() && entry.key != "podTemplate") {
      addOverrides(*entry.value, field, overrides);
    } else {
      overrides.push_back({std::move(field), entry.value});
    }
  }
}

JobSource sourceOf(const JobFileRequest& request) {
  JobSource source{.fileName = request.name, .text = request.content, .onHost = request.onHost};
  const ItemPtr fields = unplaced(*parseYaml(request.fields));
  if (request.content.empty() && request.name.empty()) {
    source.document = fields;
  } else if (findEntry(*fields, "roles") != nullptr) {
    throw FileError("roles: cannot be given together with a file", "");
  } else {
    addOverrides(*fields, {}, source.overrides);
  }
  if (source.overrides.size() > kMostOverrides) {
    throw FileError(concat("more than ", kMostOverrides, " values are given beside the file"),
                    "Put them in the file.");
  }
  return source;
}

JobFileReply badJob(std::string message, std::string hint = "") {
  return {.refusal = Refusal{RefusalKind::invalid, std::move(message), std::move(hint)}};
}

}  // namespace

JobFileReply readJobFor(const JobFileRequest& request, const std::string& user) {
  if (request.content.size() + request.fields.size() > kLongestJobFile) {
    return badJob("the job is described in more than 1Mi bytes");
  }
  try {
    ReadJob job = readJobWithNotes(sourceOf(request));
    if (job.user && !job.user->is(user)) {
      return badJob(
          concat(job.user->place, ": ", inQuotes(job.user->name), " is not you, ", inQuotes(user)),
          "A job runs as whoever submits it. Remove this field, or put your name there.");
    }
    return {std::move(job.spec), std::move(job.warnings)};
  } catch (const FileError& error) {
    return badJob(error.what(), error.hint);
  } catch (const DocumentError& error) {
    return badJob(concat("the fields: ", error.what()), error.hint);
  }
}

}  // namespace rota
