#include "tools/dashboard/server/pages.h"

#define ROTA_EMBED(name, file)                                                            \
  asm(".pushsection .rodata\n" #name "Begin: .incbin \"" ROTA_PAGES "/" file "\"\n" #name \
      "End:\n.popsection");                                                               \
  extern "C" [[gnu::visibility("hidden")]] const char name##Begin[], name##End[]

ROTA_EMBED(rotaDocument, "index.html");
ROTA_EMBED(rotaScript, "app.js");
ROTA_EMBED(rotaStyle, "app.css");
ROTA_EMBED(rotaIcon, "icon.svg");

namespace rota::dashboard {

std::optional<Page> pageAt(std::string_view path) {
  if (path == "/") {
    return Page{"text/html; charset=utf-8", {rotaDocumentBegin, rotaDocumentEnd}};
  }
  if (path == "/app.js") {
    return Page{"text/javascript; charset=utf-8", {rotaScriptBegin, rotaScriptEnd}};
  }
  if (path == "/app.css") {
    return Page{"text/css; charset=utf-8", {rotaStyleBegin, rotaStyleEnd}};
  }
  if (path == "/icon.svg") {
    return Page{"image/svg+xml", {rotaIconBegin, rotaIconEnd}};
  }
  return std::nullopt;
}

}  // namespace rota::dashboard
