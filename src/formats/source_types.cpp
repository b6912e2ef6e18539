// A device's DWARF names each kernel and variable by its symbol. The host's has only stand-ins. For a kernel,
// that is a stub which launches it: nvcc calls it "__device_stub_" and the symbol, and passes it each struct
// by reference, while Clang puts "__device_stub__" before the plain name. For a variable, it is a static one
// with the same C++ name.
#include "formats/source_types.hpp"

#include <dwarf.h>

#include <algorithm>

#include "base/limits.hpp"
#include "formats/dwarf_types.hpp"
#include "model/cpp_name.hpp"
#include "model/field_changes.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kStubPrefix = "__device_stub__";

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
    for (const Entry& entry : entries_for(symbol)) {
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
    const auto entries =
        variables_.find(side_ == Side::Host ? demangle_data_name(symbol).value_or(symbol) : symbol);
    if (entries == variables_.end()) return std::nullopt;
    std::optional<SourceDeclaration> found;
    for (const Entry& entry : entries->second) {
      SourceDeclaration variable = read(entry.die, entry);
      if (found && !are_alike(*found, variable)) return std::nullopt;
      found = std::move(variable);
    }
    return found;
  }

 private:
  struct Entry {
    Die die;
    bool is_from_nvcc = false;
    bool takes_references = false;
  };

  using Entries = std::unordered_map<std::string, std::vector<Entry>>;

  std::span<const Entry> entries_for(const std::string& symbol) const {
    auto found = functions_.find(symbol);
    const std::optional<CppName> cpp = side_ == Side::Host ? demangle(symbol) : std::nullopt;
    if (found == functions_.end() && cpp) found = functions_.find(cpp->full);
    return found != functions_.end() ? found->second : std::span<const Entry>();
  }

  SourceDeclaration read(const Die& die, const Entry& entry) {
    SourceDeclaration declaration;
    types_.set_from_nvcc(entry.is_from_nvcc);
    try {
      declaration.type = types_.read_type_of(die, entry.takes_references);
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
      add_stub(die, std::string(name.substr(kStubPrefix.size())));
    } else if (die.has(DW_AT_external) && symbol_of(die) == name) {
      functions_[std::string(name)].push_back({die});  // An extern "C" kernel has no stub with its symbol.
    }
  }

  void add_stub(const Die& die, const std::string& rest) {
    if (demangle("_" + rest)) return functions_["_" + rest].push_back({die, false, true});
    const std::optional<CppName> cpp = demangle(symbol_of(die));
    std::string key = cpp ? cpp->full : rest;
    if (const size_t at = key.find(kStubPrefix); at != std::string::npos) key.erase(at, kStubPrefix.size());
    functions_[key].push_back({die});
  }

  // Clang gives a function's static variable no symbol, so that is mangled here.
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

}  // namespace kernspect
