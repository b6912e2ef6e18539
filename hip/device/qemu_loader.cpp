// A Linux program, with no C library, that stands in for Vortex under qemu-user. It maps the pages that
// the host names, runs images, and reports the signal that a faulting one raises.
#include "hip/device/protocol.hpp"

namespace kernspect::hip {
namespace {

// Linux's numbers, on RISC-V.
enum SystemCall : long {
  kRead = 63,
  kWrite = 64,
  kExit = 94,
  kSignalStack = 132,
  kSignalAction = 134,
  kMap = 222
};
constexpr long kFaultSignals[] = {4, 5, 7, 8, 11};
constexpr long kSharedAndFixed = 0x11;
constexpr unsigned long kWithInfoOnOwnStack = 0x08000004;
constexpr uintptr_t kHighestError = 4095;

struct SignalStack {
  void* bottom;
  int flags;
  uintptr_t size;
};

struct SignalInfo {
  int number, error, code;
  uintptr_t address;
};

struct SignalContext {
  uintptr_t flags, link;
  SignalStack stack;
  uint8_t mask[128];
  alignas(16) uintptr_t pc;
};

struct SignalAction {
  void (*handler)(int, const SignalInfo*, const SignalContext*);
  unsigned long flags;
  uint64_t mask;
};

long call(SystemCall number, long a, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  register long a0 asm("a0") = a;
  register long a1 asm("a1") = b;
  register long a2 asm("a2") = c;
  register long a3 asm("a3") = d;
  register long a4 asm("a4") = e;
  register long a5 asm("a5") = f;
  register long a7 asm("a7") = number;
  asm volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5), "r"(a7) : "memory");
  return a0;
}

long address_of(const void* data) {
  return reinterpret_cast<long>(data);
}

void send(const Reply& reply) {
  call(kWrite, kCommandSocket, address_of(&reply), sizeof reply);
}

void report_fault(int signal, const SignalInfo* info, const SignalContext* context) {
  send({.signal = static_cast<uint32_t>(signal), .address = info->address, .pc = context->pc});
  call(kExit, 0);
}

void catch_faults() {
  alignas(16) static uint8_t memory[16384];
  static const SignalStack kStack = {memory, 0, sizeof memory};
  static const SignalAction kAction = {report_fault, kWithInfoOnOwnStack, 0};
  call(kSignalStack, address_of(&kStack));
  for (const long signal : kFaultSignals)
    call(kSignalAction, signal, address_of(&kAction), 0, sizeof kAction.mask);
}

uint32_t map(const Command& command) {
  const uint64_t offset = __riscv_xlen == 32 ? command.address / 4096 : command.address;
  const long result =
      call(kMap, command.address, command.value, command.protection, kSharedAndFixed, kMemoryFile, offset);
  return static_cast<uintptr_t>(-result) <= kHighestError ? -result : 0;
}

}  // namespace

extern "C" void _start() {
  static Command command;
  static Reply reply;
  catch_faults();
  while (call(kRead, kCommandSocket, address_of(&command), sizeof command) == sizeof command) {
    reply.error = command.order == Order::Map ? map(command) : 0;
    if (command.order == Order::Run)
      reinterpret_cast<void (*)(uintptr_t)>(command.address + 4)(command.value);
    send(reply);
  }
  call(kExit, 0);
}

}  // namespace kernspect::hip
