#include "ptx/scan.hpp"

#include <algorithm>
#include <array>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "model/layout.hpp"
#include "ptx/constant.hpp"
#include "ptx/declaration.hpp"
#include "ptx/form.hpp"
#include "ptx/plain_statements.hpp"
#include "ptx/skim.hpp"

namespace kernspect::ptx {
namespace {

void parse_version(TokenStream& in, Module& module) {
  if (!in.accept(".version")) in.fail_expected("'.version' at the start of the module");
  const std::optional<PtxVersion> version = parse_ptx_version(in.peek().text);
  if (!version || !in.at(TokenKind::Float)) in.fail_expected("a version such as 8.0");
  module.version = *version;
  module.version_position = in.take().position;
  if (version->major == 0 || version->major > kNewestVersion.major) {
    throw Error(
        module.diagnose(module.version_position,
                        fmt::format("PTX version {} is not supported; the newest known major version is {}",
                                    to_string(*version), kNewestVersion.major),
                        ErrorCode::UnsupportedPtxVersion));
  }
}

void parse_target_list(TokenStream& in, Module& module) {
  if (!in.accept(".target")) in.fail_expected("'.target' after the version");
  do {
    const Token word = in.expect(TokenKind::Identifier, "a target such as sm_80");
    const bool is_architecture = word.text.starts_with("sm_") || word.text.starts_with("compute_");
    if (const std::optional<Target> target = parse_target(word.text); target && is_architecture) {
      if (*target < module.target) continue;  // The highest of several counts.
      module.target = *target;
      module.target_position = word.position;
    } else if (word.text == "texmode_independent") {
      module.has_independent_samplers = true;
    } else if (word.text == "debug") {
      module.is_debug = true;
    } else if (word.text != "texmode_unified" && word.text != "map_f64_to_f32") {
      in.fail(word.position, "expected a target such as sm_80, but found '{}'", word.text);
    }
  } while (in.accept(','));
  if (module.target.number == 0) in.fail(in.previous().position, "the .target names no architecture");
}

Dim3 parse_dims(TokenStream& in, bool may_be_zero = false) {
  std::array<uint32_t, 3> axes = {1, 1, 1};
  for (size_t i = 0; i == 0 || (i < axes.size() && in.accept(',')); ++i) {
    axes[i] = static_cast<uint32_t>(parse_count(in, "a dimension"));
    if (axes[i] == 0 && !may_be_zero) in.fail(in.previous().position, "a dimension cannot be 0");
  }
  return {axes[0], axes[1], axes[2]};
}

bool have_same_sizes(const std::vector<Variable>& a, const std::vector<Variable>& b) {
  return std::ranges::equal(a, b, {}, &Variable::size, &Variable::size);
}

class Scanner {
 public:
  explicit Scanner(Module& module) : module_(module), in_(module, {}) {}

  void scan() {
    try {
      parse_version(in_, module_);
      parse_target_list(in_, module_);
    } catch (const Error& error) {
      module_.diagnostics.push_back(error.diagnostic());
      return;
    }
    while (!in_.at(TokenKind::End) && module_.diagnostics.size() < limits::kPtxDiagnostics) {
      const uint32_t start = in_.peek().position.offset;
      try {
        parse_statement();
      } catch (const Error& error) {
        module_.diagnostics.push_back(error.diagnostic());
        if (error.code() == ErrorCode::LimitExceeded) return;
        recover(start);
      }
    }
    // Warnings alone can use up the room, and the module must not then pass for whole.
    if (!in_.at(TokenKind::End) && first_error(module_.diagnostics) == nullptr)
      module_.diagnostics.push_back(
          module_.diagnose(in_.peek().position, "there are too many warnings to go on"));
    resolve_initializers();
    summarize();
  }

 private:
  // Skips ahead after an error. Within a function it goes to what is likely the next function, since anything
  // nearer may still be inside the broken one.
  void recover(uint32_t start) {
    if (in_.peek().position.offset == start) in_.take();
    if (!std::exchange(is_in_function_, false)) {
      while (!in_.at(TokenKind::End) && !in_.previous().is(';') && !in_.at(".entry") && !in_.at(".func"))
        in_.take();
      return;
    }
    while (!in_.at(TokenKind::End) && !in_.at(".entry") && !in_.at(".func")) in_.take();
  }

  void parse_statement() {
    if (in_.at(".target")) return parse_target_list(in_, module_);
    note_directive();
    if (in_.accept(".address_size")) return parse_address_size();
    if (in_.accept(".file")) return parse_file();
    if (in_.accept(".section")) return skip_section();
    if (in_.accept(".pragma")) return skip_pragma(in_);
    if (accept_empty_declaration(in_)) return;
    if (in_.accept(".alias")) return parse_alias();
    if (in_.at(".loc") || in_.at('@')) return skip_line();
    if (in_.at(".version"))
      in_.fail(in_.peek().position, "a module has only one .version; were two files joined?");

    const LinkageDirectives linkage = parse_linkage(in_);
    if (in_.at(".entry") || in_.at(".func")) return parse_function(linkage);
    if (starts_declaration(in_.peek())) {
      for (Variable& variable : parse_variables(in_, linkage)) add_variable(std::move(variable));
      return;
    }
    if (!in_.at(TokenKind::Directive)) in_.fail_expected("a directive such as .entry or .global");
    module_.diagnostics.push_back(unknown_directive(module_, in_.peek()));
    is_in_function_ = module_.diagnostics.back().severity == Severity::Error;
    if (is_in_function_) {
      recover(in_.peek().position.offset);
    } else {
      skip_line();
    }
  }

  void note_directive() {
    const Token& word = in_.peek();
    if (word.kind != TokenKind::Directive || module_.directives.contains(word.text)) return;
    if (needs_of_directive(word.text.substr(1)) != nullptr)
      module_.directives.emplace(word.text, word.position);
  }

  void skip_line() {
    const uint32_t line = in_.take().position.line;
    while (!in_.at(TokenKind::End) && in_.peek().position.line == line) in_.take();
  }

  void parse_address_size() {
    const uint64_t bits = parse_integer_literal(in_, "32 or 64");
    if (bits != 32 && bits != 64) in_.fail(in_.previous().position, "the address size must be 32 or 64");
    module_.address_bits = static_cast<uint32_t>(bits);
  }

  void parse_file() {
    const auto index = static_cast<uint32_t>(parse_integer_literal(in_, "a file number"));
    std::string_view name = in_.expect(TokenKind::String, "a file name").text;
    if (in_.at(TokenKind::String)) name = in_.take().text;  // clang may write the folder first
    module_.source_files[index] = name.substr(1, name.size() - 2);
    while (in_.accept(',')) in_.expect(TokenKind::Integer, "a timestamp or size");
  }

  void skip_section() {
    const std::string_view name = in_.take().text;
    in_.expect('{', "to start the section");
    module_.sections.emplace(name, in_.peek().position);
    for (uint32_t bits = 64; !in_.accept('}');) {
      if (in_.at(TokenKind::End)) in_.fail_expected("'}' to end the section");
      const Position position = in_.peek().position;
      if (in_.at(TokenKind::Integer)) {
        const uint64_t value = parse_integer_literal(in_, "a number");
        if (bits < 64 && value >> bits != 0) in_.fail(position, "{} does not fit in .b{}", value, bits);
      } else if (const std::optional<Type> type = find_type(in_.take().text)) {
        if (class_of(*type) != TypeClass::Bits) in_.fail(position, "a section's data must be untyped bits");
        bits = bits_of(*type);
      }
    }
  }

  Symbol& expect_function() {
    const Token name = in_.expect(TokenKind::Identifier, "a function");
    const auto found = module_.symbols.find(name.text);
    if (found == module_.symbols.end() || !found->second.is_function) {
      in_.fail(name.position, "'{}' is not a declared function", name.text);
    }
    return found->second;
  }

  void parse_alias() {
    Symbol& alias = expect_function();
    in_.expect(',', "after the alias");
    const uint32_t target = expect_function().index;
    in_.expect(';', "after the alias");
    module_.functions[alias.index].used_functions = {target};  // for the bodies that already name it
    module_.functions[alias.index].is_extern = true;
    alias.index = target;
  }

  void report_duplicate(std::string_view name, Position position, Position earlier) {
    if (module_.diagnostics.size() >= limits::kPtxDiagnostics) return;
    module_.diagnostics.push_back(
        module_.diagnose(position, fmt::format("'{}' is already defined on line {}", name, earlier.line)));
  }

  // Enters a symbol. If that name is taken, it returns the earlier symbol instead.
  const Symbol* add_symbol(std::string_view name, Symbol symbol) {
    module_.has_percent_symbols |= is_misleading_name(name);
    const auto [entry, is_new] = module_.symbols.emplace(name, symbol);
    return is_new ? nullptr : &entry->second;
  }

  Position position_of(const Symbol& symbol) const {
    return symbol.is_function ? module_.functions[symbol.index].position
                              : module_.variables[symbol.index].position;
  }

  void add_variable(Variable variable) {
    const auto index = static_cast<uint32_t>(module_.variables.size());
    module_.has_registers |= variable.space == Space::Reg;
    const Symbol* earlier = add_symbol(variable.name, {false, index, variable.position.offset});
    if (earlier == nullptr) {
      module_.variables.push_back(std::move(variable));
    } else if (!earlier->is_function && module_.variables[earlier->index].is_extern) {
      module_.variables[earlier->index] = std::move(variable);
    } else if (earlier->is_function || !variable.is_extern) {
      report_duplicate(variable.name, variable.position, position_of(*earlier));
    }
  }

  void parse_function(LinkageDirectives linkage) {
    is_in_function_ = true;
    Function function;
    function.linkage = linkage.linkage;
    function.is_extern = linkage.is_extern;
    function.is_kernel = in_.take().text == ".entry";
    if (in_.accept(".attribute")) skip_parentheses(in_);
    if (!function.is_kernel) function.returns = parse_parameters(in_);
    const Token name = in_.expect(TokenKind::Identifier, "the function's name");
    function.name = name.text;
    function.position = name.position;
    function.parameters = parse_parameters(in_);
    while (in_.at(TokenKind::Directive) && parse_function_directive(function.directives)) {
    }
    if (in_.at('{')) {
      if (function.is_extern) in_.fail(name.position, "'{}' is .extern, so it cannot have a body", name.text);
      function.body = in_.peek().position;
      if (function.is_kernel && module_.has_parameters_in_bodies()) read_parameters_in_body(function);
      skim_body(in_, module_, add_function(std::move(function)));
    } else {
      // ptxas lets a prototype go without its semicolon when another declaration follows.
      if (!in_.accept(';') && !in_.at(TokenKind::Directive))
        in_.fail_expected("'{' to start the body, or ';'");
      add_function(std::move(function));
    }
    is_in_function_ = false;
  }

  void read_parameters_in_body(Function& kernel) {
    if (!kernel.parameters.empty())
      in_.fail(kernel.position,
               "a list of parameters needs PTX 1.4 or newer, but the module's .version is {}",
               to_string(module_.version));
    TokenStream ahead = in_;
    for (size_t depth = 0; !ahead.at(TokenKind::End);) {
      if (ahead.at(".param") && (ahead.previous().is(';') || ahead.previous().is('{'))) {
        for (Variable& variable : parse_variables(ahead, {}))
          kernel.parameters.push_back(std::move(variable));
        continue;
      }
      const Token token = ahead.take();
      if (token.is('{')) ++depth;
      if (token.is('}') && --depth == 0) return;
    }
  }

  // ptxas compiles a kernel whose cluster has a dimension of 0, so that is only a warning, and the cluster
  // stays unknown.
  void parse_cluster(const Token& word, LaunchDirectives& directives) {
    const Dim3 dims = parse_dims(in_, true);
    if (dims.x != 0 && dims.y != 0 && dims.z != 0) {
      directives.cluster_dims = dims;
    } else {
      module_.diagnostics.push_back(module_.diagnose(word.position,
                                                     "a cluster with a dimension of 0 has no blocks",
                                                     ErrorCode::ValidationFailed, Severity::Warning));
    }
  }

  // Parses one directive such as `.maxntid`. Returns false, and takes nothing, at the start of the next
  // declaration.
  bool parse_function_directive(LaunchDirectives& directives) {
    constexpr auto kOuter =
        std::to_array<std::string_view>({".entry", ".func", ".file", ".section", ".alias", ".loc"});
    if (starts_declaration(in_.peek()) || std::ranges::count(kOuter, in_.peek().text) > 0) return false;
    note_directive();
    const Token word = in_.take();
    if (word.text == ".maxntid") {
      directives.max_threads = parse_dims(in_);
    } else if (word.text == ".reqntid") {
      directives.req_threads = parse_dims(in_);
    } else if (word.text == ".reqnctapercluster") {
      parse_cluster(word, directives);
    } else if (word.text == ".maxnreg") {
      directives.max_registers = parse_count(in_, "a number of registers");
    } else if (word.text == ".minnctapersm" || word.text == ".maxnctapersm") {
      directives.min_blocks_per_sm = parse_count(in_, "a number of blocks");
    } else if (word.text == ".maxclusterrank") {
      directives.max_cluster_rank = parse_count(in_, "a number of blocks");
    } else if (word.text == ".explicitcluster") {
      directives.explicit_cluster = true;
    } else if (word.text == ".blocksareclusters") {
      directives.blocks_are_clusters = true;
    } else if (word.text == ".pragma") {
      skip_pragma(in_);
    } else {
      const bool is_known = word.text == ".noreturn" || word.text.starts_with(".abi_preserve");
      if (!is_known && module_.diagnostics.size() < limits::kPtxDiagnostics)
        module_.diagnostics.push_back(unknown_directive(module_, word));
      while (in_.accept(TokenKind::Integer) || in_.accept(',')) {
      }
    }
    return true;
  }

  uint32_t add_function(Function function) {
    if (module_.functions.size() >= value_of(Limit::Kernels)) {
      throw Error(module_.diagnose(function.position,
                                   "this module has too many functions; " + explain(Limit::Kernels),
                                   ErrorCode::LimitExceeded));
    }
    const auto index = static_cast<uint32_t>(module_.functions.size());
    const Symbol* earlier = add_symbol(function.name, {true, index, function.position.offset});
    if (earlier == nullptr) {
      module_.functions.push_back(std::move(function));
      return index;
    }
    if (!earlier->is_function || (function.body && module_.functions[earlier->index].body)) {
      report_duplicate(function.name, function.position, position_of(*earlier));
      module_.functions.push_back(std::move(function));  // nameless, but its body is still checked
      return index;
    }
    Function& declared = module_.functions[earlier->index];
    if (declared.is_kernel != function.is_kernel ||
        !have_same_sizes(declared.parameters, function.parameters) ||
        !have_same_sizes(declared.returns, function.returns)) {
      module_.diagnostics.push_back(
          module_.diagnose(function.position, fmt::format("'{}' differs from its declaration on line {}",
                                                          function.name, declared.position.line)));
    }
    if (function.body) {
      function.is_address_taken = declared.is_address_taken;
      declared = std::move(function);
    }
    return earlier->index;
  }

  void resolve_initializers() {
    for (const Variable& variable : module_.variables) {
      for (const Relocation& relocation : variable.relocations) {
        const Symbol* symbol = module_.find(relocation.symbol);
        if (symbol != nullptr && symbol->is_function)
          module_.functions[symbol->index].is_address_taken = true;
        const bool is_declared = symbol != nullptr && symbol->declared_at <= relocation.position.offset;
        if (is_declared || module_.diagnostics.size() >= limits::kPtxDiagnostics) continue;
        module_.diagnostics.push_back(
            module_.diagnose(relocation.position,
                             fmt::format("'{}' is {}", relocation.symbol,
                                         symbol == nullptr ? "not declared" : "used before it is declared")));
      }
    }
  }

  // Finds the facts about the whole module that each kernel needs, so that they are not found again for every
  // one.
  void summarize() {
    for (const Variable& variable : module_.variables) {
      if (variable.space == Space::Const && !variable.is_extern)
        module_.constant_bytes = align_up(module_.constant_bytes, variable.alignment) + variable.size;
      if (variable.is_dynamic_shared())
        module_.dynamic_shared_alignment = std::max(module_.dynamic_shared_alignment, variable.alignment);
    }
    for (uint32_t i = 0; i < module_.functions.size(); ++i) {
      if (module_.functions[i].is_address_taken) module_.address_taken_functions.push_back(i);
    }
  }

  Module& module_;
  TokenStream in_;
  bool is_in_function_ = false;
};

}  // namespace

Module scan_module(Blob text, std::string name) {
  Module module;
  module.text = std::move(text);
  module.name = std::move(name);
  if (module.text.size() > value_of(Limit::ImageBytes)) {
    module.diagnostics.push_back(module.diagnose(
        {}, fmt::format("this PTX is {} bytes; {}", module.text.size(), explain(Limit::ImageBytes)),
        ErrorCode::LimitExceeded));
    return module;
  }
  Scanner(module).scan();
  return module;
}

std::optional<Header> peek_header(const Blob& text) {
  Module module;
  module.text = text;
  TokenStream in(module, {});
  try {
    parse_version(in, module);
    do {
      parse_target_list(in, module);
    } while (in.at(".target"));
  } catch (const Error&) {
    return std::nullopt;
  }
  return Header{module.target, module.version, module.is_debug};
}

bool may_start_ptx(std::string_view start) {
  const Token first = Lexer(start, {}).next();
  const bool is_all_comment = first.kind == TokenKind::End || first.text.starts_with("/*");
  return (is_all_comment && !start.empty()) || looks_like_ptx(start);
}

bool looks_like_ptx(std::string_view text) {
  constexpr int kTokensToTry = 64;
  Lexer lexer(text, {});
  Token token = lexer.next();
  if (token.text == ".version") return true;
  for (int i = 0; i < kTokensToTry && token.kind != TokenKind::End; ++i, token = lexer.next()) {
    if (token.kind == TokenKind::Invalid && token.text != "#") return false;
    const bool starts_line = token.position.offset == 0 || text[token.position.offset - 1] <= ' ';
    if (starts_line && (token.text == ".version" || token.text == ".target" || token.text == ".entry"))
      return true;
  }
  return false;
}

}  // namespace kernspect::ptx
