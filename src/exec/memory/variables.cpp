#include "exec/memory/variables.hpp"

#include <cstring>

#include "ptx/signature.hpp"

namespace kernspect::exec {

struct Variables::Cell {
  Cell(std::shared_ptr<AddressSpace> space, const ptx::Variable& variable)
      : memory(std::move(space)),
        declared(ptx::describe_variable(variable)),
        is_constant(variable.space == ptx::Space::Const) {}
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;

  ~Cell() {
    if (allocation) memory->unmap(*allocation);
  }

  uint8_t* host() const { return allocation->host; }

  void write_initial_bytes(const ptx::Variable& variable) const {
    std::memcpy(host(), variable.initial_bytes.data(),
                std::min<uint64_t>(variable.initial_bytes.size(), variable.size));
  }

  std::shared_ptr<AddressSpace> memory;
  ModuleVariable declared;
  bool is_constant;
  AllocationPtr allocation;              // null until it is needed
  std::vector<uint64_t> pointer_values;  // that the initialiser's relocations last wrote
};

uint64_t function_address(std::string_view name) {
  return kFunctionStart + digest_of(name).low % (kAllocationStart - kFunctionStart);
}

Variables::Variables(const ptx::Module& module, std::shared_ptr<AddressSpace> memory,
                     const Variables* predecessor, const std::set<std::string>& afresh)
    : module_(module),
      memory_(std::move(memory)),
      mutex_(predecessor != nullptr ? predecessor->mutex_ : std::make_shared<ForkSafeMutex>()) {
  const std::lock_guard lock(*mutex_);
  std::map<std::string_view, std::shared_ptr<Cell>> before;
  if (predecessor != nullptr) {
    for (const auto& [key, entry] : predecessor->entries_) {
      const size_t separator = key.find("::");
      if (separator == std::string::npos) {
        if (!afresh.contains(key)) before.emplace(key, entry.cell);
      } else if (module.find(std::string_view(key).substr(0, separator)) != nullptr) {
        inherited_inner_.emplace(key, entry.cell);
      }
    }
  }
  for (const ptx::Variable& variable : module.variables) {
    if (variable.is_device_memory())
      entries_.emplace(variable.name, make_entry(variable, before[variable.name]));
  }
}

Variables::Entry Variables::make_entry(const ptx::Variable& variable,
                                       const std::shared_ptr<Cell>& before) const {
  Entry entry{&variable, std::make_shared<Cell>(memory_, variable)};
  if (!before || !keeps_value(before->declared, entry.cell->declared)) return entry;
  const bool is_aligned =
      !before->allocation || before->allocation->start % std::max<uint64_t>(variable.alignment, 1) == 0;
  if (before->is_constant == entry.cell->is_constant && is_aligned) {
    entry.cell = before;
  } else {
    entry.moved_from = before;
  }
  return entry;
}

Variables::Entry& Variables::inner_entry(const ptx::Variable& variable, std::string_view function) {
  // The body that declares it may go before we do.
  const ptx::Variable& own = inner_variables_.try_emplace(variable.position.offset, variable).first->second;
  std::string key = fmt::format("{}::{}", function, variable.name);
  // Blocks within a function may each have a variable of that name.
  const auto namesake = entries_.find(key);
  if (namesake != entries_.end() && namesake->second.variable != &own)
    key += fmt::format("@{}", variable.position.offset);
  if (const auto known = entries_.find(key); known != entries_.end()) return known->second;
  const auto inherited = inherited_inner_.extract(key);
  return entries_.emplace(key, make_entry(own, inherited ? inherited.mapped() : nullptr)).first->second;
}

uint64_t Variables::allocate(Entry& entry) {
  Cell& cell = *entry.cell;
  if (cell.allocation) return cell.allocation->start;
  const Extent extent{.size = cell.declared.size,
                      .kind = cell.is_constant ? Extent::Kind::Constant : Extent::Kind::Variable,
                      .is_read_only = cell.is_constant,
                      .name = cell.declared.name};
  const uint64_t alignment = entry.variable->alignment;
  cell.allocation = entry.variable->is_managed ? memory_->allocate_for_both(extent, alignment)
                                               : memory_->allocate(extent, alignment);
  cell.write_initial_bytes(*entry.variable);
  lacking_pointers_.push_back(&entry);
  return cell.allocation->start;
}

uint64_t Variables::target_of(const ptx::Relocation& relocation) {
  const ptx::Symbol* symbol = module_.find(relocation.symbol);
  if (symbol != nullptr && symbol->is_function)
    return function_address(module_.functions[symbol->index].name);
  if (const auto entry = entries_.find(relocation.symbol); entry != entries_.end())
    return allocate(entry->second);
  throw Error(
      module_.diagnose(relocation.position,
                       fmt::format("the address of '{}' is not known within this module", relocation.symbol),
                       ErrorCode::UnsupportedInstruction));
}

void Variables::write_pointers(Entry& entry, bool keeps_changed_ones) {
  Cell& cell = *entry.cell;
  const std::vector<ptx::Relocation>& relocations = entry.variable->relocations;
  cell.pointer_values.resize(relocations.size());
  for (size_t i = 0; i < relocations.size(); ++i) {
    const ptx::Relocation& relocation = relocations[i];
    const uint64_t value =
        (target_of(relocation) + static_cast<uint64_t>(relocation.addend)) >> relocation.shift;
    const uint64_t before = std::exchange(cell.pointer_values[i], value);
    const size_t size = std::min<size_t>(relocation.size, sizeof value);
    if (relocation.offset + size > cell.declared.size) continue;
    uint8_t* place = cell.host() + relocation.offset;
    if (!keeps_changed_ones || (before != value && std::memcmp(place, &before, size) == 0))
      std::memcpy(place, &value, size);
  }
}

// Writes the pointers in the initialisers of newly allocated variables, which may allocate yet more. This
// uses a list and not recursion, since a linked list of variables may be long.
void Variables::write_pending_pointers() {
  while (!lacking_pointers_.empty()) {
    Entry& entry = *lacking_pointers_.back();
    lacking_pointers_.pop_back();
    write_pointers(entry, false);
  }
}

std::optional<uint64_t> Variables::address_of(const ptx::Variable& variable, std::string_view function) {
  if (!variable.is_device_memory()) return std::nullopt;
  const std::lock_guard lock(*mutex_);
  const uint64_t address =
      allocate(function.empty() ? entries_.find(variable.name)->second : inner_entry(variable, function));
  write_pending_pointers();
  return address;
}

std::optional<DeviceVariable> Variables::find(const std::string& name) {
  const ptx::Symbol* symbol = module_.find(name);
  if (symbol == nullptr || symbol->is_function) return std::nullopt;
  const ptx::Variable& variable = module_.variables[symbol->index];
  const std::optional<uint64_t> address = address_of(variable, "");
  if (!address) return std::nullopt;
  return DeviceVariable{{*address, variable.size}, scalar_type_of(variable.type), variable.is_scalar()};
}

void Variables::reset() {
  const std::lock_guard lock(*mutex_);
  for (auto& [key, entry] : entries_) {
    if (!entry.cell->allocation) continue;
    std::memset(entry.cell->host(), 0, entry.cell->declared.size);
    entry.cell->write_initial_bytes(*entry.variable);
    lacking_pointers_.push_back(&entry);
  }
  write_pending_pointers();
}

void Variables::finish_reload() {
  const std::lock_guard lock(*mutex_);
  for (auto& [key, entry] : entries_) {
    if (const std::shared_ptr<Cell> old = std::move(entry.moved_from); old && old->allocation) {
      allocate(entry);
      write_pending_pointers();
      std::memcpy(entry.cell->host(), old->host(), old->declared.size);
      entry.cell->pointer_values = old->pointer_values;
    }
    if (entry.cell->allocation) write_pointers(entry, true);
    write_pending_pointers();
  }
}

}  // namespace kernspect::exec
