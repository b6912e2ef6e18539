// Binary::compare_with_host. A launch copies a struct byte for byte, so the host and the device must lay it
// out alike. `#ifdef __CUDA_ARCH__` within a struct, or a long double, breaks that with no word from the
// compiler. A file that was built with -g says what the host writes, and that is compared with what the
// device reads.
#include "base/text.hpp"
#include "formats/archive.hpp"
#include "formats/debug_sections.hpp"
#include "formats/source_types.hpp"
#include "loader/binary.hpp"
#include "loader/facts.hpp"
#include "model/field_changes.hpp"

namespace kernspect {
namespace {

// The host's debug information around each image. Images come in order, so only the last file's is kept.
class HostTypes {
 public:
  explicit HostTypes(const Catalog& catalog) : catalog_(catalog) {}

  // Returns the debug information of the host file that holds `image`, or null if it has none.
  const SourceTypes* around(const Image& image) {
    if (image.section.empty()) return nullptr;
    if (last_ == nullptr || last_->file != image.file || last_->member != image.member) {
      last_ = &image;
      types_.reset();
      open(image);
    }
    return types_.get();
  }

  // Drops debug information that has turned out to be damaged.
  void forget() { types_.reset(); }

 private:
  void open(const Image& image) {
    const std::optional<ByteReader> host = find_host(image);
    if (!host || !host->starts_with(kElfMagic) || !has_debug_info(ElfFile(*host))) return;
    types_ = std::make_unique<SourceTypes>(SourceTypes::Side::Host, sizeof(uint64_t),
                                           [in = *host] { return pack_debug_sections(ElfFile(in)); });
  }

  std::optional<ByteReader> find_host(const Image& image) {
    const CatalogFile& file = catalog_.files[image.file];
    const ByteReader whole(file.content.bytes(), file.name);
    if (!whole.starts_with(kArchiveMagic)) return whole;
    auto [members, is_new] = archives_.try_emplace(image.file);
    for (ArchiveReader archive(whole); is_new;) {
      const std::optional<ArchiveMember> member = archive.next();
      if (!member) break;
      members->second.emplace(member->content.base() + member->content.bytes().size(), member->content);
    }
    const auto found = members->second.upper_bound(image.offset);
    return found != members->second.end() ? std::optional(found->second) : std::nullopt;
  }

  const Catalog& catalog_;
  const Image* last_ = nullptr;
  std::unique_ptr<SourceTypes> types_;
  std::map<uint32_t, std::map<uint64_t, ByteReader>> archives_;  // each one's members, by where they end
};

// On the host, nvcc replaces an extended lambda by a wrapper that the launch takes apart again.
bool holds_lambda(const Field& field) {
  return field.type_name.starts_with("__nv_dl_wrapper") || field.type_name.starts_with("__nv_hdl_wrapper") ||
         std::ranges::any_of(field.fields, holds_lambda);
}

// Returns how the host's type differs from the device's, if it does. `device` is null where only its size is
// known.
std::optional<std::string> compare_sides(const SourceDeclaration& host, const Field* device, uint64_t size,
                                         const std::string& name) {
  if (!host.is_known || host.type.size == 0 || holds_lambda(host.type)) return std::nullopt;
  if (device != nullptr) return find_disagreement(host.type, *device, name);
  if (host.type.size == size) return std::nullopt;
  return fmt::format("'{}' is {} on the host but {} on the device", name, count_of(host.type.size, "byte"),
                     size);
}

// Finds the host's description of a parameter by the name of its type. That is sure only if it comes from a
// mangled name, which has the namespaces, and if the type is not private to its file, where it may have a
// namesake in another.
std::optional<SourceDeclaration> find_by_type(const SourceTypes& types, const Kernel& kernel,
                                              const Parameter& parameter) {
  const bool is_sure =
      !kernel.demangled.empty() && parameter.cpp_type.find("(anonymous") == std::string::npos;
  return is_sure && !parameter.cpp_type.empty() ? types.find_record(parameter.cpp_type) : std::nullopt;
}

std::vector<std::string> compare_kernel_with_host(const SourceTypes& types, Kernel& kernel) {
  const std::optional<DeclaredFunction> host = types.find_kernel(kernel.name);
  const auto count = static_cast<size_t>(std::ranges::count(kernel.parameters, false, &Parameter::is_hidden));
  std::vector<std::string> found;
  if (host && host->parameters.size() != count) return found;
  for (Parameter& parameter : std::span(kernel.parameters).first(count)) {
    const std::optional<SourceDeclaration> declared =
        host ? host->parameters[parameter.index] : find_by_type(types, kernel, parameter);
    if (!declared) continue;
    const std::optional<std::string> difference =
        compare_sides(*declared, parameter.layout.get(), parameter.size, name_of(parameter));
    if (!difference) continue;
    parameter.host_layout = std::make_shared<const Field>(declared->type);
    found.push_back(fmt::format("in kernel '{}', {}", kernel.display_name(), *difference));
  }
  return found;
}

// Compares a variable with its stand-in on the host. That needs the device's type, since otherwise a mere
// namesake would be as likely. A managed variable is skipped, because its stand-in is a pointer.
std::vector<std::string> compare_variable_with_host(const SourceTypes& types,
                                                    const ModuleVariable& variable) {
  if (!variable.layout || variable.space == VariableSpace::Managed) return {};
  const std::optional<SourceDeclaration> host = types.find_variable(variable.name);
  const std::optional<std::string> difference =
      host ? compare_sides(*host, variable.layout.get(), variable.size, variable.display_name())
           : std::nullopt;
  return difference ? std::vector{"the variable " + *difference} : std::vector<std::string>();
}

}  // namespace

void Binary::compare_with_host(Inspection& inspection) const {
  HostTypes hosts(catalog_);
  Diagnostics warnings;
  const auto compare = [&](uint32_t index, const auto& find_differences) {
    const Image& image = catalog_.images[index];
    try {
      const SourceTypes* types = image.kind != ImageKind::Riscv ? hosts.around(image) : nullptr;
      if (types == nullptr) return;
      const CatalogFile& file = catalog_.files[image.file];
      for (const std::string& difference : find_differences(*types)) {
        warnings.push_back({Severity::Warning,
                            ErrorCode::ParameterMismatch,
                            {file.is_in_package ? name() + "/" + file.name : name()},
                            difference + ", so the device does not read what the host writes"});
      }
    } catch (const Error& error) {
      hosts.forget();
      log("the host's types are unknown: " + error.diagnostic().message);
    }
  };
  for (Kernel& kernel : inspection.kernels)
    compare(kernel.image,
            [&kernel](const SourceTypes& types) { return compare_kernel_with_host(types, kernel); });
  for (const ModuleVariable& each : inspection.variables) {
    if (each.layout)
      compare(each.image,
              [&each](const SourceTypes& types) { return compare_variable_with_host(types, each); });
  }
  remove_repeats(warnings);
  append(inspection.diagnostics, warnings);
}

}  // namespace kernspect
