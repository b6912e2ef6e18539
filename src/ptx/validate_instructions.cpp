#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "ptx/validate.hpp"

namespace kernspect::ptx {
namespace {

char letter_of(TypeClass type_class) {
  switch (type_class) {
    case TypeClass::Predicate: return 'p';
    case TypeClass::Bits: return 'b';
    case TypeClass::Float: return 'f';
    case TypeClass::Signed:
    case TypeClass::Unsigned: return 'i';
    default: return '?';
  }
}

// The ISA's rule: sizes agree, and integers and floats do not mix, but bits go with either.
inline bool fits(Type held, Type wanted, bool may_be_wider) {
  if (held == wanted) return true;
  if (held == Type::Pred || wanted == Type::Pred) return held == wanted || held == Type::F16x2;
  if (bits_of(wanted) == 0) return true;
  if (may_be_wider ? bits_of(held) < bits_of(wanted) : bits_of(held) != bits_of(wanted)) return false;
  if (held == Type::F16x2) return true;  // ptxas lets it stand for any 32-bit value
  const bool is_basic_float = wanted == Type::F32 || wanted == Type::F64 || wanted == Type::F16;
  return !(is_integer(held) && is_basic_float) && !(is_float(held) && is_integer(wanted));
}

class InstructionValidator {
 public:
  InstructionValidator(const Module& module, const Body& body, const Instruction& instruction,
                       Diagnostics* out)
      : module_(module), body_(body), instruction_(instruction), info_(instruction.info()), out_(out) {}

  bool is_valid() const { return is_valid_; }

  void validate() {
    if (instruction_.opcode == Opcode::Call) return check_call();
    if (instruction_.is_opaque() || !check_types() || !check_count()) return;
    for (size_t i = 0; i < std::min(instruction_.operands.size(), info_.operands.size()); ++i) {
      if (!is_fitting_register(i)) check_operand(i);
    }
  }

 private:
  template <class... Args>
  [[gnu::cold]] void report(Position position, fmt::format_string<Args...> format, Args&&... args) {
    is_valid_ = false;
    if (out_ == nullptr || out_->size() >= limits::kPtxDiagnostics) return;
    out_->push_back(module_.diagnose(position, fmt::format(format, std::forward<Args>(args)...),
                                     ErrorCode::ValidationFailed));
  }

  bool check_types() {
    if (instruction_.type_count < info_.required_types) {
      report(instruction_.position, "'{}' needs {}, such as .u32 or .f32", instruction_.text,
             count_of(info_.required_types, "type"));
      return false;
    }
    const char letter = letter_of(class_of(instruction_.type()));
    if (!info_.type_classes.empty() &&
        std::ranges::find(info_.type_classes, letter) == info_.type_classes.end()) {
      report(instruction_.position, "'{}' does not take the type {}", info_.name,
             to_string(instruction_.type()));
      return false;
    }
    return true;
  }

  // The table's optional operands, where a modifier decides whether they are there.
  std::optional<size_t> exact_count() const {
    const size_t hint = instruction_.has(Modifier::CacheHint) ? 1 : 0;
    const bool combines =
        instruction_.has(Modifier::And) || instruction_.has(Modifier::Or) || instruction_.has(Modifier::Xor);
    switch (instruction_.opcode) {
      case Opcode::Ld:
      case Opcode::St:
      case Opcode::Red: return 2 + hint;
      case Opcode::Atom: return (instruction_.has(Modifier::Cas) ? 4 : 3) + hint;
      case Opcode::Set:
      case Opcode::Setp: return combines ? 4 : 3;
      case Opcode::Lop3: return combines ? 6 : 5;
      case Opcode::Shfl: return instruction_.has(Modifier::Sync) ? 5 : 4;
      case Opcode::Vote: return instruction_.has(Modifier::Sync) ? 3 : 2;
      case Opcode::Min:
      case Opcode::Max: return instruction_.type() == Type::F32 ? std::nullopt : std::optional<size_t>(3);
      case Opcode::Cvt:
        return scalar_type_of(instruction_.type()) && !instruction_.has(Modifier::Other)
                   ? std::optional<size_t>(2)
                   : std::nullopt;
      default: return std::nullopt;
    }
  }

  bool check_count() {
    const std::optional<size_t> exact = exact_count();
    const size_t fewest = exact.value_or(info_.required_operands);
    const size_t most = exact.value_or(info_.takes_more ? SIZE_MAX : info_.operands.size());
    const size_t count = instruction_.operands.size();
    if (count >= fewest && count <= most) return true;
    std::string wanted = count_of(count < fewest ? fewest : most, "operand");
    if (fewest != most) wanted = (count < fewest ? "at least " : "at most ") + wanted;
    report(instruction_.position, "'{}' takes {}, but has {}", instruction_.text, wanted, count);
    return false;
  }

  bool is_undeclared(const Operand& operand) const {
    return operand.is(OperandKind::Label) && body_.labels[operand.id].kind == Label::Kind::Undefined;
  }

  // By far the commonest case, which would pass all of check_value.
  bool is_fitting_register(size_t index) const {
    const Operand& operand = instruction_.operands[index];
    const OperandRule rule = info_.operands[index];
    const bool is_value = rule.role == Role::Write || rule.role == Role::Read;
    return is_value && operand.is(OperandKind::Register) && instruction_.vector_size == 1 &&
           fits(body_.registers[operand.id].type, instruction_.operand_type(index), rule.may_be_wider);
  }

  [[gnu::noinline]] void check_operand(size_t index) {
    const Operand& operand = instruction_.operands[index];
    const Role role = info_.operands[index].role;
    if (is_undeclared(operand)) return;
    if (role == Role::Label) return check_label(operand);
    if (role == Role::Write || role == Role::Read) return check_value(index);
    if (operand.is(OperandKind::Address)) return check_address(operand.elements[0], role);
    if (is_access(role)) {
      report(operand.position, "operand {} of '{}' must be an address in brackets", index + 1,
             instruction_.text);
    }
  }

  void check_label(const Operand& operand) {
    const bool is_indexed = instruction_.opcode == Opcode::Brx;
    if (body_.labels[operand.id].kind == (is_indexed ? Label::Kind::BranchTargets : Label::Kind::Code))
      return;
    report(operand.position, "'{}' needs {}", instruction_.text,
           is_indexed ? "a .branchtargets list" : "the label of an instruction");
  }

  void check_address(const Operand& base, Role role) {
    if (base.is(OperandKind::Register)) {
      const Register& held = body_.registers[base.id];
      if (held.type == Type::Pred || held.type == Type::F32 || held.type == Type::F64) {
        report(base.position, "'{}' is {}, so it cannot be an address", held.name, to_string(held.type));
      }
      return;
    }
    if (base.is(OperandKind::Constant) && !base.is_integer())
      return report(base.position, "a float cannot be an address");
    const bool is_plain = instruction_.opcode == Opcode::Ld || instruction_.opcode == Opcode::St;
    if (!is_plain || (!base.is(OperandKind::Local) && !base.is(OperandKind::Global))) return;
    const Variable& variable = variable_of(module_, body_, base);
    const Space space = instruction_.space() == Space::ClusterShared ? Space::Shared : instruction_.space();
    if (space != Space::Generic && space != variable.space) {
      report(base.position, "'{}' is in {}, but '{}' accesses {}", variable.name, to_string(variable.space),
             instruction_.text, to_string(space));
    } else if (role == Role::Store && space == Space::Const) {
      report(base.position, "'{}' is constant, and cannot be written", variable.name);
    }
  }

  void check_value(size_t index) {
    const Operand& operand = instruction_.operands[index];
    const OperandRule rule = info_.operands[index];
    const Type wanted = instruction_.operand_type(index);
    if (operand.is(OperandKind::Address)) {
      if (wanted != Type::None)
        report(operand.position, "operand {} of '{}' cannot be an address", index + 1, instruction_.text);
      return;
    }
    if (rule.role == Role::Write) check_destination(operand);
    if (wanted == Type::None) return;
    if (operand.is(OperandKind::Pair)) {
      check_scalar(operand.elements[0], wanted, rule);
      check_scalar(operand.elements[1], Type::Pred, rule);
    } else if (operand.is(OperandKind::Vector) || (instruction_.vector_size > 1 && rule.type == '0')) {
      check_vector(operand, wanted, rule);
    } else {
      check_scalar(operand, wanted, rule);
    }
  }

  void check_destination(const Operand& operand) {
    for (const Operand& part : operand.parts()) {
      const bool is_writable =
          part.is(OperandKind::Register) || part.is(OperandKind::Sink) || part.is(OperandKind::Vector);
      if (!is_writable && !is_undeclared(part))
        report(part.position, "the result of '{}' must go to a register", instruction_.text);
    }
  }

  // ptxas is lenient about the types within a vector, so only their number and sizes are checked.
  void check_vector(const Operand& operand, Type wanted, OperandRule rule) {
    const size_t count = operand.parts().size();
    const bool packs = instruction_.vector_size == 1 && count > 1;
    if (packs && instruction_.opcode != Opcode::Mov && instruction_.opcode != Opcode::Cvt) {
      return report(operand.position, "'{}' takes no vector", instruction_.text);
    }
    if (!packs && count != instruction_.vector_size && !operand.is(OperandKind::Sink)) {
      return report(operand.position, "'{}' takes a vector of {}, but this has {}", instruction_.text,
                    instruction_.vector_size, count_of(count, "element"));
    }
    if (instruction_.opcode == Opcode::Cvt) return;
    const size_t bits = packs ? bits_of(wanted) / count : bits_of(wanted);
    for (const Operand& part : operand.parts()) {
      if (!part.is(OperandKind::Register)) continue;
      const Register& held = body_.registers[part.id];
      const bool is_too_wide = bits_of(held.type) > bits && !rule.may_be_wider;
      if (held.type == Type::Pred || (bits_of(held.type) >= bits && !is_too_wide)) continue;
      report(part.position, "'{}' is {}, but '{}' needs {} bits here", held.name, to_string(held.type),
             instruction_.text, bits);
    }
  }

  void check_scalar(const Operand& operand, Type wanted, OperandRule rule) {
    const bool is_real = operand.is(OperandKind::Constant) && operand.constant().is_float();
    const bool is_double = is_real && operand.constant_kind == Constant::Kind::Double;
    if ((is_real && (is_integer(wanted) || wanted == Type::Pred)) || (is_double && wanted == Type::B32)) {
      report(operand.position, "'{}' needs an integer here, not a float", instruction_.text);
    } else if (operand.is_integer() && (wanted == Type::F32 || wanted == Type::F64)) {
      report(operand.position, "'{}' needs a float here, such as {}.0", instruction_.text, operand.value);
    }
    if (!operand.is(OperandKind::Register) || operand.value != 0) return;
    const Register& held = body_.registers[operand.id];
    if (fits(held.type, wanted, rule.may_be_wider)) return;
    report(operand.position, "'{}' is {}, but '{}' needs {} here", held.name, to_string(held.type),
           instruction_.text, to_string(wanted));
  }

  [[gnu::noinline]] void check_call() {
    const CallParts call = split_call(instruction_);
    if (call.callee == nullptr)
      return report(instruction_.position, "expected 'call (results), function, (arguments);'");
    const bool is_declared_here =
        call.callee->is(OperandKind::Local) && body_.variables[call.callee->id].type == Type::None;
    if (is_undeclared(*call.callee) || is_declared_here) return;
    if (call.callee->is(OperandKind::Register)) {
      if (call.prototype == nullptr)
        report(call.callee->position, "an indirect call needs a prototype or a list of targets");
      return;
    }
    if (!call.callee->is(OperandKind::Function))
      return report(call.callee->position, "this is not a function");
    const Function& callee = module_.functions[call.callee->id];
    if (callee.is_kernel)
      return report(call.callee->position, "'{}' is a kernel, and cannot be called", callee.name);
    check_passed(call.arguments, callee.parameters, callee, "argument");
    check_passed(call.results, callee.returns, callee, "result");
  }

  void check_passed(std::span<const Operand> passed, const std::vector<Variable>& declared,
                    const Function& callee, std::string_view noun) {
    const bool is_variadic = !declared.empty() && declared.back().size == 0;
    if (passed.size() != declared.size() && !(is_variadic && passed.size() + 1 == declared.size())) {
      return report(instruction_.position, "'{}' has {}, but this call has {}", callee.name,
                    count_of(declared.size(), noun), passed.size());
    }
    for (size_t i = 0; i < passed.size(); ++i) {
      if (!passed[i].is(OperandKind::Local) || declared[i].size == 0) continue;
      const Variable& variable = body_.variables[passed[i].id];
      if (variable.size == declared[i].size) continue;
      report(passed[i].position, "'{}' is {} bytes, but {} {} of '{}' is {}", variable.name, variable.size,
             noun, i + 1, callee.name, declared[i].size);
    }
  }

  const Module& module_;
  const Body& body_;
  const Instruction& instruction_;
  const OpcodeInfo& info_;
  Diagnostics* out_;  // null if only the verdict is wanted
  bool is_valid_ = true;
};

}  // namespace

void validate_instructions(const Module& module, Body& body) {
  for (const Instruction& instruction : body.instructions) {
    if (body.diagnostics.size() >= limits::kPtxDiagnostics) break;
    InstructionValidator(module, body, instruction, &body.diagnostics).validate();
  }
  sort_by_place(body.diagnostics);
}

bool is_valid_instruction(const Module& module, const Body& body, const Instruction& instruction) {
  InstructionValidator validator(module, body, instruction, nullptr);
  validator.validate();
  return validator.is_valid();
}

}  // namespace kernspect::ptx
