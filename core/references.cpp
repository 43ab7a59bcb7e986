#include "core/references.h"

namespace rota {

std::string expandReferences(std::string_view text,
                             const std::map<std::string, std::string>& known) {
  // Past the longest argument that Linux takes, so that a short text cannot fill the memory.
  constexpr std::size_t kLongest = std::size_t{128} * 1024;
  const std::size_t lastClose = text.rfind(')');
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("$(") && lastClose != std::string_view::npos && at < lastClose) {
      const std::string_view reference = rest.substr(0, rest.find(')') + 1);
      const auto value = known.find(std::string(reference.substr(2, reference.size() - 3)));
      result += value == known.end() || result.size() > kLongest ? reference : value->second;
      at += reference.size();
    } else {
      result += rest.front();
      at += rest.starts_with("$$") ? 2 : 1;
    }
  }
  return result;
}

}  // namespace rota
