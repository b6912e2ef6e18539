#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "ptx/operand_check.hpp"
#include "ptx/signature.hpp"
#include "ptx/validate.hpp"

namespace kernspect::ptx {
namespace {

// Finds the first thing that is wrong with one instruction.
class InstructionValidator {
 public:
  InstructionValidator(const Module& module, const Body& body, const Instruction& instruction,
                       Problem* problem)
      : module_(module),
        body_(body),
        instruction_(instruction),
        problem_(problem),
        operands_(module, body, instruction, nullptr) {}

  bool is_valid() {
    if (instruction_.opcode == Opcode::Unknown || instruction_.has(Modifier::Unknown)) return true;
    const Spelling& spelling = spelling_of(instruction_);
    if (!spelling.problem.empty()) return refuse(instruction_.position, "{}", spelling.problem);
    if (instruction_.opcode == Opcode::Call) return is_valid_call();
    if (!has_fitting_list(spelling)) return false;
    for (const WordNeeds& each : spelling.needs) {
      if (!is_met(*each.needs)) return refuse_for_header(instruction_.position, each.subject, *each.needs);
    }
    return std::ranges::all_of(instruction_.operands,
                               [this](const Operand& each) { return has_specials_for(each); }) &&
           has_texture_features() && converts_full_address() && uses_parameters_rightly();
  }

  bool is_slip() {
    const std::vector<OperandList>& lists = spelling_of(instruction_).lists;
    const auto fits_properly = [this](const OperandList& list) { return !list.is_slip && fits(list); };
    return std::ranges::any_of(lists, &OperandList::is_slip) && std::ranges::none_of(lists, fits_properly);
  }

  bool has_read_numbers() const { return operands_.has_read_numbers(); }

 private:
  template <class... Args>
  [[gnu::cold]] bool refuse(Position position, fmt::format_string<Args...> format, Args&&... args) {
    if (problem_ != nullptr) *problem_ = {position, fmt::format(format, std::forward<Args>(args)...)};
    return false;
  }

  bool is_met(const Needs& needs) const { return needs.is_met(module_.target, module_.version); }

  [[gnu::cold]] bool refuse_for_header(Position position, std::string_view subject, const Needs& needs) {
    if (problem_ == nullptr) return false;
    *problem_ = {position, fmt::format("{} {}", subject, needs.explain(module_.target, module_.version)),
                 true};
    return false;
  }

  // Returns true if the instruction could have been meant to fit `list`, judging by the number of operands.
  bool is_candidate(const OperandList& list) const {
    return list.operands.size() == instruction_.operands.size() || list.takes_anything();
  }

  bool fits(const OperandList& list) {
    return is_candidate(list) && is_met(*list.needs) &&
           (list.takes_anything() || operands_.count_fitting(list) == list.operands.size());
  }

  bool has_fitting_list(const Spelling& spelling) {
    if (std::ranges::any_of(spelling.lists, [this](const OperandList& list) { return fits(list); }))
      return true;
    return problem_ != nullptr && refuse_operands(spelling);
  }

  // Explains why no list fits, by the one that fits the most operands. A slip is used for that only if there
  // is no proper form.
  [[gnu::cold]] bool refuse_operands(const Spelling& spelling) {
    const size_t count = instruction_.operands.size();
    const bool has_only_slips = std::ranges::all_of(spelling.lists, &OperandList::is_slip);
    const OperandList* nearest = nullptr;
    size_t most_fitting = 0;
    std::vector<size_t> counts;
    for (const OperandList& list : spelling.lists) {
      if (list.is_slip && !has_only_slips) continue;
      counts.push_back(list.operands.size());
      if (!is_candidate(list)) continue;
      const size_t fitting = list.takes_anything() ? count : operands_.count_fitting(list);
      if (nearest != nullptr && fitting <= most_fitting) continue;
      nearest = &list;
      most_fitting = fitting;
    }
    if (!spelling.advice.empty() && (nearest == nullptr || !is_met(*nearest->needs)))
      return refuse(instruction_.position, "{}", spelling.advice);
    if (nearest == nullptr) return refuse_count(counts);
    if (most_fitting == count)
      return refuse_for_header(instruction_.position, fmt::format("'{}'", instruction_.text),
                               *nearest->needs);
    OperandCheck(module_, body_, instruction_, problem_).count_fitting(*nearest);
    return false;
  }

  bool refuse_count(const std::vector<size_t>& counts) {
    const auto [fewest, most] = std::ranges::minmax(counts);
    const size_t count = instruction_.operands.size();
    std::string wanted = count_of(count < fewest ? fewest : most, "operand");
    if (count > fewest && count < most) {
      wanted = fmt::format("{} or {}", fewest, wanted);
    } else if (fewest != most) {
      wanted = (count < fewest ? "at least " : "at most ") + wanted;
    }
    return refuse(instruction_.position, "'{}' takes {}, but has {}", instruction_.text, wanted, count);
  }

  // Returns true if the target and the version have the special registers that `operand` names.
  bool has_specials_for(const Operand& operand) {
    if (!operand.is(OperandKind::Special))
      return std::ranges::all_of(operand.elements,
                                 [this](const Operand& each) { return has_specials_for(each); });
    const SpecialInfo& info = info_of(static_cast<Special>(operand.id));
    return is_met(info.needs) || refuse_for_header(operand.position, info.name, info.needs);
  }

  bool has_texture_features() {
    const bool is_fetch = instruction_.opcode == Opcode::Tex || instruction_.opcode == Opcode::Tld4;
    if (!is_fetch || instruction_.operands.empty()) return true;
    static const Needs kNeeds = parse_needs("@60/7.1");
    const Operand& result = instruction_.operands.front();
    return !result.is(OperandKind::Pair) || is_met(kNeeds) ||
           refuse_for_header(result.position, "a texture's predicate result", kNeeds);
  }

  bool converts_full_address() {
    const bool is_short = instruction_.opcode == Opcode::Cvta && instruction_.type() == Type::U32;
    return !is_short || module_.address_bits != 64 ||
           refuse(instruction_.position, "'{}' needs .u64, since addresses have 64 bits", instruction_.text);
  }

  static bool is_among(const Operand& variable, const std::vector<Operand>& list) {
    return std::ranges::any_of(list, [&variable](const Operand& each) {
      return each.is(OperandKind::Local) && each.id == variable.id;
    });
  }

  bool uses_parameters_rightly() {
    const bool is_store = instruction_.opcode == Opcode::St;
    if ((!is_store && instruction_.opcode != Opcode::Ld) || instruction_.space() != Space::Param) return true;
    const Operand& address = instruction_.operands[is_store ? 0 : 1];
    if (address.elements.empty() || !address.elements[0].is(OperandKind::Local)) return true;
    const Operand& base = address.elements[0];
    const std::string_view name = body_.variables[base.id].name;
    if (is_among(base, is_store ? body_.parameters : body_.returns)) {
      return refuse(base.position, "'{}' is a {} of this function, and cannot be {}", name,
                    is_store ? "parameter" : "result", is_store ? "written" : "read");
    }
    const bool is_of_call = !is_among(base, body_.parameters) && !is_among(base, body_.returns);
    return !instruction_.guard || !is_of_call ||
           refuse(instruction_.position, "'{}' belongs to a call, so this access cannot have a guard", name);
  }

  [[gnu::noinline]] bool is_valid_call() {
    const CallParts call = split_call(instruction_);
    if (call.callee == nullptr)
      return refuse(instruction_.position, "expected 'call (results), function, (arguments);'");
    const Operand& named = *call.callee;
    const bool is_undeclared =
        named.is(OperandKind::Label) && body_.labels[named.id].kind == Label::Kind::Undefined;
    const bool is_declared_here =
        named.is(OperandKind::Local) && body_.variables[named.id].type == Type::None;
    if (is_undeclared || is_declared_here) return true;
    if (named.is(OperandKind::Register)) {
      return (call.prototype != nullptr && !call.prototype->is(OperandKind::Function)) ||
             refuse(named.position, "an indirect call needs a prototype or a list of targets");
    }
    if (!named.is(OperandKind::Function)) return refuse(named.position, "this is not a function");
    const Function& callee = module_.functions[named.id];
    if (callee.is_kernel)
      return refuse(named.position, "'{}' is a kernel, and cannot be called", callee.name);
    if (call.prototype != nullptr)
      return refuse(call.prototype->position, "expected 'call (results), function, (arguments);'");
    return are_passed(call.arguments, callee.parameters, callee, "argument") &&
           are_passed(call.results, callee.returns, callee, "result");
  }

  bool are_passed(std::span<const Operand> passed, const std::vector<Variable>& declared,
                  const Function& callee, std::string_view noun) {
    const bool is_variadic = !declared.empty() && declared.back().size == 0;
    if (passed.size() != declared.size() && !(is_variadic && passed.size() + 1 == declared.size())) {
      return refuse(instruction_.position, "'{}' has {}, but this call has {}", callee.name,
                    count_of(declared.size(), noun), passed.size());
    }
    for (size_t i = 0; i < passed.size(); ++i) {
      if (declared[i].size != 0 && !is_passed(passed[i], declared[i], i, callee, noun)) return false;
    }
    return true;
  }

  bool is_passed(const Operand& passed, const Variable& declared, size_t index, const Function& callee,
                 std::string_view noun) {
    Variable held;
    if (passed.is(OperandKind::Local)) {
      held = body_.variables[passed.id];
    } else if (passed.is_plain_register()) {
      const Register& named = body_.registers[passed.id];
      held = {.name = named.name, .type = named.type, .size = bytes_of(named.type)};
    } else {
      return true;
    }
    const auto differs = [&](const auto& own, const auto& wanted, std::string_view unit) {
      return refuse(passed.position, "'{}' is {}{}, but {} {} of '{}' is {}", held.name, own, unit, noun,
                    index + 1, callee.name, wanted);
    };
    if (held.space != Space::Param && held.space != Space::Reg)
      return refuse(passed.position, "'{}' is in {}, so it cannot be passed", held.name,
                    to_string(held.space));
    if (held.size != declared.size) return differs(held.size, declared.size, " bytes");
    if (held.is_array && declared.is_array) {
      return held.alignment == declared.alignment ||
             differs(fmt::format("aligned to {}", held.alignment), declared.alignment, "");
    }
    return (held.is_array == declared.is_array && type_fits(held.type, declared.type, {.own_type = '0'})) ||
           differs(declared_type(held), declared_type(declared), "");
  }

  const Module& module_;
  const Body& body_;
  const Instruction& instruction_;
  Problem* problem_;  // It is null if only the verdict is wanted.
  OperandCheck operands_;
};

// Returns true if a problem may only be a form that we have not heard of, because the module is newer than
// the PTX that our forms were written from. Each release adds forms, above all to young instructions and for
// narrow types.
bool may_be_newer_form(const Module& module, const Instruction& instruction, const Problem& problem) {
  if (module.version <= kNewestTabulatedVersion) return false;
  if (module.version > kNewestVersion) return true;
  if (problem.is_of_header)
    return false;  // What each form needs was compared with ptxas in those versions too.
  const auto is_narrow = [](Type type) {
    return type == Type::U8x4 || type == Type::S8x4 || (type >= Type::E4M3 && type <= Type::B1024);
  };
  const auto is_young = [](const Form& form) { return form.needs.oldest_version >= PtxVersion{7, 0}; };
  const auto is_all_young = [](const WordRule& rule) {
    return rule.slots.empty() && rule.needs && rule.needs->oldest_version >= PtxVersion{7, 0};
  };
  const OpcodeForms& table = forms_of(instruction.opcode);
  return std::ranges::any_of(instruction.types, is_narrow) || std::ranges::all_of(table.forms, is_young) ||
         std::ranges::any_of(table.rules, is_all_young);
}

}  // namespace

void validate_instructions(const Module& module, Body& body) {
  size_t warnings = 0;
  for (const Instruction& instruction : body.instructions) {
    if (body.diagnostics.size() >= limits::kPtxDiagnostics) break;
    Problem problem;
    if (InstructionValidator(module, body, instruction, &problem).is_valid()) continue;
    const bool is_sure = !may_be_newer_form(module, instruction, problem);
    // Warnings must never use up the room for errors.
    if (!is_sure && ++warnings > limits::kPtxDiagnostics / 10) continue;
    if (!is_sure)
      problem.message += fmt::format(", unless PTX {} has changed that", to_string(module.version));
    body.diagnostics.push_back(module.diagnose(problem.position, std::move(problem.message),
                                               ErrorCode::ValidationFailed,
                                               is_sure ? Severity::Error : Severity::Warning));
  }
  sort_by_place(body.diagnostics);
}

bool is_slip(const Module& module, const Body& body, const Instruction& instruction) {
  return InstructionValidator(module, body, instruction, nullptr).is_slip();
}

Verdict judge_instruction(const Module& module, const Body& body, const Instruction& instruction) {
  InstructionValidator validator(module, body, instruction, nullptr);
  if (!validator.is_valid()) return Verdict::Invalid;
  return validator.has_read_numbers() ? Verdict::ValidWithTheseNumbers : Verdict::Valid;
}

}  // namespace kernspect::ptx
