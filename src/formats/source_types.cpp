// A device's DWARF names each kernel and variable by its symbol. The host's has only stand-ins. For a kernel,
// nvcc makes a stub that launches it, which is called "__device_stub_" and the symbol, and takes each struct
// by reference. Clang describes no stub, so there only the types can be found, by their names. For a
// variable, both make a static one with the same C++ name.
#include "formats/source_types.hpp"

#include <dwarf.h>

#include <algorithm>

#include "base/limits.hpp"
#include "formats/dwarf_types.hpp"
#include "model/cpp_name.hpp"
#include "model/field_changes.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kStubPrefix = "__device_stub_";

constexpr size_t kMostCopiesRead = 8;

bool is_record(const Die& die) {
  const int tag = die.tag();
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

// Returns a name as nvcc's debug information has it, such as "Box<Q,2>" for "ns::Box<ns::Q, 2>".
std::string without_scopes(std::string_view name) {
  std::string plain;
  for (const char c : name) {
    if (c != ' ') plain.push_back(c);
    if (plain.ends_with("::")) plain.erase(plain.find_last_of("<>,") + 1);
  }
  return plain;
}

std::string symbol_of(const Die& die) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    if (die.has(attribute)) return std::string(die.text(attribute));
  }
  return std::string(die.text(DW_AT_name));
}

bool are_alike(const SourceDeclaration& a, const SourceDeclaration& b) {
  return a.is_known == b.is_known && a.type.name == b.type.name && compare_fields(a.type, b.type, "").empty();
}

}  // namespace

class SourceTypes::Index {
 public:
  Index(Side side, uint32_t pointer_size, std::string elf)
      : side_(side), info_(std::move(elf), {}), types_(pointer_size, true) {
    for (const Die& unit : info_.units()) {
      is_nvcc_unit_ = unit.text(DW_AT_producer).starts_with("lgenfe");
      add_scope(unit, "", 0);
    }
  }

  std::optional<DeclaredFunction> find_kernel(const std::string& symbol) {
    std::optional<DeclaredFunction> found;
    for (const Entry& entry : entries_in(functions_, symbol)) {
      DeclaredFunction function{.is_from_nvcc = entry.is_from_nvcc};
      // An instance's own children may leave out parameters that were optimised away.
      for (const Die& each :
           formal_parameters(entry.die.reference(DW_AT_abstract_origin).value_or(entry.die)))
        function.parameters.push_back(read(each, entry));
      if (found && !std::ranges::equal(found->parameters, function.parameters, are_alike))
        return std::nullopt;
      found = std::move(function);
    }
    return found;
  }

  std::optional<SourceDeclaration> find_variable(const std::string& symbol) {
    return read_if_alike(
        entries_in(variables_, side_ == Side::Host ? demangle_data_name(symbol).value_or(symbol) : symbol));
  }

  std::optional<SourceDeclaration> find_record(const std::string& name) {
    if (side_ == Side::Device) return read_if_alike(entries_in(records_, without_scopes(name)));
    // Every file that uses a type describes it again, and all must agree by the rules of C++.
    const std::span<const Entry> copies = entries_in(records_, name);
    return read_if_alike(copies.first(std::min(copies.size(), kMostCopiesRead)));
  }

 private:
  struct Entry {
    Die die;
    bool is_from_nvcc = false;
    bool takes_references = false;
  };

  using Entries = std::unordered_map<std::string, std::vector<Entry>>;

  static std::span<const Entry> entries_in(const Entries& all, const std::string& key) {
    const auto found = all.find(key);
    return found != all.end() ? found->second : std::span<const Entry>();
  }

  std::optional<SourceDeclaration> read_if_alike(std::span<const Entry> namesakes) {
    std::optional<SourceDeclaration> found;
    for (const Entry& entry : namesakes) {
      SourceDeclaration each = read(entry.die, entry);
      if (found && !are_alike(*found, each)) return std::nullopt;
      found = std::move(each);
    }
    return found;
  }

  SourceDeclaration read(const Die& die, const Entry& entry) {
    SourceDeclaration declaration;
    types_.set_from_nvcc(entry.is_from_nvcc);
    try {
      declaration.type =
          is_record(die) ? types_.read_type(die) : types_.read_type_of(die, entry.takes_references);
    } catch (const Error& error) {
      declaration = {unsupported_field(error.diagnostic().message), false};
    }
    declaration.type.name = die.text(DW_AT_name);
    return declaration;
  }

  void add_scope(const Die& scope, const std::string& prefix, uint32_t depth) {
    if (depth > limits::kTypeDepth || prefix.size() > limits::kMangledNameBytes) return;
    for (const Die& die : scope.children()) {
      const int tag = die.tag();
      if (tag == DW_TAG_namespace) {
        const std::string_view name = die.text(DW_AT_name);
        add_scope(die, fmt::format("{}{}::", prefix, name.empty() ? "(anonymous namespace)" : name),
                  depth + 1);
      } else if (tag == DW_TAG_variable) {
        add_variable(die, prefix);
      } else if (tag == DW_TAG_subprogram && !die.has(DW_AT_declaration)) {
        add_function(die);
      } else if (is_record(die) && !die.has(DW_AT_declaration)) {
        const std::string name(die.text(DW_AT_name));
        if (side_ == Side::Host) records_[prefix + name].push_back({die});
        if (side_ == Side::Device && is_nvcc_unit_)
          records_[without_scopes(demangle_data_name(name).value_or(name))].push_back({die, true});
      }
    }
  }

  // GCC declares a variable within its namespace, and defines it outside with a reference to that.
  void add_variable(const Die& die, const std::string& prefix) {
    if (side_ == Side::Device) {
      if (!die.has(DW_AT_declaration)) variables_[symbol_of(die)].push_back({die, is_nvcc_unit_});
    } else if (!die.has(DW_AT_specification)) {
      variables_[prefix + std::string(die.text(DW_AT_name))].push_back({die});
    }
  }

  void add_function(const Die& die) {
    const std::string_view name = die.text(DW_AT_name);
    if (side_ == Side::Device) {
      functions_[symbol_of(die)].push_back({die, is_nvcc_unit_});
      add_statics(die, symbol_of(die), 0);
    } else if (name.starts_with(kStubPrefix)) {
      functions_[std::string(name.substr(kStubPrefix.size()))].push_back({die, false, true});
    } else if (die.has(DW_AT_external) && symbol_of(die) == name) {
      functions_[std::string(name)].push_back({die});  // An extern "C" kernel has no stub with its symbol.
    }
  }

  // Indexes the static variables of a function. Clang gives them no symbol in its debug information, so their
  // names are mangled here.
  void add_statics(const Die& scope, const std::string& function, uint32_t depth) {
    if (depth > limits::kTypeDepth) return;
    for (const Die& die : scope.children()) {
      if (die.tag() == DW_TAG_lexical_block) add_statics(die, function, depth + 1);
      if (die.tag() != DW_TAG_variable) continue;
      const std::string symbol = symbol_of(die);
      if (symbol.starts_with("_Z")) {
        variables_[symbol].push_back({die, is_nvcc_unit_});
      } else if (!is_nvcc_unit_ && function.starts_with("_Z") &&
                 function.size() <= limits::kMangledNameBytes) {
        variables_[fmt::format("_ZZ{}E{}{}", function.substr(2), symbol.size(), symbol)].push_back({die});
      }
    }
  }

  Side side_;
  DebugInfo info_;
  DwarfTypes types_;
  bool is_nvcc_unit_ = false;
  Entries functions_;
  Entries variables_;
  Entries records_;
};

SourceTypes::SourceTypes(Side side, uint32_t pointer_size, std::function<std::string()> pack)
    : side_(side), pointer_size_(pointer_size), pack_(std::move(pack)) {}

SourceTypes::~SourceTypes() = default;

SourceTypes::Index& SourceTypes::index() const {
  try {
    if (pack_) index_ = std::make_unique<Index>(side_, pointer_size_, std::exchange(pack_, nullptr)());
  } catch (...) {
    failure_ = std::current_exception();
  }
  if (failure_) std::rethrow_exception(failure_);
  return *index_;
}

std::optional<DeclaredFunction> SourceTypes::find_kernel(const std::string& symbol) const {
  const std::lock_guard lock(mutex_);
  return index().find_kernel(symbol);
}

std::optional<SourceDeclaration> SourceTypes::find_variable(const std::string& symbol) const {
  const std::lock_guard lock(mutex_);
  return index().find_variable(symbol);
}

std::optional<SourceDeclaration> SourceTypes::find_record(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return index().find_record(name);
}

}  // namespace kernspect
