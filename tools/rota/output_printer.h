#pragma once

#include <ostream>

#include "core/schema/launch.h"

namespace rota {

enum class OutputStyle : std::uint8_t {
  raw,       ///< Byte for byte.
  prefixed,  ///< Whole lines, each after its pod's label.
  json,      ///< An object for each line, all to `out`.
};

/// Prints one attempt's output, which may arrive cut at any byte.
class OutputPrinter {
 public:
  OutputPrinter(const AttemptKey& key, const std::string& label, OutputStyle style,
                std::ostream& out, std::ostream& err);

  void print(const OutputChunk& chunk);

  /// Prints last lines that have no newline.
  void finish();

 private:
  struct Stream {
    const char* name;
    std::ostream* target;
    std::string partialLine{};
  };

  void print(Stream& stream, std::string_view bytes);
  void printLine(Stream& stream);

  std::string prefix_;
  OutputStyle style_;
  Stream out_;
  Stream err_;
};

}  // namespace rota
