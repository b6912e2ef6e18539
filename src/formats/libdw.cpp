#include "formats/libdw.hpp"

#include <dwarf.h>

namespace kernspect {
namespace {

[[noreturn]] void fail(const Place& place = {}) {
  const char* reason = dwarf_errmsg(-1);
  throw Error(ErrorCode::InvalidFormat, place, "the debug information is damaged: {}", reason);
}

// Finds an attribute in the entry or in its origin. DW_AT_declaration is not inherited, since an instance of
// a declaration is a definition.
std::optional<Dwarf_Attribute> find_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const auto find = name == DW_AT_declaration ? dwarf_attr : dwarf_attr_integrate;
  return find(&die, name, &attribute) != nullptr ? std::optional(attribute) : std::nullopt;
}

}  // namespace

int Die::tag() const {
  const int tag = dwarf_tag(&die_);
  if (tag == DW_TAG_invalid) fail();
  return tag;
}

std::vector<Die> Die::children() const {
  std::vector<Die> children;
  Dwarf_Die child;
  int status = dwarf_child(&die_, &child);
  for (; status == 0; status = dwarf_siblingof(&child, &child)) children.emplace_back(child);
  if (status < 0) fail();
  return children;
}

bool Die::has(unsigned attribute) const {
  return find_attribute(die_, attribute).has_value();
}

std::optional<uint64_t> Die::number(unsigned attribute) const {
  std::optional<Dwarf_Attribute> found = find_attribute(die_, attribute);
  Dwarf_Word value = 0;
  return found && dwarf_formudata(&*found, &value) == 0 ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> Die::signed_number(unsigned attribute) const {
  std::optional<Dwarf_Attribute> found = find_attribute(die_, attribute);
  Dwarf_Sword value = 0;
  const bool is_read = found && found->form == DW_FORM_sdata && dwarf_formsdata(&*found, &value) == 0;
  return is_read ? std::optional<int64_t>(value) : std::nullopt;
}

// Later versions of DWARF give a member's offset as a number. DWARF 2 gives an expression that adds it to the
// record's address.
std::optional<uint64_t> Die::member_offset() const {
  if (const std::optional<uint64_t> offset = number(DW_AT_data_member_location)) return offset;
  std::optional<Dwarf_Attribute> found = find_attribute(die_, DW_AT_data_member_location);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  const bool is_sum = found && dwarf_getlocation(&*found, &operations, &count) == 0 && count == 1 &&
                      operations->atom == DW_OP_plus_uconst;
  return is_sum ? std::optional<uint64_t>(operations->number) : std::nullopt;
}

std::optional<Die> Die::reference(unsigned attribute) const {
  std::optional<Dwarf_Attribute> found = find_attribute(die_, attribute);
  if (!found) return std::nullopt;
  Dwarf_Die target;
  if (dwarf_formref_die(&*found, &target) == nullptr) fail();
  return Die(target);
}

std::string_view Die::text(unsigned attribute) const {
  std::optional<Dwarf_Attribute> found = find_attribute(die_, attribute);
  const char* value = found ? dwarf_formstring(&*found) : "";
  if (value == nullptr) fail();
  return value;
}

std::optional<uint64_t> Die::address() const {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  return dwarf_ranges(&die_, 0, &base, &start, &end) > 0 ? std::optional(start) : std::nullopt;
}

// This does not use dwarf_decl_file, which takes DWARF 5's file 0 for no file at all.
std::optional<Place> Die::place() const {
  const std::optional<Dwarf_Attribute> file = find_attribute(die_, DW_AT_decl_file);
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  size_t count = 0;
  if (!file || !dwarf_cu_die(file->cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ||
      dwarf_getsrcfiles(&unit, &files, &count) != 0)
    return std::nullopt;
  const char* name = dwarf_filesrc(files, number(DW_AT_decl_file).value_or(count), nullptr, nullptr);
  if (name == nullptr) return std::nullopt;
  return Place{.file = name,
               .line = static_cast<uint32_t>(number(DW_AT_decl_line).value_or(0)),
               .column = static_cast<uint32_t>(number(DW_AT_decl_column).value_or(0))};
}

DebugInfo::DebugInfo(std::string elf, const Place& place) : bytes_(std::move(elf)) {
  [[maybe_unused]] static const unsigned kVersion = elf_version(EV_CURRENT);  // libelf needs this once
  elf_.reset(elf_memory(bytes_.data(), bytes_.size()), elf_end);
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr), dwarf_end);
  if (!dwarf_) fail(place);
}

std::vector<Die> DebugInfo::units() const {
  std::vector<Die> units;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  int status = 0;
  // With no place for a split unit's DIE, libdw does not go looking for other files.
  while ((status = dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr)) == 0) {
    if (die.addr != nullptr) units.emplace_back(die);
  }
  if (status < 0) fail();
  return units;
}

}  // namespace kernspect
