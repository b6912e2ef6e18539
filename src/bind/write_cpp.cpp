// Bindings for C++20: a class for each kernel, in the namespace `bindings::STEM`.
#include "bind/c_layout.hpp"

namespace kernspect::binding {
namespace {

class CppWriter {
 public:
  explicit CppWriter(const Interface& interface) : interface_(interface) {}

  std::string write(const std::string& space) {
    code_.heading("//", interface_);
    code_.line(
        "#pragma once\n\n#include <kernspect/binding.hpp>\n\nKS_BEGIN_BINDINGS\nnamespace bindings::{} {{",
        space);
    types_.declare_all(code_);
    for (size_t i = 0; i < groups_.size(); ++i) write_group(interface_.groups[i], groups_[i]);
    for (size_t i = 0; i < kernels_.size(); ++i) write_kernel(interface_.kernels[i], kernels_[i]);
    code_.line("\n}}  // namespace bindings::{}\nKS_END_BINDINGS", space);
    return code_.take();
  }

 private:
  void write_text(std::string_view name, const std::string& text) {
    code_.line("\n private:\n  static constexpr const char* {} = R\"(", name);
    code_.indent(4);
    code_.add(text + ")\";");
    code_.indent(-4);
    code_.line("}};");
  }

  void write_group(const VariableGroup& group, const std::string& name) {
    code_.line("\n// The variables of one module, which its kernels share.");
    code_.line("class {} : public kernspect::Binding {{\n public:", name);
    Scope inner(Language::Cpp, "", &scope_);
    const std::vector<std::string> names = name_each(group.variables, inner, Case::Kept);
    for (size_t i = 0; i < names.size(); ++i) {
      const BoundVariable& variable = group.variables[i];
      const bool is_array = variable.type->kind == TypeKind::Array;
      code_.line("  // {}.", comment_text(variable.text));
      code_.line("  kernspect::{0}<{1}> {2}() const {{ return kernel().variable<{1}>({3}); }}\n\n",
                 is_array ? "Buffer" : "Variable", types_.spell(variable.type->innermost()), names[i],
                 string_literal(variable.key, Language::Cpp));
    }
    code_.line(
        " protected:\n  {}(const kernspect::Kernel& loaded, const char* signature)\n"
        "      : kernspect::Binding(loaded, signature, kVariables) {{}}",
        name);
    write_text("kVariables", group.signature);
  }

  std::string spell(const BoundParameter& parameter) const {
    if (parameter.passing == Passing::Any) return "kernspect::AnyArgument";
    const std::string type = parameter.type != nullptr ? types_.spell(*parameter.type) : "void";
    if (parameter.passing == Passing::Memory)
      return fmt::format("kernspect::Pointer<{}{}>", parameter.is_const ? "const " : "", type);
    return parameter.type->kind == TypeKind::Record ? fmt::format("const {}&", type) : type;
  }

  void write_kernel(const BoundKernel& kernel, const std::string& name) {
    Scope inner(Language::Cpp, "shape", &scope_);
    const std::vector<std::string> names = name_each(kernel.parameters, inner, Case::Kept);
    std::string parameters;
    std::string arguments;
    for (size_t i = 0; i < names.size(); ++i) {
      parameters += fmt::format(",\n              {} {}", spell(kernel.parameters[i]), names[i]);
      arguments += ", " + names[i];
    }
    code_.line(R"(
// The kernel {0}.
// Each constructor throws kernspect::Error, with the differences, if this binding is stale.
class {1} : public {2} {{
 public:
  {1}(const kernspect::Device& device, const kernspect::Binary& binary)
      : {1}(binary.load(device, {3})) {{}}
  explicit {1}(const kernspect::Watcher& watcher, const std::string& file = "")
      : {1}(watcher.kernel(file, {3})) {{}}
  explicit {1}(const kernspect::Kernel& loaded) : {2}(loaded, kSignature) {{}}

  void launch(const kernspect::Launch& shape{4}) const {{
    submit(shape{5});
  }})",
               comment_text(kernel.text), name, kernel.group ? groups_[*kernel.group] : "kernspect::Binding",
               string_literal(kernel.key, Language::Cpp), parameters, arguments);
    write_text("kSignature", kernel.signature);
  }

  const Interface& interface_;
  // No type can have the name of a namespace or a member that the classes use.
  Scope scope_{Language::Cpp, "kernspect std Binding kernel launch submit bound_ kSignature kVariables"};
  CTypes types_{interface_, Language::Cpp, scope_, ""};
  std::vector<std::string> kernels_ = name_each(interface_.kernels, scope_, Case::Pascal);
  std::vector<std::string> groups_ = name_groups(interface_, scope_);
  Code code_;
};

}  // namespace

std::string write_cpp(const Interface& interface, const std::string& stem) {
  return CppWriter(interface).write(Scope(Language::Cpp, "kernspect std").claim(stem, Case::Kept));
}

}  // namespace kernspect::binding
