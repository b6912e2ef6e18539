#include "dropin/audit/static_runtime.hpp"

#if defined(__x86_64__)

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <span>

#include "dropin/audit/core_link.hpp"

namespace kernspect::dropin::audit {
namespace {

struct Slot {
  std::atomic<void*> target;  // first, for the jump
  const char* name;
  Interface interface;
};

constexpr auto kNames = std::to_array<std::string_view>({
#define FUNCTION(name, ...) #name,
#include "dropin/abi/runtime.def"
#undef FUNCTION
});

// Every copy of one version of the runtime shares its slots.
std::array<std::array<Slot, kNames.size()>, 2> slots;

constexpr size_t kJumpBytes = 13;

}  // namespace

extern "C" void kernspect_first_call();

extern "C" __attribute__((used)) void* kernspect_fill_slot(Slot* slot) {
  return slot->target = entry_point(slot->interface, slot->name);
}

// No function of the runtime takes a float, so only the registers for integers need saving. With the padding,
// the stack is aligned for the call.
asm(R"(
  .pushsection .text
  .hidden kernspect_first_call
  .globl kernspect_first_call
  .type kernspect_first_call, @function
kernspect_first_call:
  push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax
  mov %r11, %rdi
  call kernspect_fill_slot
  mov %rax, %r11
  pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi
  jmp *%r11
  .popsection
)");

namespace {

// The symbol table of a file, which is not among what the loader maps. It is empty if there is none.
class SymbolTable {
 public:
  explicit SymbolTable(const char* path) {
    const int file = ::open(path, O_RDONLY | O_CLOEXEC);
    struct stat status{};
    const bool is_open = file >= 0 && ::fstat(file, &status) == 0;
    void* bytes = is_open
                      ? ::mmap(nullptr, static_cast<size_t>(status.st_size), PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
    if (file >= 0) ::close(file);
    if (bytes == MAP_FAILED) return;
    bytes_ = {static_cast<const char*>(bytes), static_cast<size_t>(status.st_size)};
    find_table();
  }
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  ~SymbolTable() {
    if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }

  bool may_have(std::string_view name) const {
    return !names_.empty() && ::memmem(names_.data(), names_.size(), name.data(), name.size()) != nullptr;
  }

  // Calls `visit(name, symbol)` for each function that the file defines.
  template <class Visit>
  void for_each_function(const Visit& visit) const {
    for (const Elf64_Sym& symbol : symbols_) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
          symbol.st_name < names_.size())
        visit(names_.data() + symbol.st_name, symbol);
    }
  }

 private:
  template <class T>
  std::span<const T> array_at(uint64_t offset, uint64_t count) const {
    if (offset > bytes_.size() || count > (bytes_.size() - offset) / sizeof(T) || offset % alignof(T) != 0)
      return {};
    return {reinterpret_cast<const T*>(bytes_.data() + offset), count};
  }

  void find_table() {
    const std::span<const Elf64_Ehdr> header = array_at<Elf64_Ehdr>(0, 1);
    if (header.empty()) return;
    const std::span<const Elf64_Shdr> sections = array_at<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum);
    const auto table = std::ranges::find(sections, uint32_t{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
    if (table == sections.end() || table->sh_link >= sections.size()) return;
    const std::span<const char> names =
        array_at<char>(sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
    if (names.empty() || names.back() != '\0') return;
    names_ = names;
    symbols_ = array_at<Elf64_Sym>(table->sh_offset, table->sh_size / sizeof(Elf64_Sym));
  }

  std::span<const char> bytes_;
  std::span<const char> names_;
  std::span<const Elf64_Sym> symbols_;
};

// Where each of kNames is in the file, or 0.
using Entries = std::array<uintptr_t, kNames.size()>;

size_t index_of(std::string_view name) {
  const auto* found = std::ranges::lower_bound(kNames, name);
  return found != kNames.end() && *found == name ? static_cast<size_t>(found - kNames.begin())
                                                 : kNames.size();
}

Entries find_entries(const SymbolTable& table) {
  Entries entries{};
  table.for_each_function([&entries](const char* name, const Elf64_Sym& symbol) {
    const bool may_be_ours = std::strncmp(name, "cuda", 4) == 0 || std::strncmp(name, "__cuda", 6) == 0;
    const size_t index = may_be_ours ? index_of(name) : kNames.size();
    // A program may have a static function of such a name too. The runtime's are linked last.
    if (index < entries.size()) entries[index] = std::max<uintptr_t>(entries[index], symbol.st_value);
  });
  return entries;
}

// Returns true if no jump would overwrite the start of another function. A few functions are shorter than the
// jump, which then lies partly in the padding after them.
bool has_room(const SymbolTable& table, Entries sorted) {
  std::ranges::sort(sorted);
  bool is_clear = true;
  table.for_each_function([&](const char*, const Elf64_Sym& symbol) {
    const auto* next = std::ranges::lower_bound(sorted, symbol.st_value);
    if (next != sorted.begin() && next[-1] != 0 && symbol.st_value - next[-1] < kJumpBytes) is_clear = false;
  });
  return is_clear;
}

void write_jump(uintptr_t address, const Slot* slot) {
  std::array<uint8_t, kJumpBytes> code = {0x49, 0xbb, 0, 0, 0, 0, 0, 0, 0, 0, 0x41, 0xff, 0x23};
  const auto place = reinterpret_cast<uintptr_t>(slot);
  std::memcpy(code.data() + 2, &place, sizeof place);
  std::memcpy(reinterpret_cast<void*>(address), code.data(), code.size());
}

// The pages are never writable and executable at once.
bool write_jumps(const Entries& entries, uintptr_t base, Interface interface) {
  const auto page = static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
  uintptr_t lowest = UINTPTR_MAX;
  for (const uintptr_t entry : entries) lowest = entry != 0 ? std::min(lowest, entry) : lowest;
  const uintptr_t start = (base + lowest) / page * page;
  const size_t size = base + std::ranges::max(entries) + kJumpBytes - start;
  if (::mprotect(reinterpret_cast<void*>(start), size, PROT_READ | PROT_WRITE) != 0) return false;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i] == 0) continue;
    Slot& slot = slots[interface == Interface::Runtime12 ? 0 : 1][i];
    if (slot.target == nullptr) {
      slot.name = kNames[i].data();
      slot.interface = interface;
      slot.target = reinterpret_cast<void*>(&kernspect_first_call);
    }
    write_jump(base + entries[i], &slot);
  }
  if (::mprotect(reinterpret_cast<void*>(start), size, PROT_READ | PROT_EXEC) == 0) return true;
  std::fputs(
      "kernspect: error: this system forbids redirecting a static CUDA runtime; link with -cudart shared\n",
      stderr);
  ::_exit(2);
}

}  // namespace

void redirect_static_runtime(const link_map& file) {
  const SymbolTable table(file.l_name[0] != '\0' ? file.l_name : "/proc/self/exe");
  if (!table.may_have("__cudaRegisterFatBinary")) return;
  const Entries entries = find_entries(table);
  const auto has = [&entries](std::string_view name) { return entries[index_of(name)] != 0; };
  // `strip -x` leaves some of the runtime's symbols, but never this one.
  if (!has("__cudaRegisterFatBinary")) return;
  // Only CUDA 12 has the first of these, and CUDA 11 differs from 13 in having the second.
  const bool is_12 = has("cudaGetDeviceProperties_v2");
  if ((is_12 || !has("cudaThreadSynchronize")) && has_room(table, entries))
    write_jumps(entries, file.l_addr, is_12 ? Interface::Runtime12 : Interface::Runtime13);
}

}  // namespace kernspect::dropin::audit

#else

void kernspect::dropin::audit::redirect_static_runtime(const link_map&) {}

#endif
