#include "loader/image_reader.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"
#include "formats/amdgpu.hpp"
#include "formats/cubin.hpp"
#include "loader/declared_types.hpp"
#include "loader/facts.hpp"
#include "loader/open_image.hpp"
#include "loader/selection.hpp"
#include "loader/vortex_kernels.hpp"
#include "ptx/analysis/analysis.hpp"
#include "ptx/parse_body.hpp"
#include "ptx/signature.hpp"

namespace kernspect {
namespace {

std::shared_ptr<const OpenImage> open_or_reuse(const Image& image, const std::string& file,
                                               KeptImages* kept) {
  return kept != nullptr ? kept->get(image, file)
                         : std::make_shared<const OpenImage>(open_image(image, file));
}

class ImageReader {
 public:
  ImageReader(const Image& image, const std::string& file, const Query& query, const Config& config,
              NameCache& names)
      : image_(image),
        file_(file),
        name_(image_name(image, file)),
        query_(query),
        config_(config),
        names_(names) {}

  ImageContent read(KeptImages* kept) {
    try {
      const std::shared_ptr<const OpenImage> open = open_or_reuse(image_, file_, kept);
      if (image_.kind == ImageKind::Ptx) {
        read_ptx(*open);
      } else {
        read_machine_code(*open);
      }
      if (result_.is_read) read_types(*open);
    } catch (const Error& error) {
      result_.kernels.clear();
      result_.diagnostics.push_back(error.diagnostic());
      result_.is_read = false;
    }
    return std::move(result_);
  }

 private:
  // Adds the types from debug information. A launch works without those that cannot be read, so it is not
  // warned of them each time.
  void read_types(const OpenImage& open) {
    Diagnostics warnings;
    if (open.types && query_.depth != Depth::Listing) {
      for (Kernel& kernel : result_.kernels) append(warnings, add_declared_types(*open.types, name_, kernel));
    }
    if (query_.lists_variables) result_.variables = read_variables(image_, open, name_, warnings);
    remove_repeats(warnings);
    if (!query_.image) append(result_.diagnostics, warnings);
  }

  bool is_wanted(const std::string& symbol) {
    if (query_.image) return symbol == query_.pattern;
    return query_.pattern.empty() ||
           match_name(query_.pattern, symbol, names_.demangled(symbol)) != NameMatch::None;
  }

  Kernel& add(Kernel kernel) {
    kernel.image = image_.index;
    kernel.long_size = image_.long_size;
    const CppName* cpp = query_.demangles ? names_.demangled(kernel.name) : nullptr;
    if (cpp != nullptr) kernel.demangled = cpp->full;
    if (query_.depth == Depth::Listing) {
      kernel.parameters = std::vector<Parameter>();
    } else if (cpp != nullptr && kernel.kind != ImageKind::Riscv) {
      apply_mangled_name(*cpp, kernel);
    }
    return result_.kernels.emplace_back(std::move(kernel));
  }

  // `where(message)` makes a diagnostic about the kernel.
  template <class Where>
  bool check_limits(const Kernel& kernel, const Where& where) {
    const size_t before = result_.diagnostics.size();
    const std::optional<uint32_t> registers =
        kernel.kind == ImageKind::Ptx ? kernel.max_registers : kernel.registers;
    if (config_.max_registers && registers && registers > config_.max_registers) {
      result_.diagnostics.push_back(where(fmt::format(
          "'{}' {} {} registers, but the limit is {}", kernel.name,
          kernel.kind == ImageKind::Ptx ? "may use" : "uses", *registers, *config_.max_registers)));
    }
    if (config_.max_shared && kernel.shared_memory_static &&
        kernel.shared_memory_static > config_.max_shared) {
      result_.diagnostics.push_back(
          where(fmt::format("'{}' uses {} bytes of shared memory, but the limit is {}", kernel.name,
                            *kernel.shared_memory_static, *config_.max_shared)));
    }
    return result_.diagnostics.size() == before;
  }

  std::vector<Kernel> find_kernels(const OpenImage& open) {
    if (const auto kept = open.kernels.find(query_.pattern); query_.image && kept != open.kernels.end())
      return {kept->second};
    // A place within an uncompressed image is a place in the file.
    const bool is_in_place = image_.compression == Compression::None && image_.member.empty();
    const ByteReader in(open.content.bytes(), name_, is_in_place ? image_.offset : 0);
    const auto needs_parameters = [this](const std::string& symbol) {
      return query_.depth != Depth::Listing && is_wanted(symbol);
    };
    if (image_.kind == ImageKind::Cubin) return read_cubin_kernels(in, needs_parameters);
    if (image_.kind == ImageKind::Amdgpu) return read_amdgpu_kernels(in);
    const auto filter = [this](const std::string& symbol) { return is_wanted(symbol); };
    return read_vortex_kernels(in, query_.sidecar, filter, !query_.pattern.empty(), result_.diagnostics);
  }

  void read_machine_code(const OpenImage& open) {
    const auto where = [this](std::string message) {
      return Diagnostic{.code = ErrorCode::LimitExceeded, .place = {name_}, .message = std::move(message)};
    };
    for (Kernel& found : find_kernels(open)) {
      if (!is_wanted(found.name)) continue;
      Kernel& kernel = add(std::move(found));
      // Only the fatbin's header is sure to record a suffix.
      if (image_.kind == ImageKind::Cubin && image_.target && image_.target->number == kernel.target.number)
        kernel.target = kernel.layout_target = std::max(*image_.target, kernel.target);
      if (config_.validate && kernel.has_signature)
        kernel.is_valid = check_limits(kernel, where) && kernel.is_valid != false;
    }
    result_.is_read = true;
  }

  Target layout_target(const ptx::Module& module) const {
    if (!image_.is_whole_file || !config_.arch) return module.target;
    if (config_.arch->is_nvidia() && runs_on(ImageKind::Ptx, module.target, config_.arch->number))
      return *config_.arch;
    throw Error(module.diagnose(
        module.target_position,
        fmt::format("PTX for {} cannot run on {}", to_string(module.target), to_string(*config_.arch)),
        ErrorCode::UnsupportedArchitecture));
  }

  void check_version(const ptx::Module& module) const {
    if (query_.ignores_ptx_limit || !config_.max_ptx_version || module.version <= *config_.max_ptx_version)
      return;
    throw Error(module.diagnose(module.version_position,
                                fmt::format("this is PTX {}, but the newest allowed is {}",
                                            to_string(module.version), to_string(*config_.max_ptx_version)),
                                ErrorCode::UnsupportedPtxVersion));
  }

  void read_ptx(const OpenImage& open) {
    const ptx::Module& module = *open.module;
    ptx::Bodies bodies(module);
    result_.diagnostics = module.diagnostics;
    result_.is_read = first_error(module.diagnostics) == nullptr;
    if (result_.is_read) check_version(module);
    const Diagnostics& declarations = open.declaration_problems;
    for (const Diagnostic& diagnostic : declarations) {
      // Parameters that fit no argument block have no layout to report.
      const bool is_fatal = diagnostic.code == ErrorCode::LimitExceeded;
      if (is_fatal) result_.is_read = false;
      if (config_.validate || is_fatal) result_.diagnostics.push_back(diagnostic);
    }
    are_declarations_valid_ = first_error(declarations) == nullptr;
    if (result_.is_read) {
      const Target target = layout_target(module);
      for (const uint32_t function : candidates_in(module)) read_ptx_kernel(bodies, function, target);
    }
    if (query_.pattern.empty() && validates_bodies()) validate_the_rest(bodies);
    sort_by_place(result_.diagnostics);
  }

  std::vector<uint32_t> candidates_in(const ptx::Module& module) const {
    if (!query_.image) return module.kernels();
    const ptx::Symbol* symbol = module.find(query_.pattern);
    if (symbol == nullptr || !symbol->is_function) return {};
    const ptx::Function& function = module.functions[symbol->index];
    return function.is_kernel && function.body ? std::vector{symbol->index} : std::vector<uint32_t>();
  }

  bool validates_bodies() const { return config_.validate && query_.depth != Depth::Listing; }

  void read_ptx_kernel(ptx::Bodies& bodies, uint32_t function, const Target& target) {
    const ptx::Module& module = bodies.module();
    if (!is_wanted(std::string(module.functions[function].name))) return;
    Kernel& kernel = add(ptx::describe_kernel(module, function, target));
    kernel.is_provisional = image_.is_relocatable;
    const auto where = [&](std::string message) {
      return module.diagnose(module.functions[function].position, std::move(message),
                             ErrorCode::LimitExceeded);
    };
    bool is_valid = are_declarations_valid_ && (!config_.validate || check_limits(kernel, where));
    if (validates_bodies()) {
      for (const uint32_t reachable : module.reachable_from(function))
        is_valid &= validate(bodies, reachable);
    }
    if (validates_bodies() || (config_.validate && !is_valid)) kernel.is_valid = is_valid;
    if (query_.depth == Depth::Analysis) {
      ptx::analyze_kernel(bodies, function, kernel);
      infer_long_size(kernel);
    }
    bodies.forget(function);
  }

  // Returns whether a function's body is valid. Its problems are reported only the first time.
  bool validate(ptx::Bodies& bodies, uint32_t function) {
    if (!bodies.module().functions[function].body) return true;
    const auto [verdict, is_new] = verdicts_.try_emplace(function);
    if (!is_new) return verdict->second;
    const Stopwatch stopwatch;
    // Only the analysis needs the instructions kept.
    const Diagnostics diagnostics = query_.depth == Depth::Analysis
                                        ? bodies.get(function).body.diagnostics
                                        : ptx::check_body(bodies.module(), function);
    result_.validation_ms += stopwatch.milliseconds();
    for (const Diagnostic& diagnostic : diagnostics) {
      const auto is_here = [&diagnostic](const Diagnostic& other) {
        return other.place.line == diagnostic.place.line && other.place.column == diagnostic.place.column;
      };
      if (std::ranges::none_of(bodies.module().diagnostics, is_here))
        result_.diagnostics.push_back(diagnostic);
    }
    verdict->second = first_error(diagnostics) == nullptr;
    return verdict->second;
  }

  void validate_the_rest(ptx::Bodies& bodies) {
    for (uint32_t function = 0; function < bodies.module().functions.size(); ++function) {
      validate(bodies, function);
      bodies.forget(function);
    }
  }

  const Image& image_;
  const std::string& file_;
  std::string name_;
  const Query& query_;
  const Config& config_;
  NameCache& names_;
  ImageContent result_;
  std::map<uint32_t, bool> verdicts_;
  bool are_declarations_valid_ = true;
};

// Lists the kernels straight from the scan, since describing each would take many times the memory.
KernelList list_ptx_kernels(const Image& image, const ptx::Module& module) {
  KernelList list{.diagnostics = module.diagnostics, .is_whole = first_error(module.diagnostics) == nullptr};
  if (!list.is_whole) return list;
  for (const uint32_t index : module.kernels()) {
    const ptx::Function& function = module.functions[index];
    list.kernels.push_back({std::string(function.name), image.index,
                            static_cast<uint32_t>(function.parameters.size()), function.linkage});
  }
  return list;
}

}  // namespace

ImageContent read_kernels(const Image& image, const std::string& file, const Query& query,
                          const Config& config, NameCache& names, KeptImages* kept) {
  return ImageReader(image, file, query, config, names).read(kept);
}

KernelList list_kernels(const Image& image, const std::string& file, const SidecarFile* sidecar,
                        KeptImages* kept) {
  try {
    if (image.kind == ImageKind::Ptx)
      return list_ptx_kernels(image, *open_or_reuse(image, file, kept)->module);
  } catch (const Error& error) {
    return {.diagnostics = {error.diagnostic()}, .is_whole = false};
  }
  NameCache names;
  const Query query{.depth = Depth::Listing, .demangles = false, .sidecar = sidecar};
  ImageContent content = read_kernels(image, file, query, {.validate = false}, names);
  KernelList list{.diagnostics = std::move(content.diagnostics), .is_whole = content.is_read};
  for (const Kernel& kernel : content.kernels) {
    list.kernels.push_back(to_indexed(kernel));
    if (kernel.toolkit_major) list.toolkits[image.index] = *kernel.toolkit_major;
  }
  return list;
}

}  // namespace kernspect
