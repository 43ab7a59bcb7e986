// rotad allocates with mimalloc. Under load glibc's allocator took a quarter of its time, since the
// log's writer frees what the loop has made.

#include <malloc.h>
#include <mimalloc.h>

namespace {

/// With a delay, what a thread has freed would stay until that thread next runs.
[[gnu::constructor]] void returnFreePagesAtOnce() {
#if MI_MALLOC_VERSION < 210
  mi_option_set_default(mi_option_decommit_delay, 0);
#else
  mi_option_set_default(mi_option_purge_delay, 0);
#endif
}

}  // namespace

/// What the libraries call to give memory back, whichever allocator their program has.
extern "C" int malloc_trim(size_t /*pad*/) noexcept {  // NOLINT(readability-*)
  mi_collect(true);
  return 1;
}
