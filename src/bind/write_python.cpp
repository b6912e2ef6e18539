// Bindings for Python: a class for each struct and each kernel, over python/kernspect/bindings.py.
#include "base/text.hpp"
#include "bind/writer.hpp"

namespace kernspect::binding {
namespace {

// The keywords that a Kernel takes when it is called, which a launch method passes on.
constexpr std::string_view kLaunchOptions =
    "self options grid block cluster shared cooperative device stream threads timeout engine on_print "
    "should_stop";

// What an IntEnum has of its own.
constexpr std::string_view kEnumAttributes =
    "as_integer_ratio bit_count bit_length conjugate denominator from_bytes imag is_integer mro name "
    "numerator real "
    "to_bytes value";

class PythonWriter {
 public:
  explicit PythonWriter(const Interface& interface) : interface_(interface) {}

  std::string write() {
    code_.heading("#", interface_);
    code_.add("from typing import Any\n\nimport kernspect.bindings as ks");
    for (const Type& type : interface_.types.all()) {
      if (type.kind == TypeKind::Enum) write_enum(type);
      if (type.kind == TypeKind::Record) write_record(type);
    }
    for (size_t i = 0; i < groups_.size(); ++i) write_group(interface_.groups[i], groups_[i]);
    for (size_t i = 0; i < kernels_.size(); ++i) write_kernel(interface_.kernels[i], kernels_[i]);
    return code_.take();
  }

 private:
  static std::string spell_number(ScalarType type) { return "ks." + constant_for(type); }

  // An expression for the object that reads and writes such values.
  std::string codec_of(const Type& type) const {
    switch (type.kind) {
      case TypeKind::Scalar: return spell_number(type.scalar);
      case TypeKind::Enum:
        return fmt::format("ks.Choice({}, {})", types_.at(&type), spell_number(type.scalar));
      case TypeKind::Pointer: return "ks.POINTER";
      case TypeKind::Array: return fmt::format("ks.Array({}, {})", codec_of(*type.element), type.count);
      case TypeKind::Record: break;
    }
    return fmt::format("ks.Nested({})", types_.at(&type));
  }

  std::string annotation_of(const BoundParameter& parameter) const {
    if (parameter.passing != Passing::Value) return "Any";
    if (parameter.type->kind != TypeKind::Scalar) return types_.at(parameter.type);
    if (parameter.type->scalar == ScalarType::Bool) return "bool";
    return is_float(parameter.type->scalar) ? "float" : "int";
  }

  void write_enum(const Type& type) {
    Scope inner(Language::Python, kEnumAttributes);
    const std::vector<std::string> names = name_each(type.enumerators, inner, Case::Kept);
    code_.line("\n\nclass {}(ks.Enum):", types_.at(&type));
    for (size_t i = 0; i < names.size(); ++i)
      code_.line("    {} = {}", names[i], value_of(type.enumerators[i], type));
  }

  // A name in the body of a class hides the module's for the rest of that body.
  void write_record(const Type& record) {
    Scope inner(Language::Python, "dtype mro", &scope_);
    const std::vector<std::string> names = name_each(record.members, inner, Case::Kept);
    code_.line("\n\n{}class {}(ks.Struct, size={}):",
               record.is_opaque ? fmt::format("# {}\n", kOpaqueRemark) : "", types_.at(&record), record.size);
    if (names.empty()) code_.line("    pass");
    for (size_t i = 0; i < names.size(); ++i) {
      const Member& member = record.members[i];
      std::string codec = codec_of(*member.type);
      if (member.bits)
        codec = fmt::format("ks.Bits({}, {}, {})", codec, member.bits->offset, member.bits->size);
      code_.line("    {} = ks.Field({}, {}){}", names[i], member.offset, codec,
                 remark_on(member, names[i], Case::Kept, "#"));
    }
  }

  void write_text(std::string_view name, const std::string& text) {
    code_.line("\n    {} = r\"\"\"", name);
    code_.indent(8);
    code_.add(text + "\"\"\"");
    code_.indent(-8);
  }

  void write_group(const VariableGroup& group, const std::string& name) {
    Scope inner(Language::Python, "kernel launch mro", &scope_);
    const std::vector<std::string> names = name_each(group.variables, inner, Case::Kept);
    code_.line("\n\n# The variables of one module, which its kernels share.\nclass {}(ks.Binding):", name);
    for (size_t i = 0; i < names.size(); ++i) {
      const BoundVariable& variable = group.variables[i];
      code_.line("    {} = ks.{}({}, {})", names[i],
                 variable.type->kind == TypeKind::Array ? "ArrayVariable" : "Variable",
                 string_literal(variable.key, Language::Python), codec_of(variable.type->innermost()));
    }
    write_text("_variables", group.signature);
  }

  void write_kernel(const BoundKernel& kernel, const std::string& name) {
    Scope inner(Language::Python, kLaunchOptions, &scope_);
    const std::vector<std::string> names = name_each(kernel.parameters, inner, Case::Kept);
    std::string parameters;
    std::string arguments;
    for (size_t i = 0; i < names.size(); ++i) {
      const BoundParameter& parameter = kernel.parameters[i];
      parameters += fmt::format("{}: {}, ", names[i], annotation_of(parameter));
      const bool is_value = parameter.passing == Passing::Value;
      arguments += fmt::format(
          "            {},\n",
          is_value ? fmt::format("{0}.argument(\"{1}\", {1})", codec_of(*parameter.type), names[i])
                   : names[i]);
    }
    code_.line(R"(

# The kernel {}.
class {}({}):
    def launch(self, {}**options: Any) -> None:
        self._launch(
            options,
{}        )

    _name = {})",
               comment_text(kernel.text), name, kernel.group ? groups_[*kernel.group] : "ks.Binding",
               parameters, arguments, string_literal(kernel.key, Language::Python));
    write_text("_signature", kernel.signature);
  }

  const Interface& interface_;
  Scope scope_{Language::Python, "Any ks"};
  TypeNames types_ = name_types(interface_, scope_, "", Case::Pascal);
  std::vector<std::string> kernels_ = name_each(interface_.kernels, scope_, Case::Pascal);
  std::vector<std::string> groups_ = name_groups(interface_, scope_);
  Code code_;
};

}  // namespace

std::string write_python(const Interface& interface) {
  return PythonWriter(interface).write();
}

}  // namespace kernspect::binding
