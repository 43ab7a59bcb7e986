#include "plugins/local/endpoints/preload_image.h"

#include <sys/mman.h>

asm(".pushsection .rodata\n"
    "rotaPreloadBegin: .incbin \"" ROTA_PRELOAD_FILE
    "\"\n"
    "rotaPreloadEnd:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char rotaPreloadBegin[], rotaPreloadEnd[];

namespace rota::local {

Fd openPreloadImage() {
  Fd image(memfd_create("rota-sshd-preload", MFD_CLOEXEC));
  if (!image || !writeAll(image, {rotaPreloadBegin, rotaPreloadEnd})) {
    throwErrno("prepare sshd's library");
  }
  return image;
}

}  // namespace rota::local
