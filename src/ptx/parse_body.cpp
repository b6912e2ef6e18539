#include "ptx/parse_body.hpp"

#include <cassert>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "ptx/characters.hpp"
#include "ptx/declaration.hpp"
#include "ptx/parse_operand.hpp"
#include "ptx/register_run.hpp"
#include "ptx/source_lines.hpp"
#include "ptx/valid_shapes.hpp"
#include "ptx/validate.hpp"

namespace kernspect::ptx {
namespace {

void add_modifier(Instruction& instruction, Modifier modifier) {
  const bool is_layout = modifier == Modifier::Row || modifier == Modifier::Col;
  if (is_layout && (instruction.has(Modifier::Row) || instruction.has(Modifier::Col))) {
    modifier = modifier == Modifier::Row ? Modifier::SecondRow : Modifier::SecondCol;
  }
  instruction.modifiers.add(modifier);
}

// Enters one dotted word in its field of the instruction. Returns false for a word that we do not know.
bool apply_word(Instruction& instruction, std::string_view word) {
  if (const std::optional<Type> type = find_type(word)) {
    if (instruction.type_count < instruction.types.size())
      instruction.types[instruction.type_count++] = *type;
  } else if (const std::optional<Space> space = find_space(word)) {
    instruction.spaces[instruction.space() == Space::Generic ? 0 : 1] = *space;
    if (const Modifier part = find_modifier(word); part != Modifier::Unknown) instruction.modifiers.add(part);
  } else if (word == ".v2" || word == ".v4" || word == ".v8") {
    instruction.vector_size = word[2] - '0';
  } else if (const std::optional<MatrixShape> shape = parse_matrix_shape(word)) {
    instruction.shape = *shape;
  } else {
    const Modifier modifier = find_modifier(word);
    if (modifier == Modifier::Unknown) return is_in_some_name(word);
    add_modifier(instruction, modifier);
  }
  return true;
}

// Makes an Address of each operand that is one without brackets, as in `ld.global.u32 r, array[1]`.
void bracket_addresses(Instruction& instruction) {
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    Operand& operand = instruction.operands[i];
    const bool names_memory = operand.is_element || operand.is(OperandKind::Indexed);
    if (!names_memory || !is_access(instruction.info().rule(i).role)) continue;
    Operand address{.kind = OperandKind::Address, .position = operand.position};
    address.elements.push_back(std::move(operand));
    operand = std::move(address);
  }
}

bool starts_operand(char c) {
  return c == '%' || c == '[' || c == '{' || is_word(c);
}

// Returns tokens that end where the body does. If an error could lead the parser on into the rest of the
// module, many such errors would take quadratic time.
TokenStream tokens_of(const Module& module, const Function& function) {
  const Position start = function.body.value_or(Position{});
  return {module, start, function.body_size == 0 ? SIZE_MAX : start.offset + function.body_size};
}

// Which instructions go into the body. check_body() keeps only those that it cannot find valid at once.
enum class Keep : uint8_t { All, Doubtful };

class BodyParser {
 public:
  BodyParser(const Module& module, Body& body, Keep keep)
      : module_(module),
        body_(body),
        keep_(keep),
        in_(tokens_of(module, module.functions[body.function])),
        scopes_(module, body),
        lines_(body, keep == Keep::All) {}

  void parse() {
    try {
      parse_statements();
    } catch (const Error& error) {
      body_.diagnostics.push_back(error.diagnostic());
      body_.instructions.clear();  // their labels were never resolved
    }
  }

 private:
  // Throws only when a limit is reached.
  void parse_statements() {
    const Function& function = module_.functions[body_.function];
    in_.take();
    scopes_.open();
    body_.parameters = declare_all(function.parameters);
    body_.returns = declare_all(function.returns);
    while (scopes_.depth() > 0 && !in_.at(TokenKind::End) &&
           body_.diagnostics.size() < limits::kPtxDiagnostics) {
      if (keep_ == Keep::Doubtful) pass_over_valid_shapes();
      const uint32_t start = in_.peek().position.offset;
      try {
        parse_statement();
      } catch (const Error& error) {
        if (error.code() == ErrorCode::LimitExceeded) throw;
        body_.diagnostics.push_back(error.diagnostic());
        recover(start);
      }
    }
    // The scan found the last brace, so a directive with no semicolon must have taken it.
    if (scopes_.depth() > 0 && function.body_size != 0 && first_error(body_.diagnostics) == nullptr)
      body_.diagnostics.push_back(module_.diagnose(statement_start_, "this statement has no ';'"));
    while (scopes_.depth() > 0) scopes_.close();
  }

  void pass_over_valid_shapes() {
    const ValidShapes::Run run = valid_shapes_.pass_over(in_.text(), in_.peek().position, scopes_);
    complaints_before_ = complaints();
    if (run.count == 0) return;
    count_instructions(run.count, run.last.position);
    in_.skip_through(run.last);
  }

  size_t complaints() const { return body_.diagnostics.size() + warning_count_; }

  std::vector<Operand> declare_all(const std::vector<Variable>& variables) {
    std::vector<Operand> operands;
    for (const Variable& variable : variables) {
      scopes_.declare(variable);
      operands.push_back(scopes_.resolve(
          {.kind = TokenKind::Identifier, .position = variable.position, .text = variable.name}));
    }
    return operands;
  }

  // Skips the rest of the statement. An error at the end of a line has nothing more to skip.
  void recover(uint32_t start) {
    const bool has_moved = in_.peek().position.offset != start;
    if (has_moved && in_.previous().position.line < in_.peek().position.line && !in_.at(',') && !in_.at(')'))
      return;
    in_ = TokenStream(module_, statement_start_, in_.text().size());
    for (size_t depth = 0; !in_.at(TokenKind::End) && !(depth == 0 && in_.at('}'));) {
      const Token token = in_.take();
      if (token.is(';')) return;
      if (token.is('{')) ++depth;
      if (token.is('}')) --depth;
    }
  }

  void parse_statement() {
    statement_start_ = in_.peek().position;
    if (in_.at(TokenKind::Identifier) && parse_familiar_instruction(std::nullopt)) return;
    if (in_.accept('{')) {
      in_.check_depth(scopes_.depth());
      scopes_.open();
    } else if (in_.accept('}')) {
      scopes_.close();
    } else if (in_.at(TokenKind::Directive)) {
      parse_directive();
    } else if (in_.accept('@')) {
      const Guard guard = parse_guard();
      if (in_.at(TokenKind::Identifier) && parse_familiar_instruction(guard)) return;
      parse_instruction(in_.expect(TokenKind::Identifier, "an instruction"), guard);
    } else {
      const Token name = in_.expect(TokenKind::Identifier, "an instruction, a label or a declaration");
      if (in_.accept(':')) {
        parse_label(name);
      } else {
        parse_instruction(name, std::nullopt);
      }
    }
  }

  void parse_directive() {
    if (in_.accept(".loc")) return lines_.parse_location(in_);
    if (in_.accept(".pragma")) return parse_pragma();
    if (accept_empty_declaration(in_)) return;
    if (in_.at(".file") || in_.at(".target")) {
      const uint32_t line = in_.take().position.line;
      while (!in_.at(TokenKind::End) && !in_.at('}') && in_.peek().position.line == line) in_.take();
      return;
    }
    if (in_.at(".func") || in_.peek_second().text == ".func") return parse_prototype();
    if (!starts_declaration(in_.peek())) {
      body_.diagnostics.push_back(unknown_directive(module_, in_.peek()));
      return in_.skip_statement();
    }
    // The scan has read these as the kernel's parameters.
    if (in_.at(".param") && module_.has_parameters_in_bodies() && module_.functions[body_.function].is_kernel)
      return in_.skip_statement();
    const LinkageDirectives linkage = parse_linkage(in_);
    for (Variable& variable : parse_variables(in_, linkage)) {
      report(check_variable(module_, variable, Home::Body));
      scopes_.declare(std::move(variable));
    }
  }

  // The only pragma that we need is `used_bytes_mask`, which is about the next instruction.
  void parse_pragma() {
    constexpr std::string_view kUsedBytes = "\"used_bytes_mask ";
    const std::string_view text = in_.peek().text;
    skip_pragma(in_);
    if (!text.starts_with(kUsedBytes)) return;
    const std::string mask(text.substr(kUsedBytes.size()));
    used_bytes_ = static_cast<uint32_t>(std::strtoull(mask.c_str(), nullptr, 0));
  }

  void report(std::optional<Diagnostic> problem) {
    if (problem && body_.diagnostics.size() < limits::kPtxDiagnostics)
      body_.diagnostics.push_back(std::move(*problem));
  }

  // Parses the declaration of a function within a body. If the module does not declare it too, it becomes an
  // external name whose address we do not know.
  void parse_prototype() {
    parse_linkage(in_);
    in_.take();
    parse_parameters(in_);
    const Token name = in_.expect(TokenKind::Identifier, "the function's name");
    in_.skip_statement();
    if (module_.find(name.text) != nullptr) return;
    scopes_.declare(
        {.name = name.text, .position = name.position, .space = Space::Global, .is_extern = true});
  }

  void parse_label(const Token& name) {
    Label label{.instruction = static_cast<uint32_t>(body_.instructions.size())};
    if (in_.at(".callprototype") || in_.at(".branchtargets") || in_.at(".calltargets"))
      report(check_directive(module_, in_.peek().text, in_.peek().position));
    if (in_.accept(".callprototype")) {
      label.kind = Label::Kind::Prototype;
      in_.skip_statement();
    } else if (in_.at(".branchtargets") || in_.at(".calltargets")) {
      label.kind =
          in_.take().text == ".branchtargets" ? Label::Kind::BranchTargets : Label::Kind::CallTargets;
      do {
        parse_targets(label);
      } while (in_.accept(','));
      in_.expect(';', "after the targets");
    }
    scopes_.define_label(name, std::move(label));
  }

  // `L<3>` stands for L0, L1 and L2.
  void parse_targets(Label& label) {
    constexpr uint64_t kMostTargets = 65536;
    Token target = in_.expect(TokenKind::Identifier, "a target");
    if (label.kind == Label::Kind::CallTargets) {
      label.targets.push_back(scopes_.resolve(target));
    } else if (in_.accept('<')) {
      const std::string_view prefix = target.text;
      const uint64_t count = parse_integer_literal(in_, "a number of labels");
      if (count > kMostTargets) in_.fail(target.position, "{} targets are too many", count);
      in_.expect('>', "after the number of labels");
      count_instructions(count, target.position);  // each costs as much as an instruction
      for (uint64_t i = 0; i < count; ++i) {
        target.text = body_.spellings.emplace_back(fmt::format("{}{}", prefix, i));
        label.targets.push_back(scopes_.refer_to_label(target, true));
      }
    } else {
      label.targets.push_back(scopes_.refer_to_label(target, true));
    }
  }

  Guard parse_guard() {
    const bool is_negated = in_.accept('!');
    const Token name = in_.expect(TokenKind::Identifier, "a predicate after '@'");
    const Operand predicate = scopes_.resolve(name);
    if (predicate.is(OperandKind::Label)) {  // undeclared, which is reported later; stand in for it
      body_.registers.push_back({name.text, Type::Pred});
      return {static_cast<uint32_t>(body_.registers.size() - 1), is_negated};
    }
    if (!predicate.is(OperandKind::Register) || body_.registers[predicate.id].type != Type::Pred) {
      in_.fail(name.position, "'{}' guards an instruction, so it must be a .pred register", name.text);
    }
    return {predicate.id, is_negated};
  }

  void parse_opcode(const Token& first, Instruction& instruction) {
    words_.clear();
    while (in_.at(TokenKind::Directive)) words_.push_back(in_.take().text);
    const std::string_view last = in_.previous().text;
    instruction.text = {first.text.data(), last.data() + last.size()};
    instruction.opcode = match_opcode(first.text, words_);
    if (instruction.opcode == Opcode::Unknown) {
      // ptxas reads `wgmma.fence::before_thread_sync` as `wgmma.fence` and a word that it ignores.
      const bool may_hide_part = !words_.empty() && words_.front().find("::") != std::string_view::npos;
      if (lacks_part_of_name(first.text) && !may_hide_part)
        in_.fail(first.position, "'{}' lacks a part of its name", printable(instruction.text));
      warn(first.position, fmt::format("unknown instruction '{}'", printable(instruction.text)));
      return;
    }
    for (const std::string_view word : words_) {
      if (apply_word(instruction, word)) continue;
      instruction.modifiers.add(Modifier::Unknown);
      warn(first.position, fmt::format("unknown modifier '{}' in '{}'", word, printable(instruction.text)));
    }
  }

  // Returns true if we know every word, and yet they name no instruction, as in `mbarrier.shared.b64`. That
  // is an error, where an unknown word would be only a warning.
  bool lacks_part_of_name(std::string_view first) const {
    Instruction scratch;
    return module_.version <= kNewestTabulatedVersion && is_in_some_name(first) &&
           std::ranges::all_of(words_,
                               [&scratch](std::string_view word) { return apply_word(scratch, word); });
  }

  void warn(Position position, std::string message) {
    // Warnings must never use up the room for errors, or end the parse.
    if (++warning_count_ > limits::kPtxDiagnostics / 10) return;
    body_.diagnostics.push_back(
        module_.diagnose(position, std::move(message), ErrorCode::UnsupportedInstruction, Severity::Warning));
  }

  void parse_instruction(const Token& first, std::optional<Guard> guard) {
    if (first.text.starts_with('%'))
      in_.fail(first.position, "expected an instruction, but found '{}'", first.text);
    Instruction instruction;
    parse_opcode(first, instruction);
    const bool is_known = instruction.opcode != Opcode::Unknown && !instruction.has(Modifier::Unknown);
    if (is_known) familiar_.add(instruction.text, instruction);
    begin_instruction(instruction, first.position, guard);
    parse_operands();
    end_instruction();
  }

  // Parses an instruction whose dotted words have been seen before, or returns false. A body spells its
  // thousands of instructions in a few dozen ways, so each spelling is decoded only once.
  bool parse_familiar_instruction(std::optional<Guard> guard) {
    const std::string_view text = in_.text();
    const Position start = in_.peek().position;
    const size_t end = end_of_word<true>(text, start.offset);
    // Only an operand may follow: not a further modifier, a comment that hides one, or a label's colon.
    size_t next = end;
    while (next < text.size() && (text[next] == ' ' || text[next] == '\t')) ++next;
    if (next == text.size() || !starts_operand(text[next])) return false;
    const std::string_view words = text.substr(start.offset, end - start.offset);
    const Instruction* opcode = familiar_.find(words);
    if (opcode == nullptr) return false;
    begin_instruction(*opcode, start, guard);
    if (read_registers({static_cast<uint32_t>(next), start.line})) {
      while (in_.accept(',')) parse_next_operands();
    } else {
      in_.skip_through({.kind = TokenKind::Identifier, .position = start, .text = words});
      parse_operands();
    }
    end_instruction();
    return true;
  }

  // Starts `current_` as a copy of `opcode`, which holds only what the dotted words say.
  void begin_instruction(const Instruction& opcode, Position position, std::optional<Guard> guard) {
    current_ = opcode;  // which keeps the room for operands
    current_.operands.reserve(opcode.info().operands.size());
    current_.text = {in_.text().data() + position.offset, opcode.text.size()};
    current_.guard = guard;
    current_.used_bytes = std::exchange(used_bytes_, 0);
    current_.position = position;
    current_.source = lines_.current();
    labels_before_ = body_.labels.size();
  }

  void end_instruction() {
    in_.expect(';', "after the instruction");
    bracket_addresses(current_);
    count_instructions(1, current_.position);
    // What names a label can be judged only once the labels are known.
    const bool can_be_judged = keep_ == Keep::Doubtful && body_.labels.size() == labels_before_;
    const Verdict verdict = can_be_judged ? judge_instruction(module_, body_, current_) : Verdict::Invalid;
    if (verdict == Verdict::Valid && complaints() == complaints_before_)
      valid_shapes_.learn(in_.previous().position.offset);
    if (verdict == Verdict::Invalid) body_.instructions.push_back(std::move(current_));
  }

  void parse_operands() {
    const OpcodeInfo& info = current_.info();
    const bool takes_operands = !info.operands.empty() || info.takes_more || current_.is_opaque();
    if (in_.at(';') || (!takes_operands && in_.peek().position.line != current_.position.line)) return;
    do {
      parse_next_operands();
    } while (in_.accept(','));
  }

  void parse_next_operands() {
    if (current_.info().rule(current_.operands.size()).role == Role::Label) {
      current_.operands.push_back(parse_label_operand());
    } else if (!in_.at(TokenKind::Identifier) || !read_registers(in_.peek().position)) {
      current_.operands.push_back(parse_operand(in_, scopes_, body_, current_.opcode == Opcode::Call));
    }
  }

  // Reads a run of plain registers as operands. Returns false if there is none at `start`.
  bool read_registers(Position start) {
    if (current_.info().effect == Effect::Control) return false;  // its label could be named like one
    const Token last = read_register_run(in_.text(), start, scopes_, current_.operands);
    if (last.kind == TokenKind::End) return false;
    in_.skip_through(last);
    return true;
  }

  Operand parse_label_operand() {
    const Token name = in_.expect(TokenKind::Identifier, "a label");
    Operand label = scopes_.refer_to_label(name, true);
    label.position = name.position;
    return label;
  }

  void count_instructions(uint64_t count, Position position) {
    if ((instruction_count_ += count) <= most_instructions_) return;
    throw Error(module_.diagnose(position, "this function is too long; " + explain(Limit::PtxInstructions),
                                 ErrorCode::LimitExceeded));
  }

  const Module& module_;
  Body& body_;
  Keep keep_;
  uint32_t used_bytes_ = 0;  // for the next instruction
  TokenStream in_;
  Scopes scopes_;
  Position statement_start_;
  SourceLines lines_;
  std::vector<std::string_view> words_;
  NameMap<Instruction> familiar_;
  ValidShapes valid_shapes_;
  size_t complaints_before_ = 0;  // as counted before the current statement
  Instruction current_;
  size_t labels_before_ = 0;  // as counted before the current instruction
  uint32_t warning_count_ = 0;
  uint64_t instruction_count_ = 0;
  const uint64_t most_instructions_ = value_of(Limit::PtxInstructions);
};

}  // namespace

Body parse_body(const Module& module, uint32_t function) {
  assert(module.functions[function].body);
  Body body;
  body.function = function;
  BodyParser(module, body, Keep::All).parse();
  return body;
}

Diagnostics check_body(const Module& module, uint32_t function) {
  Body body;
  body.function = function;
  BodyParser(module, body, Keep::Doubtful).parse();
  validate_instructions(module, body);
  return std::move(body.diagnostics);
}

}  // namespace kernspect::ptx
