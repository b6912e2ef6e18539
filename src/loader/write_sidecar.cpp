// Binary::refresh_sidecar, and how a sidecar with types is tied to its code.
//
// When two floats of a struct change places, the optimised code has the same sizes and the same loads as
// before. Nothing in it shows that the old types are wrong now. So a sidecar that holds types lists a digest
// of each image that they were checked against, and is refused beside any other.
#include "base/file.hpp"
#include "loader/binary_memo.hpp"
#include "loader/check_accesses.hpp"
#include "loader/facts.hpp"
#include "model/field_changes.hpp"
#include "ptx/lexer.hpp"

namespace kernspect {
namespace {

// Hashes only the tokens of PTX, since version control may change its line ends, and a fatbin drops its
// comments.
Digest digest_of_ptx(std::string_view text) {
  std::string tokens;
  ptx::Lexer lexer(text, {});
  for (ptx::Token token = lexer.next(); token.kind != ptx::TokenKind::End; lexer.read(token))
    tokens.append(token.text).push_back(' ');
  return digest_of(tokens);
}

// Returns true if debug information has told anything of a kernel's parameters, even if that is only a name.
bool has_source_types(const Kernel& kernel) {
  const auto is_declared = [](const Parameter& parameter) {
    return parameter.layout || (parameter.name && parameter.name.source() == Source::Dwarf);
  };
  return kernel.kind != ImageKind::Riscv && std::ranges::any_of(kernel.parameters, is_declared);
}

// Returns each kernel once. One entry of a sidecar serves every build of a kernel, so it may state only what
// they all share.
std::vector<Kernel> merge_builds(const std::vector<Kernel>& builds, const std::string& file) {
  std::vector<Kernel> kernels;
  std::unordered_map<std::string, size_t> positions;
  for (const Kernel& kernel : builds) {
    const auto [position, is_new] = positions.emplace(kernel.name, kernels.size());
    if (is_new) {
      kernels.push_back(kernel);
    } else {
      keep_common_facts(kernel, kernels[position->second], file);
    }
  }
  return kernels;
}

// Returns the type of each variable by its symbol. Namesakes of different types, as the static variables of
// two files may be, cannot share an entry, and get none.
std::map<std::string, Stated<Field>> merge_variables(const std::vector<ModuleVariable>& variables) {
  std::map<std::string, Stated<Field>> typed;
  for (const ModuleVariable& variable : variables) {
    if (variable.layout) typed.try_emplace(variable.name, Stated<Field>{true, *variable.layout});
  }
  for (const ModuleVariable& variable : variables) {
    const auto first = typed.find(variable.name);
    if (first != typed.end() &&
        (!variable.layout || !compare_fields(*first->second, *variable.layout, "").empty()))
      typed.erase(first);
  }
  return typed;
}

// Warns of kernels that got no types, which is normal where a library is built from many sources. It throws
// if none got any, or if one has other parameters in the typed build.
Diagnostics check_coverage(const std::vector<Kernel>& kernels, const BorrowedTypes& types,
                           const std::string& file, const std::string& typed) {
  std::vector<const Kernel*> missing;
  std::set<const Kernel*> used;
  for (const Kernel& kernel : kernels) {
    const Kernel* counterpart = types.counterpart_of(kernel);
    if (counterpart != nullptr) used.insert(counterpart);
    if (counterpart == nullptr) missing.push_back(&kernel);
  }
  for (const Kernel* kernel : missing) {
    const Kernel* overload = types.overload_of(*kernel);
    if (overload == nullptr || used.contains(overload)) continue;
    throw Error(types.contradiction(file, fmt::format("the kernel is '{}' here but '{}' there",
                                                      kernel->display_name(), overload->display_name())));
  }
  if (missing.empty()) return {};
  if (used.empty()) throw Error(types.contradiction(file, "they have no kernel in common"));
  const std::string others = missing.size() > 1 ? fmt::format(", nor for {} more", missing.size() - 1) : "";
  return {{Severity::Warning,
           ErrorCode::ValidationFailed,
           {file},
           fmt::format("{} has no types for '{}'{}", typed, missing.front()->display_name(), others)}};
}

}  // namespace

const std::string& Binary::digest_of_image(uint32_t index) const {
  const auto make_all = [this] { return std::deque<Lazy<std::string>>(catalog_.images.size()); };
  return memo_->digests.get(make_all)[index].get([&] {
    const Image& image = catalog_.images[index];
    const Blob content = content_of(image);
    const Digest digest =
        image.kind == ImageKind::Ptx ? digest_of_ptx(content.text()) : digest_of(content.text());
    return fmt::format("{:016x}{:016x}", digest.high, digest.low);
  });
}

bool Binary::describes(const SidecarFile& sidecar, uint32_t image) const {
  const std::set<std::string>& digests = sidecar.described_code().digests;
  return digests.empty() || digests.contains(digest_of_image(image));
}

RefreshResult Binary::refresh_sidecar(const Binary* typed) const {
  if (catalog_.is_package()) {
    throw Error(ErrorCode::InvalidArgument, {name()}, "a sidecar belongs to one binary, and this is a {}",
                to_string(catalog_.format));
  }
  Binary bare = *this;
  FileSidecars& own = bare.sidecars_[0];
  std::erase_if(own.files,
                [](const SidecarFile& sidecar) { return sidecar.owner() != SidecarOwner::Triton; });
  own.errors.clear();
  bare.memo_ = std::make_shared<Memo>();
  if (typed != nullptr) bare.use_types(*typed);
  const Inspection inspection = bare.inspect({.lists_variables = true});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  const std::vector<Kernel> kernels = merge_builds(inspection.kernels, name());

  DescribedCode code{.variables = merge_variables(inspection.variables)};
  const bool has_types = !code.variables.empty() || std::ranges::any_of(kernels, has_source_types);
  Diagnostics warnings;
  if (typed != nullptr) {
    warnings = bare.borrowed_types_->warnings();
    append(warnings, check_coverage(kernels, *bare.borrowed_types_, name(), typed->name()));
    const auto has_parameters = [](const Kernel& kernel) { return !kernel.parameters.empty(); };
    if (!has_types && std::ranges::any_of(kernels, has_parameters)) {
      throw Error(ErrorCode::InvalidArgument, {typed->name()},
                  "this has no source types; build it with nvcc -G, or for AMD with -g -fstandalone-debug");
    }
    check_accesses(*this, inspection.kernels, *typed, *bare.borrowed_types_);
  }
  const auto is_about_host = [](const Diagnostic& each) { return each.code == ErrorCode::ParameterMismatch; };
  if (warnings.empty())
    std::ranges::copy_if(inspection.diagnostics, std::back_inserter(warnings), is_about_host);

  const auto list_digests = [this] {
    std::set<std::string> digests;
    for (const Image& image : catalog_.images) {
      if (image.is_readable()) digests.insert(digest_of_image(image.index));
    }
    return digests;
  };
  if (has_types || typed != nullptr) code.digests = list_digests();
  RefreshResult result = kernspect::refresh_sidecar(name(), kernels, code, list_digests);
  result.warnings = std::move(warnings);
  return result;
}

}  // namespace kernspect
