#pragma once

#include <uv.h>

#include <memory>
#include <system_error>

namespace rota {

inline void checkUv(int result) {
  if (result < 0) {
    throw std::system_error(-result, std::generic_category(), "the event loop");
  }
}

/// libuv uses a handle's memory until its close has gone round the loop.
struct CloseUvHandle {
  template <typename Handle>
  void operator()(Handle* handle) const {
    uv_close(reinterpret_cast<uv_handle_t*>(handle),
             [](uv_handle_t* closed) { delete reinterpret_cast<Handle*>(closed); });
  }
};

template <typename Handle>
using UvHandle = std::unique_ptr<Handle, CloseUvHandle>;

/// Makes a handle with its uv_*_init function. ownerOf() gives `owner` back in its callbacks.
template <typename Handle, typename... Parameters, typename... Arguments>
UvHandle<Handle> makeHandle(void* owner, int (*init)(uv_loop_t*, Handle*, Parameters...),
                            uv_loop_t* loop, Arguments... arguments) {
  auto handle = std::make_unique<Handle>();
  checkUv(init(loop, handle.get(), arguments...));
  handle->data = owner;
  return UvHandle<Handle>(handle.release());
}

template <typename Owner, typename Handle>
Owner& ownerOf(Handle* handle) {
  return *static_cast<Owner*>(handle->data);
}

}  // namespace rota
