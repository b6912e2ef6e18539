// The Clang plugin: describes each kernel from the syntax tree, for the host or the device.
// docs/hip.md has its arguments.
#include <clang/AST/Attr.h>
#include <clang/AST/Mangle.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>

#include "hip/plugin/ast_types.hpp"
#include "hip/plugin/definitions.hpp"
#include "hip/survey/pairing.hpp"
#include "model/source_kernel.hpp"
#include "vortex/image_metadata.hpp"

namespace kernspect::hip {
namespace {

using namespace clang;

struct Arguments {
  Outputs outputs;
  std::string host;  // the plugin's output for the host
  bool adds_entries = false;
};

class Reporter {
 public:
  explicit Reporter(const CompilerInstance& compiler) : compiler_(compiler) {}

  Place place_of(SourceLocation location) {
    const PresumedLoc presumed = compiler_.getSourceManager().getPresumedLoc(location);
    if (presumed.isInvalid()) return {};
    locations_.try_emplace({presumed.getFilename(), presumed.getLine(), presumed.getColumn()}, location);
    return {presumed.getFilename(), presumed.getLine(), presumed.getColumn()};
  }

  // A place that only the host's compilation has seen goes into the message.
  void report(const Diagnostics& problems) const {
    DiagnosticsEngine& engine = compiler_.getDiagnostics();
    for (const Diagnostic& problem : problems) {
      const Place& place = problem.place;
      const auto known = locations_.find({place.file, place.line, place.column});
      const bool is_known = known != locations_.end();
      const auto level =
          problem.severity == Severity::Error ? DiagnosticsEngine::Error : DiagnosticsEngine::Warning;
      const std::string prefix =
          is_known || place.file.empty() ? "" : fmt::format("{}:{}: ", place.file, place.line);
      engine.Report(is_known ? known->second : SourceLocation(), engine.getCustomDiagID(level, "%0"))
          << prefix + problem.message;
    }
  }

 private:
  const CompilerInstance& compiler_;
  std::map<std::tuple<std::string, uint32_t, uint32_t>, SourceLocation> locations_;
};

// Has the compiler emit an instance of one of the templates in kernspect/entry.h.
FunctionDecl* instantiate(Sema& sema, StringRef name, ArrayRef<TemplateArgument> arguments,
                          SourceLocation place, const std::string& symbol = "") {
  ASTContext& context = sema.getASTContext();
  auto* pattern =
      context.getTranslationUnitDecl()->lookup(&context.Idents.get(name)).find_first<FunctionTemplateDecl>();
  if (pattern == nullptr)
    throw Error(ErrorCode::InvalidArgument, {},
                "'entries' needs kernspect's <hip/hip_runtime.h> to be included");
  FunctionDecl* instance = sema.InstantiateFunctionDeclaration(
      pattern, TemplateArgumentList::CreateCopy(context, arguments), place);
  if (instance == nullptr || instance->hasBody()) return instance;
  if (!symbol.empty()) instance->addAttr(AsmLabelAttr::CreateImplicit(context, symbol, false));
  sema.InstantiateFunctionDefinition(place, instance, true, true, true);
  return instance;
}

class Surveyor {
 public:
  Surveyor(CompilerInstance& compiler, const Arguments& arguments)
      : compiler_(compiler),
        context_(compiler.getASTContext()),
        arguments_(arguments),
        reporter_(compiler),
        types_(context_),
        mangler_(context_.createMangleContext(context_.getAuxTargetInfo())),
        found_(find_definitions(context_)) {}

  void run() {
    try {
      describe_all();
      StubRequest bound;
      if (is_device() && !arguments_.host.empty() && !has_failed()) bound = pair_with_host();
      if (is_device() && arguments_.adds_entries && !has_failed()) add_entries(record_count_);
      if (is_device()) keep_only_results(bound);
      if (!has_failed()) append(problems_, write_outputs(arguments_.outputs, survey_, std::move(bound)));
    } catch (const Error& error) {
      problems_.push_back(error.diagnostic());
    }
    reporter_.report(problems_);
  }

 private:
  bool is_device() const { return context_.getLangOpts().CUDAIsDevice; }
  bool has_failed() const { return first_error(problems_) != nullptr; }

  Target target() const {
    const llvm::Triple& triple = context_.getTargetInfo().getTriple();
    if (triple.isRISCV()) return riscv_target(triple.isArch64Bit() ? 8 : 4);
    return {.name = triple.getArchName().str()};
  }

  // On the host too, this is the name that the device would have, by which Clang registers it.
  std::string symbol_of(const NamedDecl* declaration) const {
    if (!mangler_->shouldMangleDeclName(declaration)) return declaration->getNameAsString();
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    std::string symbol;
    llvm::raw_string_ostream out(symbol);
    mangler_->mangleName(function != nullptr ? GlobalDecl(function, KernelReferenceKind::Kernel)
                                             : GlobalDecl(cast<VarDecl>(declaration)),
                         out);
    return symbol;
  }

  Definition& identify(const ValueDecl* declaration, uint32_t position) {
    Definition& definition = found_.definitions[position];
    definition.symbol = symbol_of(declaration);
    definition.place = reporter_.place_of(declaration->getLocation());
    if (!declaration->isExternallyVisible()) survey_.private_symbols.push_back(definition.symbol);
    llvm::raw_string_ostream out(definition.spelling);
    declaration->getNameForDiagnostic(out, context_.getPrintingPolicy(), true);
    const std::string type =
        declaration->getType().getCanonicalType().getAsString(context_.getPrintingPolicy());
    if (isa<FunctionDecl>(declaration)) out << type.substr(std::min(type.find('('), type.size()));
    return definition;
  }

  std::optional<Dim3> launch_bounds(const FunctionDecl& function) const {
    const auto* bounds = function.getAttr<CUDALaunchBoundsAttr>();
    const auto most =
        bounds != nullptr ? bounds->getMaxThreads()->getIntegerConstantExpr(context_) : std::nullopt;
    if (!most || !most->isStrictlyPositive()) return std::nullopt;
    return Dim3{static_cast<uint32_t>(most->getLimitedValue(UINT32_MAX))};
  }

  void describe_kernel(const FunctionDecl& function, const Definition& definition) {
    std::vector<Field> parameters;
    std::vector<Place>& places = parameter_places_[definition.symbol];
    for (const ParmVarDecl* parameter : function.parameters()) {
      parameters.push_back(types_.read(parameter->getType()));
      parameters.back().name = parameter->getNameAsString();
      places.push_back(reporter_.place_of(parameter->getLocation()));
    }
    Kernel& kernel = survey_.kernels.emplace_back(
        describe_source_kernel(definition.symbol, target(), std::move(parameters), Source::Compiler));
    kernel.max_threads = launch_bounds(function);
    append(problems_, check_source_kernel(kernel, places));
    // Clang numbers such a type by when it first needs its name, which we cannot reproduce.
    if (definition.symbol.find("$_") != std::string::npos) {
      problems_.push_back({.place = definition.place,
                           .message = fmt::format("the signature of '{}' has an unnamed type; give it a name",
                                                  definition.spelling)});
    }
  }

  void describe_all() {
    for (const auto& [function, position] : found_.kernels)
      describe_kernel(*function, identify(function, position));
    record_count_ = types_.records().size();
    for (const auto& [variable, position] : found_.variables)
      survey_.variables.push_back({identify(variable, position).symbol, types_.read(variable->getType())});
    for (const VarDecl* variable : found_.dynamic_shared)
      survey_.dynamic_shared.push_back(symbol_of(variable));
    survey_.definitions = found_.definitions;
  }

  StubRequest pair_with_host() {
    const Survey host = read_survey(arguments_.host);
    survey_.bindings = pair_surveys(host, survey_, problems_);
    StubRequest bound = bind_for_stub(host, survey_, survey_.bindings);
    for (const StubKernel& each : bound.kernels)
      append(problems_, check_crossing(each.kernel, parameter_places_[each.kernel.name]));
    check_managed_variables(bound);
    return bound;
  }

  // The host uses a managed variable with no call that could fail, so it must be refused now or never.
  void check_managed_variables(const StubRequest& bound) {
    for (const auto& [variable, position] : found_.variables) {
      if (!variable->hasAttr<HIPManagedAttr>()) continue;
      const Definition& definition = found_.definitions[position];
      const auto paired = std::ranges::find(bound.variables, definition.symbol, &StubVariable::name);
      if (paired == bound.variables.end()) continue;
      const VariablePlan plan = paired->plan();
      if (plan.can_cross()) continue;
      problems_.push_back({.code = ErrorCode::ValidationFailed,
                           .place = definition.place,
                           .message = fmt::format("'{}' cannot be __managed__: {}", definition.spelling,
                                                  plan.moves.front().name)});
    }
  }

  void keep_only_results(const StubRequest& bound) {
    add_host_layouts(bound, survey_.kernels);
    survey_.definitions.clear();
  }

  // An entry unpacks the argument block and calls its kernel. A probe puts a type's alignment in the
  // debug information, for the other two routes.
  void add_entries(size_t record_count) {
    Sema& sema = compiler_.getSema();
    for (const auto& [function, position] : found_.kernels) {
      const QualType type = function->getType().getCanonicalType();
      const TemplateArgument address(function->getCanonicalDecl(), context_.getPointerType(type));
      instantiate(sema, "kernspect_entry", {TemplateArgument(type), address}, function->getLocation(),
                  std::string(kEntryPrefix) + found_.definitions[position].symbol);
    }
    for (const QualType record : std::span(types_.records()).first(record_count))
      instantiate(sema, "kernspect_use_probe", {TemplateArgument(record)},
                  record->getAsRecordDecl()->getLocation());
    sema.PerformPendingInstantiations();
  }

  CompilerInstance& compiler_;
  ASTContext& context_;
  const Arguments& arguments_;
  Reporter reporter_;
  AstTypes types_;
  std::unique_ptr<MangleContext> mangler_;
  FoundDefinitions found_;
  Survey survey_;
  size_t record_count_ = 0;  // of those in kernels' parameters
  std::map<std::string, std::vector<Place>> parameter_places_;
  Diagnostics problems_;
};

class Consumer : public ASTConsumer {
 public:
  Consumer(CompilerInstance& compiler, Arguments arguments)
      : compiler_(compiler), arguments_(std::move(arguments)) {}

  void HandleTranslationUnit(ASTContext&) override {
    if (!compiler_.getDiagnostics().hasUncompilableErrorOccurred()) Surveyor(compiler_, arguments_).run();
  }

 private:
  CompilerInstance& compiler_;
  Arguments arguments_;
};

class Action : public PluginASTAction {
  // Entries must exist before code generation ends.
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const CompilerInstance& compiler, const std::vector<std::string>& words) override {
    const std::map<StringRef, std::string*> paths = {{"out", &arguments_.outputs.sidecar},
                                                     {"stub", &arguments_.outputs.stub},
                                                     {"image", &arguments_.outputs.image},
                                                     {"host", &arguments_.host}};
    Diagnostics problems;
    for (const StringRef word : words) {
      const auto [name, value] = word.split('=');
      if (word == "entries") {
        arguments_.adds_entries = true;
      } else if (paths.contains(name) && !value.empty()) {
        *paths.at(name) = value;
      } else {
        problems.push_back({.message = fmt::format("kernspect's plugin takes out=FILE, host=FILE, stub=FILE, "
                                                   "image=FILE and entries, but not '{}'",
                                                   word.str())});
      }
    }
    if (!compiler.getLangOpts().CUDA) problems.push_back({.message = "kernspect's plugin needs -x hip"});
    Reporter(compiler).report(problems);
    return problems.empty();
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef input) override {
    const std::string& object = compiler.getFrontendOpts().OutputFile;
    if (arguments_.outputs.sidecar.empty())
      arguments_.outputs.sidecar =
          default_sidecar_path(object.empty() || object == "-" ? input.str() : object);
    return std::make_unique<Consumer>(compiler, arguments_);
  }

  Arguments arguments_;
};

const FrontendPluginRegistry::Add<Action> kRegistration("kernspect",
                                                        "Describes the arguments of HIP kernels");

}  // namespace
}  // namespace kernspect::hip
