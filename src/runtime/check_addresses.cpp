#include "runtime/check_addresses.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "runtime/check_argument.hpp"
#include "runtime/check_field.hpp"
#include "runtime/struct_value.hpp"

namespace kernspect {
namespace {

// No device has memory in the first page.
constexpr uint64_t kLowestAddress = 4096;
// Code may keep a tag in the bits above an address.
constexpr uint64_t kHighestAddress = uint64_t{1} << 48;

// Returns true if the kernel may access memory through this pointer. PTX has been analysed, so there a
// pointer that is declared, but of whose use nothing was found, is one that the code never follows.
bool may_be_followed(const Kernel& kernel, const Parameter& parameter, const PointerField& use) {
  if (use.direction != Direction::Unknown) return use.direction != Direction::Unused;
  return use.alignment || kernel.kind != ImageKind::Ptx || parameter.index == kVariableIndex;
}

class AddressChecker {
 public:
  AddressChecker(const Kernel& kernel, const Parameter& parameter, const PointerField& use, uint64_t address,
                 Diagnostics& warnings)
      : kernel_(kernel), parameter_(parameter), use_(use), address_(address), warnings_(warnings) {}

  void check(Device* device) {
    if (address_ == 0) {
      if (use_.is_surely_accessed && !use_.is_compared && !spot().is_in_union)
        warn(warnings_, fmt::format("{} is null, and the kernel never tests it for that", label()));
      return;
    }
    if (address_ < kLowestAddress) return report("is in no memory", is_declared());
    const AddressKind kind = device != nullptr ? device->classify(address_) : AddressKind::Unknown;
    if (kind == AddressKind::Freed) return report("is in a buffer that has been freed", true);
    if (kind == AddressKind::Foreign) return report_foreign(*device);
    if (!use_.alignment || address_ % *use_.alignment == 0) return;
    // The access that the alignment was inferred from may never run, so the pointee must need it too.
    const bool is_needed = is_declared() && address_ % natural_alignment(*spot().field) != 0;
    report(fmt::format("is not aligned to {} bytes", *use_.alignment), is_needed);
  }

 private:
  void report_foreign(const Device& device) {
    // A number is very unlikely to be a large address that this process can read, so such a word is a
    // pointer.
    if (is_host_memory(address_))
      return report("is the host's memory", is_declared() || address_ > UINT32_MAX);
    // A GPU's driver need not know the blocks that kernels have taken with malloc.
    report("is in no buffer of the device",
           is_declared() && address_ < kHighestAddress && device.traits().runs_on_host);
  }

  FieldSpot spot() const {
    const FieldSpot whole = spot_of(parameter_);
    const std::optional<FieldSpot> leaf = whole.field != nullptr ? leaf_at(whole, use_.offset) : std::nullopt;
    return leaf.value_or(
        FieldSpot{nullptr, use_.offset, kernel_.pointer_size, fmt::format("{}+{}", whole.path, use_.offset)});
  }

  std::string label() const { return label_of(parameter_for(parameter_, spot())); }

  bool is_declared() const {
    const FieldSpot own = spot();
    return own.field != nullptr && own.field->kind == FieldKind::Pointer && !own.is_in_union;
  }

  static uint32_t natural_alignment(const Field& pointer) {
    if (!pointer.fields.empty()) return pointer.fields.front().alignment.least;
    return pointer.type ? size_of(*pointer.type) : 1;
  }

  void report(std::string_view problem, bool is_sure) {
    // A union that holds a number is no mistake.
    if (!is_sure && spot().is_in_union) return;
    const std::string message = fmt::format("{} is {:#x}, which {}", label(), address_, problem);
    if (!is_sure || !use_.is_surely_accessed) return warn(warnings_, message);
    refuse(kernel_, message + "; pass a buffer, or null if this launch does not use it");
  }

  const Kernel& kernel_;
  const Parameter& parameter_;
  const PointerField& use_;
  uint64_t address_;
  Diagnostics& warnings_;
};

}  // namespace

bool is_host_memory(uint64_t address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};
  return ::process_vm_readv(::getpid(), &to, 1, &from, 1, 0) == 1;
}

void check_addresses(const Kernel& kernel, const Parameter& parameter, Bytes bytes, uint32_t start,
                     std::span<const InnerPointer> given, Device* device, Diagnostics& warnings) {
  for (const PointerField& use : parameter.pointer_fields) {
    const auto is_given = [&](const InnerPointer& pointer) {
      return pointer.parameter == parameter.index && pointer.offset == use.offset;
    };
    const bool is_within = use.offset >= start && use.offset - start + kernel.pointer_size <= bytes.size();
    if (!is_within || !may_be_followed(kernel, parameter, use) || std::ranges::any_of(given, is_given))
      continue;
    uint64_t address = 0;
    std::memcpy(&address, &bytes[use.offset - start], std::min<size_t>(kernel.pointer_size, sizeof address));
    AddressChecker(kernel, parameter, use, address, warnings).check(device);
  }
}

}  // namespace kernspect
