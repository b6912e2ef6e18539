#include "loader/check_accesses.hpp"

#include <algorithm>

#include "base/enum_names.hpp"
#include "loader/ptx_source.hpp"
#include "model/typed_parameter.hpp"
#include "ptx/analysis/analysis.hpp"
#include "ptx/analysis/operands.hpp"
#include "ptx/scan.hpp"
#include "ptx/signature.hpp"

namespace kernspect {
namespace {

// What one build's code does, as seen with no types at all.
struct Behaviour {
  Kernel kernel;
  std::optional<ptx::ArithmeticUses> arithmetic;
};

// Analyses the kernels of one binary. They come image by image, so only the last image's PTX is kept.
class BehaviourReader {
 public:
  explicit BehaviourReader(const Binary& binary) : binary_(binary) {}

  // Returns nothing for machine code that does not hold its PTX.
  std::optional<Behaviour> read(const Kernel& kernel) {
    if (kernel.kind != ImageKind::Ptx && kernel.kind != ImageKind::Cubin) return std::nullopt;
    if (std::exchange(image_, kernel.image) != kernel.image) {
      modules_.clear();
      for (const ptx::Unit& unit : ptx_of(binary_.catalog().images[kernel.image], binary_.name()))
        modules_.push_back(ptx::scan_module(unit.text, unit.name));
    }
    for (const ptx::Module& module : modules_) {
      const ptx::Symbol* symbol =
          first_error(module.diagnostics) == nullptr ? module.find(kernel.name) : nullptr;
      if (symbol == nullptr || !symbol->is_function) continue;
      const ptx::Function& function = module.functions[symbol->index];
      if (!function.is_kernel || !function.body || function.parameters.size() != kernel.parameters.size())
        continue;
      ptx::Bodies bodies(module);
      Behaviour behaviour{ptx::describe_kernel(module, symbol->index, module.target)};
      behaviour.arithmetic = ptx::find_arithmetic_uses(bodies, symbol->index, behaviour.kernel);
      ptx::analyze_kernel(bodies, symbol->index, behaviour.kernel);
      return behaviour;
    }
    return std::nullopt;
  }

 private:
  const Binary& binary_;
  std::optional<uint32_t> image_;
  std::vector<ptx::Module> modules_;
};

// Returns the pointers that the code follows in a parameter. One that is a pointer itself counts as a field
// at offset 0.
std::vector<PointerField> pointers_in(const Parameter& parameter) {
  if (!parameter.is_pointer.is(true)) return parameter.pointer_fields;
  return {{.direction = parameter.direction.value().value_or(Direction::Unknown),
           .element_type = parameter.element_type.value(),
           .element_proof = parameter.element_proof}};
}

std::optional<std::string> check_pointer(const FieldSpot& declared, const PointerField& in_release,
                                         const PointerField& in_typed) {
  const Field& field = *declared.field;
  const bool is_written = may_write(in_release.direction) && in_release.direction != Direction::Unknown;
  if (field.points_to_const && is_written && !may_write(in_typed.direction))
    return fmt::format("the code writes through '{}', which is {}", declared.path, field.cpp_type);
  const std::optional<ScalarType> element =
      field.fields.empty() ? field.type : uniform_type(field.fields.front());
  const std::optional<ScalarType> used = in_release.element_type;
  if (!element || !used || in_release.element_proof != ElementProof::Type ||
      same_but_for_sign(*element, *used) || same_but_for_sign(in_typed.element_type.value_or(*used), *used))
    return std::nullopt;
  return fmt::format("the code takes '{}' for a buffer of {}, but it is {}", declared.path, to_string(*used),
                     field.cpp_type);
}

std::optional<std::string> check_pointers(const Parameter& declared, const Parameter& release,
                                          const Parameter& typed) {
  const std::vector<PointerField> in_typed = pointers_in(typed);
  for (const PointerField& pointer : pointers_in(release)) {
    const std::optional<FieldSpot> found = find_field_at(*declared.layout, pointer.offset, name_of(declared));
    const auto same = std::ranges::find(in_typed, pointer.offset, &PointerField::offset);
    if (!found || found->is_in_union || found->field->kind != FieldKind::Pointer || same == in_typed.end())
      continue;
    if (std::optional<std::string> reason = check_pointer(*found, pointer, *same)) return reason;
  }
  return std::nullopt;
}

ptx::NumberKind number_kind_of(const Field& field) {
  if (field.kind != FieldKind::Scalar || !field.type || !is_float(*field.type))
    return ptx::NumberKind::Integer;
  return field.type == ScalarType::F64 ? ptx::NumberKind::Double : ptx::NumberKind::Float;
}

std::optional<std::string> check_arithmetic(const Kernel& kernel, const ptx::ArithmeticUse& release,
                                            const ptx::ArithmeticUse& typed, ptx::NumberKind kind) {
  constexpr EnumNames<ptx::NumberKind, 3> kKinds = {{"a float", "a double", "an integer"}};
  for (const ptx::ParameterWord word : release.sure) {
    const Parameter& parameter = kernel.parameters[word.parameter];
    if (!parameter.layout || word.offset >= parameter.size || typed.may_include(word)) continue;
    const std::optional<FieldSpot> found = find_field_at(*parameter.layout, word.offset, name_of(parameter));
    if (found && (found->is_in_union || found->field->kind == FieldKind::Unsupported ||
                  number_kind_of(*found->field) == kind))
      continue;
    return fmt::format("the code computes with {} at byte {} of '{}', but {}", kKinds.name(kind), word.offset,
                       name_of(parameter), describe_found(found));
  }
  return std::nullopt;
}

std::optional<std::string> check_kernel(const Kernel& kernel, const Behaviour& release,
                                        const Behaviour& typed) {
  for (const Parameter& parameter : kernel.parameters) {
    if (!parameter.layout) continue;
    // A cubin's kernel has not been analysed, so this is the first look at where its pointers are.
    const Parameter& analysed = release.kernel.parameters[parameter.index];
    std::optional<std::string> reason = find_contradiction(*parameter.layout, analysed, name_of(parameter));
    if (!reason) reason = check_pointers(parameter, analysed, typed.kernel.parameters[parameter.index]);
    if (reason) return reason;
  }
  if (!release.arithmetic || !typed.arithmetic) return std::nullopt;
  for (const auto& [kind, use] : *release.arithmetic) {
    if (std::optional<std::string> reason = check_arithmetic(kernel, use, typed.arithmetic->at(kind), kind))
      return reason;
  }
  return std::nullopt;
}

}  // namespace

void check_accesses(const Binary& release, std::span<const Kernel> kernels, const Binary& typed,
                    const BorrowedTypes& types) {
  BehaviourReader of_release(release);
  BehaviourReader of_typed(typed);
  for (const Kernel& kernel : kernels) {
    const Kernel* counterpart = types.counterpart_of(kernel);
    const std::optional<Behaviour> released = counterpart != nullptr ? of_release.read(kernel) : std::nullopt;
    const std::optional<Behaviour> debugged = released ? of_typed.read(*counterpart) : std::nullopt;
    if (!released || !debugged) continue;
    if (const std::optional<std::string> reason = check_kernel(kernel, *released, *debugged))
      throw Error(types.contradiction(release.name(),
                                      fmt::format("in kernel '{}', {}", kernel.display_name(), *reason)));
  }
}

}  // namespace kernspect
