#include "loader/facts.hpp"

#include <algorithm>
#include <cassert>
#include <set>

#include "model/field_changes.hpp"
#include "model/typed_parameter.hpp"

namespace kernspect {
namespace {

struct CppType {
  bool is_pointer = false;
  std::optional<ScalarType> scalar;  // for a pointer, its elements
};

std::string_view without_qualifiers(std::string_view type) {
  for (const std::string_view qualifier : {" restrict", " __restrict", " volatile", " const"}) {
    if (type.ends_with(qualifier)) return without_qualifiers(type.substr(0, type.size() - qualifier.size()));
  }
  return type;
}

// Returns the type for a name of the language's own, or for one of CUDA's halves. Our other names do not
// count, since a struct of the user's may be called `f32`.
std::optional<ScalarType> builtin_type(std::string_view type) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned int", "long",
       "unsigned long", "long long", "unsigned long long", "__int128", "unsigned __int128", "float", "double",
       "__half", "_Float16", "__nv_bfloat16"});
  return std::ranges::count(kNames, type) > 0 ? parse_scalar_type(type) : std::nullopt;
}

CppType parse_cpp_type(std::string_view text) {
  const std::string_view type = without_qualifiers(text);
  if (type.ends_with('*') || type.ends_with('&'))
    return {true, builtin_type(without_qualifiers(type.substr(0, type.size() - 1)))};
  // A pointer to an array or a function: `float (*) [4]`.
  const bool is_wrapped =
      (type.ends_with(']') || type.ends_with(')')) && type.find('<') == std::string_view::npos;
  if (is_wrapped && type.find("(*)") != std::string_view::npos) return {true, std::nullopt};
  return {false, builtin_type(type)};
}

// Returns true for `long`, or a pointer to one. It has 4 bytes on Windows and 8 elsewhere, and a mangled name
// is the same on both.
bool is_long(std::string_view text) {
  std::string_view type = without_qualifiers(text);
  if (type.ends_with('*') || type.ends_with('&')) type = without_qualifiers(type.substr(0, type.size() - 1));
  return type == "long" || type == "unsigned long";
}

// Returns true for a name from CUDA.jl, which cannot be used. It lists Julia's arguments, but the code has
// one more in front, and none for those of no size.
bool is_from_julia(const CppName& name) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"CuDeviceArray", "ROCDeviceArray", "CuKernelContext", "CompilerMetadata", "CuDeviceTexture", "LLVMPtr",
       "CuPtr", "Float16", "Float32", "Float64", "Int32", "Int64", "UInt32", "UInt64", "Bool"});
  const std::vector<std::string_view> types =
      name.parameter_types().value_or(std::vector<std::string_view>());
  return std::ranges::any_of(types, [&](std::string_view type) {
    return std::ranges::count(kTypes, type.substr(0, type.find('<'))) > 0;
  });
}

CppType with_long_of(CppType type, std::string_view text, uint32_t bytes) {
  if (!is_long(text) || bytes == 8) return type;
  const bool is_unsigned = text.starts_with("unsigned");
  type.scalar = bytes == 4 ? std::optional(is_unsigned ? ScalarType::U32 : ScalarType::S32) : std::nullopt;
  return type;
}

// Returns how wide the accesses through a `long*` show `long` to be, or 0. An access of 8 bytes proves that
// width. A compiler may load just the low half of such a value, but it stores all of it, so an access of 4
// bytes proves something only in a pure output.
uint32_t long_size_in_code(const Parameter& pointer) {
  if (pointer.alignment.source() != Source::Inferred) return 0;
  const std::optional<ScalarType> element = pointer.element_type.value();
  if (pointer.alignment.is(8) && (!element || size_of(*element) == 8)) return 8;
  return pointer.alignment.is(4) && pointer.direction.is(Direction::Out) ? 4 : 0;
}

CppType type_of(std::string_view text, const Parameter& parameter, const Kernel& kernel) {
  const CppType type = parse_cpp_type(text);
  if (!type.is_pointer) return with_long_of(type, text, parameter.size == 4 ? 4 : 8);
  return with_long_of(type, text, kernel.long_size);
}

bool fits(const CppType& type, const Parameter& parameter, uint32_t pointer_size) {
  if (type.is_pointer) return parameter.size == pointer_size && !parameter.is_pointer.is(false);
  if (!type.scalar) return true;
  return parameter.size == size_of(*type.scalar) &&
         (!parameter.type || same_but_for_sign(*parameter.type, *type.scalar));
}

void apply_type(std::string_view text, const CppType& type, bool is_template, Parameter& parameter) {
  parameter.cpp_type = text;
  if (type.is_pointer) {
    parameter.is_pointer.fill_from({true, Source::MangledName});
    parameter.type = {};
    if (type.scalar) parameter.element_type = {*type.scalar, Source::MangledName};
    return;
  }
  // In a template, a name such as `Traits<T>::type` may stand for anything.
  if (type.scalar || !is_template) parameter.is_pointer.fill_from({false, Source::MangledName});
  if (type.scalar && !parameter.knows_sign() && !parameter.is_pointer.is(true))
    parameter.type = {*type.scalar, Source::MangledName};
}

// Corrects a struct of one pointer, which AMD's metadata calls a buffer. In a template, `T::type` may stand
// for a real pointer, so that is left alone.
void unwrap_pointer(std::string_view text, bool is_template, Parameter& parameter) {
  const bool may_be_alias = is_template && text.find_first_of(":(") != std::string_view::npos;
  if (!parameter.is_pointer.is(true) || parse_cpp_type(text).is_pointer || may_be_alias) return;
  parameter.is_pointer = {false, Source::MangledName};
  parameter.pointer_fields = {{.direction = parameter.direction.value().value_or(Direction::Unknown)}};
  parameter.direction = {};
}

void borrow_behaviour(const Parameter& from, Parameter& to) {
  to.direction.fill_from(from.direction);
  to.element_type.fill_from(from.element_type);
  to.element_proof = from.element_proof;
  to.is_shared_offset.fill_from(from.is_shared_offset);
  to.alignment.fill_from(from.alignment);
  to.semantic.fill_from(from.semantic);
  to.pointer_fields = from.pointer_fields;
  to.is_elementwise = from.is_elementwise;
}

void borrow_declaration(const Parameter& from, Parameter& to) {
  to.ptx_type = from.ptx_type;
  to.name.fill_from(from.name);
  to.value_alignment.fill_from(from.value_alignment);
  // The code may show an integer to be used as an address, which makes it unknown.
  if (to.is_pointer.source() == Source::MangledName || to.is_pointer.source() == Source::Dwarf ||
      !to.is_pointer)
    to.is_pointer = from.is_pointer;
  if (!to.is_pointer.is(true)) to.type.fill_from(from.type);
  if (to.layout) return;
  for (const PointerField& field : from.pointer_fields) to.pointer_fields.push_back({.offset = field.offset});
}

template <class T>
void forget_if_different(const std::optional<T>& other, std::optional<T>& own) {
  if (own != other) own.reset();
}

template <class T>
void forget_if_different(const Fact<T>& other, Fact<T>& own) {
  if (own.value() != other.value()) own = {};
}

}  // namespace

void apply_mangled_name(const CppName& name, Kernel& kernel) {
  const std::optional<std::vector<std::string_view>> types = name.parameter_types();
  const auto hidden = std::ranges::find(kernel.parameters, true, &Parameter::is_hidden);
  const std::span<Parameter> declared(kernel.parameters.begin(), hidden);
  if (!types || types->size() != declared.size() || is_from_julia(name)) return;
  for (const Parameter& parameter : declared) {
    if (!fits(type_of((*types)[parameter.index], parameter, kernel), parameter, kernel.pointer_size)) return;
  }
  // A `long` that is passed by value shows how wide all of them are.
  for (const Parameter& parameter : declared) {
    const std::string_view text = (*types)[parameter.index];
    if (is_long(text) && !parse_cpp_type(text).is_pointer) kernel.long_size = parameter.size;
  }
  for (Parameter& parameter : declared) {
    if (kernel.kind == ImageKind::Amdgpu)
      unwrap_pointer((*types)[parameter.index], name.is_template(), parameter);
    apply_type((*types)[parameter.index], type_of((*types)[parameter.index], parameter, kernel),
               name.is_template(), parameter);
  }
}

void infer_long_size(Kernel& kernel) {
  if (kernel.long_size != 0) return;
  const auto is_of_longs = [](const Parameter& parameter) { return is_long(parameter.cpp_type); };
  for (const Parameter& parameter : kernel.parameters) {
    if (is_of_longs(parameter)) kernel.long_size = std::max(kernel.long_size, long_size_in_code(parameter));
  }
  for (Parameter& parameter : kernel.parameters) {
    if (!is_of_longs(parameter)) continue;
    const CppType type = type_of(parameter.cpp_type, parameter, kernel);
    if (type.is_pointer && type.scalar) parameter.element_type = {*type.scalar, Source::MangledName};
  }
}

bool have_same_parameters(const Kernel& a, const Kernel& b) {
  const auto declared = [](const Kernel& kernel) {
    const auto is_left_out = [&kernel](const Parameter& parameter) {
      return is_filled_by_runtime(kernel, parameter);
    };
    return std::span(kernel.parameters.begin(), std::ranges::find_if(kernel.parameters, is_left_out));
  };
  return std::ranges::equal(declared(a), declared(b), {}, &Parameter::size, &Parameter::size);
}

// A cubin does not record its source's suffix, so only the same suffix is taken as proof.
bool is_compiled_from(const Kernel& cubin, const Kernel& ptx) {
  return cubin.source_target && cubin.source_target->number == ptx.target.number &&
         cubin.target.suffix == ptx.target.suffix;
}

void borrow_from_ptx(const Kernel& ptx, Kernel& cubin) {
  assert(ptx.parameters.size() == cubin.parameters.size());
  const bool is_its_source = is_compiled_from(cubin, ptx);
  for (Parameter& parameter : cubin.parameters) {
    borrow_declaration(ptx.parameters[parameter.index], parameter);
    if (is_its_source) borrow_behaviour(ptx.parameters[parameter.index], parameter);
    // What was borrowed may have replaced what the cubin's own types declare.
    if (parameter.layout) add_layout(parameter, *parameter.layout, Source::Dwarf);
  }
  if (!is_its_source) return;
  cubin.uses_dynamic_shared = ptx.uses_dynamic_shared;
  cubin.min_blocks_per_sm = ptx.min_blocks_per_sm;
}

void remove_repeats(Diagnostics& diagnostics) {
  std::set<std::string> seen;
  std::erase_if(diagnostics,
                [&seen](const Diagnostic& diagnostic) { return !seen.insert(to_string(diagnostic)).second; });
}

void keep_common_facts(const Kernel& build, Kernel& common, const std::string& file) {
  if (!have_same_parameters(build, common)) {
    throw Error(ErrorCode::AmbiguousKernel, {file},
                "'{}' has different parameters in images {} and {}, so no one sidecar fits both", build.name,
                common.image, build.image);
  }
  if (build.target != common.target) common.target = {};
  forget_if_different(build.ptx_version, common.ptx_version);
  forget_if_different(build.max_threads, common.max_threads);
  forget_if_different(build.req_threads, common.req_threads);
  forget_if_different(build.shared_memory_static, common.shared_memory_static);
  forget_if_different(build.uses_dynamic_shared, common.uses_dynamic_shared);
  for (Parameter& parameter : common.parameters) {
    if (is_filled_by_runtime(common, parameter)) break;
    const Parameter& other = build.parameters[parameter.index];
    if (parameter.ptx_type.empty()) borrow_declaration(other, parameter);
    if (parameter.layout && other.layout) {
      const std::vector<FieldChange> changes =
          compare_fields(*parameter.layout, *other.layout, name_of(parameter));
      if (!changes.empty()) {
        throw Error(ErrorCode::AmbiguousKernel, {file},
                    "'{}' has different fields in images {} and {}, so no one sidecar fits both: {}",
                    build.name, common.image, build.image, changes.front().message);
      }
    }
    forget_if_different(other.direction, parameter.direction);
    forget_if_different(other.element_type, parameter.element_type);
    forget_if_different(other.alignment, parameter.alignment);
  }
}

}  // namespace kernspect
