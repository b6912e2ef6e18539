// The global and constant variables of one loaded module. Each is allocated when it is first named.
//
// A reload copies nothing. A variable that keeps its value has one Cell, which the old and the new module
// share, so it keeps its address too, and a launch of the old code that is still running loses no write.
#pragma once

#include <set>

#include "exec/memory/address_space.hpp"
#include "model/variable.hpp"
#include "ptx/module.hpp"

namespace kernspect::exec {

// Returns the address that kernels see for a function. It follows from the name alone, so a function pointer
// in a variable stays right across a reload.
uint64_t function_address(std::string_view name);

// Safe to share between threads.
class Variables {
 public:
  // `predecessor` belongs to the module that this one replaces, or is null. The variables in `afresh` take no
  // value from it.
  Variables(const ptx::Module& module, std::shared_ptr<AddressSpace> memory, const Variables* predecessor,
            const std::set<std::string>& afresh = {});

  // Returns the address of `variable`, and allocates it if need be. `function` is the one that declares it,
  // or empty for a variable of the module. The result is nothing for a variable that is defined in another
  // module, or is not plain memory.
  std::optional<uint64_t> address_of(const ptx::Variable& variable, std::string_view function);

  std::optional<DeviceVariable> find(const std::string& name);

  // Gives every variable its initial value again.
  void reset();

  // Completes a reload, in the two ways that change what the old module sees: an initialiser's pointers are
  // led to the new module, and a variable that has had to move, as from global to constant memory, is copied.
  void finish_reload();

 private:
  struct Cell;

  struct Entry {
    const ptx::Variable* variable = nullptr;
    std::shared_ptr<Cell> cell;
    std::shared_ptr<Cell> moved_from = {};
  };

  Entry make_entry(const ptx::Variable& variable, const std::shared_ptr<Cell>& before) const;
  Entry& inner_entry(const ptx::Variable& variable, std::string_view function);
  uint64_t allocate(Entry& entry);
  uint64_t target_of(const ptx::Relocation& relocation);
  void write_pointers(Entry& entry, bool keeps_changed_ones);
  void write_pending_pointers();

  const ptx::Module& module_;
  std::shared_ptr<AddressSpace> memory_;
  std::shared_ptr<ForkSafeMutex> mutex_;  // shared with the module's other versions, as the cells are
  std::map<std::string, Entry, std::less<>> entries_;  // by name, or as "function::name"
  std::map<std::string, std::shared_ptr<Cell>> inherited_inner_;
  std::map<uint32_t, ptx::Variable> inner_variables_;  // by the text offset of their names
  std::vector<Entry*> lacking_pointers_;
};

}  // namespace kernspect::exec
