// Bindings for C99: a handle and four functions for each kernel, all with the file's name as their prefix.
#include "base/text.hpp"
#include "bind/c_layout.hpp"

namespace kernspect::binding {
namespace {

class CWriter {
 public:
  CWriter(const Interface& interface, const std::string& stem)
      : interface_(interface), prefix_(stem + "_"), types_(interface, Language::C, scope_, prefix_) {}

  std::string write() {
    code_.heading("//", interface_);
    code_.add("#pragma once\n\n#include <kernspect/binding.h>\n\nKS_BEGIN_BINDINGS");
    types_.declare_all(code_);
    for (const VariableGroup& group : interface_.groups) write_group(group);
    for (const BoundKernel& kernel : interface_.kernels) write_kernel(kernel);
    code_.add(texts_.take());
    code_.add("\nKS_END_BINDINGS");
    return code_.take();
  }

 private:
  static std::string type_constant(const Type* type) {
    if (type == nullptr || (type->kind != TypeKind::Scalar && type->kind != TypeKind::Enum))
      return "KS_TYPE_UNKNOWN";
    return "KS_" + constant_for(type->scalar);
  }

  std::string claim(const std::string& name, std::initializer_list<std::string_view> suffixes) {
    return scope_.claim(prefix_ + identifier(name, Case::Kept), Case::Kept,
                        {suffixes.begin(), suffixes.size()});
  }

  void write_text(const std::string& name, std::string_view text) {
    std::vector<std::string> literals;
    for (const std::string_view each : split(trim(text), '\n'))
      literals.push_back(string_literal(each, Language::C));
    code_.line("static inline const char* {}_signature(void);", name);
    texts_.line("\nstatic inline const char* {}_signature(void) {{\n  return {};\n}}", name,
                join(literals, "\n         "));
  }

  void write_variable(const BoundVariable& variable, const std::string& group) {
    const std::string name = claim(variable.name, {"_read", "_write", "_buffer"});
    const std::string key = string_literal(variable.key, Language::C);
    const Type& element = variable.type->innermost();
    code_.line("\n// {}.", comment_text(variable.text));
    if (variable.type->kind == TypeKind::Array) {
      code_.line(R"(// It holds {4} of {5}. Release the buffer when you are done with it.
static inline ks_status {0}_buffer({1} variables, ks_buffer** out_buffer) {{
  return ks_kernel_typed_variable(variables.kernel, {2}, {3}, sizeof({5}), out_buffer);
}})",
                 name, group, key, type_constant(&element),
                 count_of(variable.type->size / element.size, "value"), types_.spell(element));
      return;
    }
    code_.line(R"(static inline ks_status {0}_read({1} variables, {3}* out_value) {{
  return ks_variable_read(variables.kernel, {2}, out_value, sizeof *out_value);
}}
static inline ks_status {0}_write({1} variables, {3} const* value) {{
  return ks_variable_write(variables.kernel, {2}, value, sizeof *value);
}})",
               name, group, key, types_.spell(element));
  }

  void write_group(const VariableGroup& group) {
    const std::string& name = groups_.emplace_back(claim("variables", {"_signature"}));
    code_.line("\n// The variables of one module. The handle of each of its kernels has them.");
    code_.line("typedef struct {0} {{\n  ks_kernel* kernel;\n}} {0};", name);
    for (const BoundVariable& variable : group.variables) write_variable(variable, name);
    code_.blank();
    write_text(name, group.signature);
  }

  // Returns the parameter of the launch function, and the ks_arg that is made of it.
  std::pair<std::string, std::string> pass(const BoundParameter& parameter, const std::string& name) const {
    const std::string type = type_constant(parameter.type);
    if (parameter.passing == Passing::Any) return {"ks_arg " + name, name};
    if (parameter.passing == Passing::Memory) {
      const std::string elements =
          parameter.type != nullptr ? fmt::format(" /* of {} */", types_.spell(*parameter.type)) : "";
      return {"ks_buffer* " + name + elements, fmt::format("ks_buffer_arg({}, {})", type, name)};
    }
    const std::string spelled = types_.spell(*parameter.type);
    if (parameter.type->kind == TypeKind::Record)
      return {fmt::format("const {}* {}", spelled, name),
              fmt::format("ks_value_arg({0}, {1}, sizeof *{1})", type, name)};
    return {spelled + " " + name, fmt::format("ks_value_arg({0}, &{1}, sizeof {1})", type, name)};
  }

  void write_launch(const BoundKernel& kernel, const std::string& name) {
    Scope inner(Language::C, "self launch args", &scope_);
    const std::vector<std::string> names = name_each(kernel.parameters, inner, Case::Kept);
    std::string parameters;
    std::string args;
    for (size_t i = 0; i < names.size(); ++i) {
      const auto [parameter, arg] = pass(kernel.parameters[i], names[i]);
      parameters += ",\n    " + parameter;
      args += fmt::format("      {},\n", arg);
    }
    code_.line("\nstatic inline ks_status {0}_launch(\n    {0} self,\n    const ks_launch* launch{1}) {{",
               name, parameters);
    if (!names.empty()) code_.line("  const ks_arg args[] = {{\n{}  }};", args);
    code_.line("  return ks_kernel_launch(self.kernel, launch, {}, {});\n}}", names.empty() ? "NULL" : "args",
               names.size());
  }

  void write_kernel(const BoundKernel& kernel) {
    const std::string name = claim(kernel.name, {"_signature", "_take", "_load", "_watch", "_launch"});
    const std::string group = kernel.group ? groups_[*kernel.group] : "";
    code_.line("\n// The kernel {}.\n// End its use with ks_kernel_release(handle.kernel).",
               comment_text(kernel.text));
    code_.line("typedef struct {0} {{\n  ks_kernel* kernel;\n{1}}} {0};\n\n", name,
               kernel.group ? fmt::format("  {} variables;\n", group) : "");
    write_text(name, kernel.signature);
    code_.line(R"(
// Takes over the result of a call that loads the kernel, and refuses it if this binding is stale.
static inline ks_status {0}_take(ks_status status, ks_kernel* loaded, {0}* out) {{
  out->kernel = NULL;
  if (status == KS_OK) status = ks_kernel_bind(loaded, {0}_signature(), {1}, &out->kernel);
  ks_kernel_release(loaded);
{2}  return status;
}}

static inline ks_status {0}_load(ks_device* device, ks_binary* binary, {0}* out) {{
  ks_kernel* loaded = NULL;
  const ks_status status = ks_kernel_load(device, binary, {3}, &loaded);
  return {0}_take(status, loaded, out);
}}

// `file` is within the watched folder, or is null.
static inline ks_status {0}_watch(ks_watcher* watcher, const char* file, {0}* out) {{
  ks_kernel* loaded = NULL;
  const ks_status status = ks_watcher_kernel(watcher, file, {3}, &loaded);
  return {0}_take(status, loaded, out);
}})",
               name, kernel.group ? group + "_signature()" : "NULL",
               kernel.group ? "  out->variables.kernel = out->kernel;\n" : "",
               string_literal(kernel.key, Language::C));
    write_launch(kernel, name);
  }

  const Interface& interface_;
  std::string prefix_;
  // These are the names of the functions' own parameters, which must not hide a type.
  Scope scope_{Language::C, "out_value out_buffer"};
  CTypes types_;
  std::vector<std::string> groups_;
  Code code_;
  Code texts_;  // The signatures go at the end, out of a reader's way.
};

}  // namespace

std::string write_c(const Interface& interface, const std::string& stem) {
  // Names that start with `ks_` are the C API's.
  const std::string prefix = identifier(stem, Case::Kept);
  return CWriter(interface, to_lower(prefix + "_").starts_with("ks_") ? "my_" + prefix : prefix).write();
}

}  // namespace kernspect::binding
