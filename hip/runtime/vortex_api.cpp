#include "hip/runtime/vortex_api.hpp"

#include <dlfcn.h>

#include "hip/runtime/status.hpp"

namespace kernspect::hip {

VortexApi load_vortex_library() {
  void* library = ::dlopen("libvortex.so", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail(hipErrorNoDevice,
         "VORTEX_DRIVER is set, but {}; put its folder in LD_LIBRARY_PATH, or unset it to use qemu",
         ::dlerror());
  }
  // 3.0 keeps the functions of 2.x as wrappers, so only one of its own tells the two apart.
  if (::dlsym(library, "vx_enqueue_launch") != nullptr) {
    fail(hipErrorNoDevice,
         "libvortex.so is Vortex 3.0 or later, which starts a kernel on all lanes at once, where our images "
         "expect "
         "one; use Vortex 2.x, or unset VORTEX_DRIVER to use qemu");
  }
  const auto find = [library]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(::dlsym(library, name));
    if (function == nullptr) fail(hipErrorNoDevice, "libvortex.so has no {}, so it is not Vortex 2.x", name);
  };
  VortexApi api{};
  find(api.dev_open, "vx_dev_open");
  find(api.dev_close, "vx_dev_close");
  find(api.dev_caps, "vx_dev_caps");
  find(api.mem_alloc, "vx_mem_alloc");
  find(api.mem_access, "vx_mem_access");
  find(api.mem_address, "vx_mem_address");
  find(api.mem_free, "vx_mem_free");
  find(api.copy_to_dev, "vx_copy_to_dev");
  find(api.copy_from_dev, "vx_copy_from_dev");
  find(api.upload_kernel_bytes, "vx_upload_kernel_bytes");
  find(api.start, "vx_start");
  find(api.ready_wait, "vx_ready_wait");
  return api;
}

}  // namespace kernspect::hip
