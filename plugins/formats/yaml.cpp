#include "plugins/formats/yaml.h"

#include <kj/encoding.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <map>
#include <sstream>
#include <system_error>

#include "core/wording.h"
#include "plugins/formats/text.h"
#include "plugins/formats/yaml_source.h"

namespace rota {
namespace {

using Kind = Item::Kind;

const char* const kQuotingHint =
    "Put text in quotes if it contains \": \" or \" #\", or begins with a symbol. Indent with "
    "spaces.";

class PastLimit : public DocumentError {
 public:
  using DocumentError::DocumentError;
};

int lastLineOf(std::string_view text) {
  const std::string_view lines = text.substr(0, text.find_last_not_of("\r\n"));
  return 1 + static_cast<int>(std::ranges::count(lines, '\n'));
}

bool isValidUtf8(std::string_view text) {
  return !kj::encodeUtf32(kj::arrayPtr(text.data(), text.size())).hadErrors;
}

// An item, and its measures with aliases expanded.
struct Built {
  ItemPtr item;
  std::size_t bytes = 1;
  std::size_t depth = 0;
  bool isMergeKey = false;
};

// A list or mapping whose end has not come yet.
struct Open {
  Item item;
  YAML::anchor_t anchor;
  std::size_t bytes = 1;
  std::size_t depth = 1;
  std::optional<Built> key{};
  std::map<std::string, int> keyLines{};
  std::vector<ItemPtr> merges{};
};

// Builds the tree from the parser's events. yaml-cpp's own tree accepts duplicate keys, ignores
// merges and has no limits.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view source, std::string_view written)
      : source_(source), bytes_(written.size()), lastLine_(lastLineOf(written)) {}

  // What is missing at the end has a mark past it.
  Origin originOf(const YAML::Mark& mark) const { return {std::min(mark.line + 1, lastLine_)}; }

  const std::vector<ItemPtr>& documents() const { return documents_; }

  FieldPath path() const {
    FieldPath path;
    for (const Open& open : open_) {
      if (open.key) {
        path.push_back(open.key->item->text);
      }
    }
    return path;
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser finds empty documents for ever.
    if (mark.pos == documentStart_) {
      throw YAML::ParserException(mark, "unexpected character");
    }
    documentStart_ = mark.pos;
    anchors_.clear();
  }

  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::string text(nullSpellingAt(source_, mark.pos));
    add({std::make_shared<Item>(Item{.origin = originOf(mark), .text = text})}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) {
      throw DocumentError(originOf(mark), path(), "an alias refers to the value that it is in");
    }
    checkDepth(mark, target->second.depth);
    bytes_ += target->second.bytes;
    if (bytes_ > kMaxDocumentBytes) {
      throw PastLimit(originOf(mark), path(),
                      "with its aliases expanded, the file is larger than the limit of 4 MiB");
    }
    add(target->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& parsed) override {
    checkTag(mark, tag);
    // In a file that is not UTF-8, such a byte may be the file's own.
    const std::string value = isUtf8_ ? withEscapedSpacesMended(parsed) : parsed;
    if (!isValidUtf8(value)) {
      throw DocumentError(originOf(mark), path(), inQuotes(value) + " is not UTF-8",
                          "Save the file as UTF-8.");
    }
    const bool plain = tag == "?";
    Item scalar{.kind = Kind::scalar, .origin = originOf(mark), .text = value, .plain = plain};
    add({std::make_shared<Item>(std::move(scalar)), value.size() + 1, 0, plain && value == "<<"},
        anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    begin(Kind::list, mark, tag, anchor);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    begin(Kind::mapping, mark, tag, anchor);
  }

  void OnSequenceEnd() override { end(); }
  void OnMapEnd() override { end(); }

 private:
  void checkDepth(const YAML::Mark& mark, std::size_t more) const {
    if (open_.size() + more > kMaxDocumentDepth) {
      FieldPath top = path();
      top.resize(std::min<std::size_t>(top.size(), 1));
      throw PastLimit(originOf(mark), top,
                      concat("nested deeper than the limit of ", kMaxDocumentDepth, " levels"));
    }
  }

  // Dropping a tag such as !include would silently change what the file says.
  void checkTag(const YAML::Mark& mark, const std::string& tag) const {
    const bool standard = tag.starts_with("tag:yaml.org,2002:") && !tag.ends_with(":binary");
    if (tag.size() > 1 && !standard) {
      throw DocumentError(originOf(mark), path(), "unknown tag " + inQuotes(tag), kQuotingHint);
    }
  }

  void begin(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    checkTag(mark, tag);
    checkDepth(mark, 1);
    open_.push_back({{.kind = kind, .origin = originOf(mark)}, anchor});
  }

  void end() {
    Open open = std::move(open_.back());
    open_.pop_back();
    for (const ItemPtr& merged : open.merges) {
      for (const Entry& entry : merged->entries) {
        if (open.keyLines.emplace(entry.key, entry.origin.line).second) {
          open.item.entries.push_back(entry);
        }
      }
    }
    add({std::make_shared<Item>(std::move(open.item)), open.bytes, open.depth}, open.anchor);
  }

  void add(const Built& built, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      anchors_[anchor] = built;
    }
    if (open_.empty()) {
      if (built.item->kind != Kind::null) {
        documents_.push_back(built.item);
      }
      return;
    }
    Open& parent = open_.back();
    parent.bytes += built.bytes;
    parent.depth = std::max(parent.depth, built.depth + 1);
    if (parent.item.kind == Kind::list) {
      parent.item.items.push_back(built.item);
    } else if (!parent.key) {
      addKey(parent, built);
    } else {
      addValue(parent, *parent.key, built.item);
      parent.key.reset();
    }
  }

  void addKey(Open& parent, const Built& key) {
    const Item& name = *key.item;
    if (name.text.empty()) {
      throw DocumentError(name.origin, path(), "a field's name is missing or is not text",
                          kQuotingHint);
    }
    parent.key = key;
    const auto [first, added] = parent.keyLines.emplace(name.text, name.origin.line);
    if (!added) {
      throw DocumentError(name.origin, path(),
                          concat("duplicate key; it is also on line ", first->second));
    }
  }

  void addValue(Open& parent, const Built& key, const ItemPtr& value) const {
    if (!key.isMergeKey) {
      parent.item.entries.push_back({key.item->text, key.item->origin, value});
      return;
    }
    parent.merges = value->kind == Kind::list ? value->items : std::vector{value};
    for (const ItemPtr& merged : parent.merges) {
      if (merged->kind != Kind::mapping) {
        throw DocumentError(key.item->origin, path(), "only mappings can be merged");
      }
    }
  }

  std::string_view source_;
  bool isUtf8_ = isValidUtf8(source_);
  std::size_t bytes_;
  int lastLine_;
  int documentStart_ = -1;
  std::vector<ItemPtr> documents_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Built> anchors_;
};

std::vector<ItemPtr> build(const std::string& source, std::string_view written) {
  std::istringstream stream(source);
  TreeBuilder builder(source, written);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const bool openQuote = error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
    const int line = builder.originOf(error.mark).line;
    if (const auto slip = openQuote ? std::nullopt : slipBehindError(written, line)) {
      throw DocumentError({.line = slip->line}, {}, "not valid YAML: " + slip->cause);
    }
    throw DocumentError({.line = line}, builder.path(),
                        "not valid YAML: " + (openQuote ? "a quote is never closed" : error.msg),
                        openQuote ? "" : kQuotingHint);
  }
  return builder.documents();
}

// The parser reads a whole run of brackets, at great cost, before it reports the first of them.
void refuseDeepBracketsEarly(const std::string& source, std::string_view written) {
  std::size_t depth = 0;
  std::size_t size = 0;
  for (; size < source.size() && depth < kMaxDocumentDepth * 16; ++size) {
    if (source[size] == '[' || source[size] == '{') {
      ++depth;
    } else if (depth > 0 && (source[size] == ']' || source[size] == '}')) {
      --depth;
    }
  }
  try {
    if (size < source.size()) {
      build(source.substr(0, size), written);
    }
  } catch (const PastLimit&) {
    throw;
  } catch (const DocumentError&) {
    return;  // The brackets were text, and the cut may be the cause.
  }
}

}  // namespace

std::string loadDocument(const std::string& path, const std::string& what,
                         const std::string& hint) {
  const auto close = [](std::FILE* file) { return std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"));
  std::FILE* file = path == "-" ? stdin : opened.get();
  std::string text;
  std::array<char, BUFSIZ> block{};
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0 &&
         text.size() <= kMaxDocumentBytes) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file));
  }
  if (file == nullptr || std::ferror(file) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw FileError(concat("cannot read ", what, " ", path, ": ", cause), hint);
  }
  return text;
}

ItemPtr parseYaml(std::string_view text) { return onlyDocument(parseYamlDocuments(text)); }

ItemPtr onlyDocument(const std::vector<ItemPtr>& documents) {
  if (documents.size() > 1) {
    throw DocumentError(documents[1]->origin, {}, "a second document begins here",
                        "A file holds one job, or one config.");
  }
  return documents.empty() ? std::make_shared<Item>() : documents[0];
}

std::vector<ItemPtr> parseYamlDocuments(std::string_view text) {
  if (text.size() > kMaxDocumentBytes) {
    throw DocumentError({}, {}, "the file is larger than the limit of 4 MiB");
  }
  if (const auto line = lineWithNul(text)) {
    throw DocumentError({.line = *line}, {}, "not valid YAML: this line has a NUL character");
  }
  const std::string source = sourceForParser(text);
  refuseDeepBracketsEarly(source, text);
  return build(source, text);
}

}  // namespace rota
