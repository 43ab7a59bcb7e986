// rotad allocates with mimalloc. Under load glibc's allocator took a quarter of its time, since the
// log's writer frees what the loop has made.

#include <malloc.h>
#include <mimalloc.h>

/// What the libraries call to give memory back, whichever allocator their program has.
extern "C" int malloc_trim(size_t /*pad*/) noexcept {  // NOLINT(readability-*)
  mi_collect(true);
  return 1;
}
