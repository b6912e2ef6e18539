// libcuda.so.1, libcudart.so.12 and libcudart.so.13, which are each this file with another table.
//
// Each function is one jump, through a slot that is filled in when the library is loaded. A jump leaves the
// arguments and the return address as they are, so it needs no signature, and the core sees who called.
#include "dropin/abi/entry_points.hpp"

#if defined(__x86_64__)
#define JUMP_THROUGH(slot) "jmp *" slot "(%rip)\n"
#else
#define JUMP_THROUGH(slot) "adrp x16, " slot "\n ldr x16, [x16, :lo12:" slot "]\n br x16\n"
#endif

#define DEFINE_JUMP(name)                                                                       \
  extern "C" {                                                                                  \
  __attribute__((used)) void* slot_of_##name;                                                   \
  }                                                                                             \
  asm(".pushsection .text\n .balign 16\n .globl " #name "\n .type " #name ", %function\n" #name \
      ":\n" JUMP_THROUGH("slot_of_" #name) ".size " #name ", . - " #name "\n .popsection");

// The driver's rows all count. A row of the runtime counts if it is for both versions, or for this one.
#if KERNSPECT_RUNTIME == 0
#define TABLE "dropin/abi/driver.def"
#define IF_PRESENT(version, ...) __VA_ARGS__
#else
#define TABLE "dropin/abi/runtime.def"
#define IF_PRESENT(version, ...) IN_##version(__VA_ARGS__)
#define IN_0(...) __VA_ARGS__
#if KERNSPECT_RUNTIME == 12
#define IN_12(...) __VA_ARGS__
#define IN_13(...)
#else
#define IN_12(...)
#define IN_13(...) __VA_ARGS__
#endif
#endif

#define FUNCTION(name, version, body) IF_PRESENT(version, DEFINE_JUMP(name))
#include TABLE
#undef FUNCTION

namespace kernspect::dropin {
namespace {

constexpr Interface kInterface = KERNSPECT_RUNTIME == 0    ? Interface::Driver
                                 : KERNSPECT_RUNTIME == 12 ? Interface::Runtime12
                                                           : Interface::Runtime13;

[[gnu::noinline]] void fill(void*& slot, const char* name) {
  slot = kernspect_find_entry_point(kInterface, name);
}

// NOLINTNEXTLINE(readability-function-size): it has one line for each row
[[gnu::constructor]] void fill_slots() {
#define FUNCTION(name, version, body) IF_PRESENT(version, fill(slot_of_##name, #name);)
#include TABLE
#undef FUNCTION
}

}  // namespace
}  // namespace kernspect::dropin
