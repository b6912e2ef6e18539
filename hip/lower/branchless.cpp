#include "hip/lower/branchless.hpp"

#include <llvm/IR/InlineAsm.h>

#include "hip/lower/atomics.hpp"

namespace kernspect::hip {
namespace {

// With Zicond, the back end makes straight code of these, or else a call.
constexpr Intrinsic::ID kStraightIntrinsics[] = {Intrinsic::abs,
                                                 Intrinsic::smin,
                                                 Intrinsic::smax,
                                                 Intrinsic::umin,
                                                 Intrinsic::umax,
                                                 Intrinsic::sadd_sat,
                                                 Intrinsic::ssub_sat,
                                                 Intrinsic::uadd_sat,
                                                 Intrinsic::usub_sat,
                                                 Intrinsic::fshl,
                                                 Intrinsic::fshr,
                                                 Intrinsic::ctpop,
                                                 Intrinsic::bswap,
                                                 Intrinsic::bitreverse,
                                                 Intrinsic::fabs,
                                                 Intrinsic::copysign,
                                                 Intrinsic::minnum,
                                                 Intrinsic::maxnum,
                                                 Intrinsic::sqrt,
                                                 Intrinsic::fma,
                                                 Intrinsic::fmuladd,
                                                 Intrinsic::is_fpclass,
                                                 Intrinsic::sin,
                                                 Intrinsic::cos,
                                                 Intrinsic::exp,
                                                 Intrinsic::exp2,
                                                 Intrinsic::log,
                                                 Intrinsic::log2,
                                                 Intrinsic::log10,
                                                 Intrinsic::pow,
                                                 Intrinsic::memcpy,
                                                 Intrinsic::memmove,
                                                 Intrinsic::memset,
                                                 Intrinsic::thread_pointer,
                                                 Intrinsic::sadd_with_overflow,
                                                 Intrinsic::uadd_with_overflow,
                                                 Intrinsic::ssub_with_overflow,
                                                 Intrinsic::usub_with_overflow};

constexpr std::pair<Intrinsic::ID, StringLiteral> kRoundings[] = {
    {Intrinsic::floor, "rdn"},    {Intrinsic::ceil, "rup"}, {Intrinsic::trunc, "rtz"},
    {Intrinsic::round, "rmm"},    {Intrinsic::rint, "rne"}, {Intrinsic::nearbyint, "rne"},
    {Intrinsic::roundeven, "rne"}};

// Only a float that has a register of its own is in danger. A double on RV32 is a pair of integers.
bool is_in_float_register(const Type* type, const IRBuilder<>& builder) {
  return type->isFloatTy() || (type->isDoubleTy() && word_type(builder)->getBitWidth() == 64);
}

// The back end cannot see through this, and so cannot turn the bits back into the choice that they came from.
Value* hide(IRBuilder<>& builder, Value* word) {
  return builder.CreateCall(
      InlineAsm::get(FunctionType::get(word->getType(), word->getType(), false), "", "=r,0", false), word);
}

Value* choose_by_bits(IRBuilder<>& builder, Value* condition, Value* yes, Value* no) {
  Type* bits = builder.getIntNTy(yes->getType()->getScalarSizeInBits());
  const auto bits_of = [&](Value* value) {
    return hide(builder, builder.CreateZExt(builder.CreateBitCast(builder.CreateFreeze(value), bits),
                                            word_type(builder)));
  };
  Value* chosen = hide(builder, builder.CreateSelect(condition, bits_of(yes), bits_of(no)));
  return builder.CreateBitCast(builder.CreateTrunc(chosen, bits), yes->getType());
}

// A number with no bits left for a fraction is already whole, and any other fits in an integer register.
Value* round_by_conversion(IRBuilder<>& builder, Value* value, StringRef mode) {
  Type* type = value->getType();
  const std::string text = (Twine(type->isFloatTy() ? "fcvt.w.s" : "fcvt.l.d") + " $0, $1, " + mode).str();
  Value* whole = builder.CreateCall(
      InlineAsm::get(FunctionType::get(word_type(builder), type, false), text, "=r,f", false), value);
  Value* rounded = builder.CreateCopySign(builder.CreateSIToFP(whole, type), value);
  Value* limit = ConstantFP::get(type, type->isFloatTy() ? 0x1p23 : 0x1p52);
  Value* has_fraction = builder.CreateFCmpOLT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, value), limit);
  return choose_by_bits(builder, has_fraction, rounded, value);
}

// Counting is straight code as long as zero need not be looked for.
Value* count_zeros(IRBuilder<>& builder, const IntrinsicInst& count) {
  Value* value = count.getArgOperand(0);
  Value* unless_zero = builder.CreateBinaryIntrinsic(count.getIntrinsicID(), value, builder.getTrue());
  Value* width = ConstantInt::get(value->getType(), value->getType()->getScalarSizeInBits());
  return builder.CreateSelect(builder.CreateIsNull(value), width, unless_zero);
}

// Moves an instruction into a new function, and returns it there.
Instruction& outline(Instruction& instruction) {
  std::vector<Use*> inputs;
  std::vector<Value*> values;
  std::vector<Type*> types;
  for (Use& operand : instruction.operands()) {
    if (!isa<Instruction>(operand.get())) continue;
    inputs.push_back(&operand);
    values.push_back(operand.get());
    types.push_back(operand->getType());
  }
  Function* helper =
      Function::Create(FunctionType::get(instruction.getType(), types, false), GlobalValue::InternalLinkage,
                       "kernspect.alone", instruction.getModule());
  inherit_target(*helper, *instruction.getFunction());
  IRBuilder<> builder(&instruction);
  instruction.replaceAllUsesWith(builder.CreateCall(helper, values));
  instruction.removeFromParent();
  builder.SetInsertPoint(BasicBlock::Create(helper->getContext(), "", helper));
  builder.Insert(&instruction);
  for (const auto& [input, argument] : zip(inputs, helper->args())) input->set(&argument);
  builder.CreateRet(instruction.getType()->isVoidTy() ? nullptr : &instruction);
  return instruction;
}

void rewrite_intrinsic(IntrinsicInst& call) {
  IRBuilder<> builder(&call);
  const Intrinsic::ID id = call.getIntrinsicID();
  const auto* rounding = find_if(kRoundings, [id](const auto& each) { return each.first == id; });
  if (call.isAssumeLikeIntrinsic() && call.use_empty()) {
    call.eraseFromParent();
  } else if (id == Intrinsic::ctlz || id == Intrinsic::cttz) {
    replace(&call, count_zeros(builder, call));
  } else if (rounding != std::end(kRoundings) && is_in_float_register(call.getType(), builder)) {
    replace(&call, round_by_conversion(builder, call.getArgOperand(0), rounding->second));
  } else if (!is_contained(kStraightIntrinsics, id)) {
    outline(call);
  }
}

void rewrite(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  Type* type = instruction.getType();
  const bool is_small_float =
      type->isFloatingPointTy() && type->getScalarSizeInBits() <= word_type(builder)->getBitWidth();
  if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
    rewrite_intrinsic(*call);
  } else if (auto* choice = dyn_cast<SelectInst>(&instruction); choice != nullptr && is_small_float) {
    replace(choice,
            choose_by_bits(builder, choice->getCondition(), choice->getTrueValue(), choice->getFalseValue()));
  } else if (instruction.getOpcode() == Instruction::FRem ||
             (isa<SelectInst>(instruction) && type->isAggregateType())) {
    // A remainder by a power of two is worked out by rounding, with a branch.
    outline(instruction);
  } else if (isa<SIToFPInst, UIToFPInst>(instruction) &&
             instruction.getOperand(0)->getType()->getScalarSizeInBits() <=
                 word_type(builder)->getBitWidth()) {
    // The back end would make a choice between two floats of a converted comparison.
    Value* word =
        builder.CreateIntCast(instruction.getOperand(0), word_type(builder), isa<SIToFPInst>(instruction));
    instruction.setOperand(0, hide(builder, word));
  }
}

}  // namespace

void remove_hidden_branches(ArrayRef<Function*> segments, const StockPasses& passes) {
  std::vector<Instruction*> atomics;
  for (Function* segment : segments) {
    passes.run(*segment, "scalarizer");
    for (Instruction* instruction : all_in(*segment)) {
      if (is_atomic_access(*instruction)) {
        atomics.push_back(instruction);
      } else {
        rewrite(*instruction);
      }
    }
  }
  // A kernel whose atomics are all on shared memory runs on any Vortex, so it must not use the instructions.
  const bool uses_instructions = any_of(make_pointee_range(atomics), is_between_workers) &&
                                 all_of(make_pointee_range(atomics), has_instruction);
  if (uses_instructions) return;
  for (Instruction* atomic : atomics) expand_atomic(outline(*atomic));
}

}  // namespace kernspect::hip
