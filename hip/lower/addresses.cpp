#include "hip/lower/addresses.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

#include "hip/lower/context.hpp"
#include "kernspect/device_calls.h"

namespace kernspect::hip {
namespace {

using kernspect_detail::kWarpSize;

// A value that is nested deeper than this counts as one that may be anything, in any lane.
constexpr int kDeepestValue = 16;

// Larger constants are left whole, so that no sum or product here overflows.
constexpr int64_t kLargestFactor = 1 << 24;

// A drift by a multiple of blockDim.x counts as this many, since it too passes over all of a warp's lanes.
constexpr int64_t kWholeBlock = 1024;

// The member of the variable `index` that `value` loads, from 0 to 2.
std::optional<uint32_t> axis_of(const Value* value, StringRef index = kThreadIndex) {
  const auto* load = dyn_cast<LoadInst>(value);
  if (load == nullptr) return std::nullopt;
  int64_t offset = 0;
  const Value* base =
      GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, load->getDataLayout());
  if (base->getName() != index) return std::nullopt;
  return static_cast<uint32_t>(offset / 4 % 3);
}

std::optional<int64_t> small_constant(const Value* value) {
  const auto* constant = dyn_cast<ConstantInt>(value);
  if (constant == nullptr || constant->getBitWidth() > 64) return std::nullopt;
  const int64_t number = constant->getSExtValue();
  return number > -kLargestFactor && number < kLargestFactor ? std::optional(number) : std::nullopt;
}

// Whether it is the block of a launch's arguments, or a struct of them that the entry passes by its address.
// The host sees the pointers in those, and so knows whether they overlap. Any other stored pointer may lead
// anywhere.
bool holds_arguments(const Value* object) {
  const auto* parameter = dyn_cast<Argument>(object);
  return parameter != nullptr && all_of(parameter->getParent()->users(), [parameter](const User* user) {
           const auto* call = dyn_cast<CallBase>(user);
           return call == nullptr ||
                  isa<AllocaInst>(getUnderlyingObject(call->getArgOperand(parameter->getArgNo())));
         });
}

void add_drifts(Drifts& sum, const Drifts& more, std::optional<int64_t> factor) {
  for (const auto& [loop, drift] : more) {
    std::optional<int64_t>& total = sum.try_emplace(loop, 0).first->second;
    const bool is_known = total && drift && factor && std::abs(*drift) < kLargestFactor;
    total = is_known ? std::optional(*total + *drift * *factor) : std::nullopt;
  }
}

}  // namespace

bool is_private_or_constant(const Value* pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  return all_of(objects, [](const Value* object) {
    const auto* variable = dyn_cast<GlobalVariable>(object);
    return isa<AllocaInst>(object) || (variable != nullptr && variable->isConstant());
  });
}

AddressReader::AddressReader(Function& function, bool is_kernel)
    : sizes_(function.getDataLayout()), dominators_(function), is_kernel_(is_kernel) {
  const auto reads_row = [](const Instruction& each) {
    return axis_of(&each).value_or(0) != 0 && !each.use_empty();
  };
  may_have_rows_ = !is_kernel || any_of(instructions(function), reads_row);
}

bool AddressReader::allow_rows() {
  variations_.clear();
  return !std::exchange(may_have_rows_, true);
}

void AddressReader::find_objects(const Value* pointer, Address& address) const {
  SmallVector<const Value*> found;
  getUnderlyingObjects(pointer, found, nullptr, 0);
  for (const Value* object : found) {
    const auto* load = dyn_cast<LoadInst>(object);
    if (isa<GlobalVariable, AllocaInst>(object) || (is_kernel_ && isa<Argument>(object))) {
      address.objects.emplace_back(object, Address::kItself);
    } else if (is_kernel_ && load != nullptr &&
               holds_arguments(getUnderlyingObject(load->getPointerOperand(), 0))) {
      // The pointers of an array in a struct count as one object.
      int64_t offset = 0;
      const Value* holder = GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, sizes_);
      address.objects.emplace_back(getUnderlyingObject(holder, 0), isa<GEPOperator>(holder) ? 0 : offset);
    } else if (!isa<ConstantPointerNull, UndefValue>(object)) {
      return address.objects.clear();
    }
  }
}

void AddressReader::add_terms(const Value* value, int64_t factor, Address& sum, int depth) const {
  if (const auto constant = small_constant(value)) {
    sum.offset += factor * *constant;
    return;
  }
  const auto* operation = dyn_cast<Operator>(value);
  const bool can_split = operation != nullptr && depth < kDeepestValue && std::abs(factor) < kLargestFactor;
  const auto add = [&](unsigned operand, int64_t by) {
    add_terms(operation->getOperand(operand), factor * by, sum, depth + 1);
  };
  const unsigned opcode = can_split ? operation->getOpcode() : 0;
  const auto constant = [&](unsigned operand) { return small_constant(operation->getOperand(operand)); };
  MapVector<Value*, APInt> indices;
  APInt offset(sizes_.getPointerSizeInBits(), 0);
  if (opcode == Instruction::Add || opcode == Instruction::Sub) {
    add(0, 1);
    add(1, opcode == Instruction::Add ? 1 : -1);
  } else if (opcode == Instruction::Mul && (constant(0) || constant(1))) {
    const unsigned fixed = constant(1) ? 1 : 0;
    add(1 - fixed, *constant(fixed));
  } else if (opcode == Instruction::Shl && constant(1) && static_cast<uint64_t>(*constant(1)) < 24) {
    add(0, int64_t{1} << *constant(1));
  } else if (opcode == Instruction::SExt || opcode == Instruction::ZExt ||
             (opcode == Instruction::Trunc && value->getType()->getScalarSizeInBits() >= 32)) {
    add(0, 1);
  } else if (opcode == Instruction::GetElementPtr &&
             cast<GEPOperator>(value)->collectOffset(sizes_, offset.getBitWidth(), indices, offset)) {
    add(0, 1);
    sum.offset += offset.getSExtValue();
    for (const auto& [index, scale] : indices) add_terms(index, scale.getSExtValue(), sum, depth + 1);
  } else if ((sum.terms[value] += factor) == 0) {
    sum.terms.erase(value);
  }
}

AddressReader::Variation AddressReader::vary(const Value* value, int depth) {
  Address sum;
  add_terms(value, 1, sum, 0);
  return vary_sum(sum, depth);
}

AddressReader::Variation AddressReader::vary_sum(const Address& sum, int depth) {
  Variation total{.is_multiple_of_block = sum.offset == 0};
  for (const auto& [term, factor] : sum.terms) {
    const Variation part = vary_term(term, depth + 1);
    const auto is_small = [](int64_t number) { return std::abs(number) < kLargestFactor; };
    if (!part.is_known || !is_small(factor) || !is_small(part.slope)) return {.is_known = false};
    total.slope += factor * part.slope;
    total.is_multiple_of_block = total.is_multiple_of_block && part.is_multiple_of_block;
    add_drifts(total.drifts, part.drifts, factor);
  }
  return total;
}

// A loop's variable differs between lanes as its first value does, if each pass treats all lanes alike. Any
// other phi is a choice, which lanes may make differently.
AddressReader::Variation AddressReader::vary_phi(const PHINode& phi, int depth) {
  const BasicBlock* header = phi.getParent();
  const auto is_latch = [&](unsigned i) { return dominators_.dominates(header, phi.getIncomingBlock(i)); };
  if (phi.getNumIncomingValues() != 2 || is_latch(0) == is_latch(1)) return {.is_known = false};
  Variation result = vary(phi.getIncomingValue(is_latch(0) ? 1 : 0), depth);
  result.is_multiple_of_block = false;
  Address next;
  add_terms(phi.getIncomingValue(is_latch(0) ? 0 : 1), 1, next, 0);
  const bool only_adds = next.terms.contains(&phi) && next.terms[&phi] == 1;
  if (!result.is_known || (!only_adds && !result.is_same_in_all_lanes())) return {.is_known = false};
  if (only_adds) next.terms.erase(&phi);

  // What is learnt about the next value rests on this guess, so it is forgotten afterwards.
  result.drifts[header] = std::nullopt;
  std::map<const Value*, Variation> before = std::exchange(variations_, {{&phi, result}});
  const Variation change = vary_sum(next, depth);
  variations_ = std::move(before);
  if (!change.is_same_in_all_lanes()) return {.is_known = false};
  if (only_adds && next.terms.empty()) result.drifts[header] = next.offset;
  if (only_adds && change.is_multiple_of_block) result.drifts[header] = kWholeBlock;
  return result;
}

AddressReader::Variation AddressReader::vary_instruction(const Instruction& instruction, int depth) {
  using namespace PatternMatch;
  Variation result;
  const bool keeps_lane = match(&instruction, m_And(m_Value(), m_SpecificInt(kWarpSize - 1))) ||
                          match(&instruction, m_IRem(m_Value(), m_SpecificInt(kWarpSize)));
  if (const auto axis = axis_of(keeps_lane ? instruction.getOperand(0) : &instruction))
    return {.is_known = *axis == 0 && !may_have_rows_, .slope = 1};
  if (calls(&instruction, "__kernspect_lane")) return {.slope = 1};
  if (axis_of(&instruction, "__kernspect_block_size") == 0U) return {.is_multiple_of_block = true};
  if (const auto* phi = dyn_cast<PHINode>(&instruction)) return vary_phi(*phi, depth);
  if (isa<AllocaInst>(instruction) || instruction.mayHaveSideEffects() || calls_own_code(&instruction))
    return {.is_known = false};

  const bool is_product = instruction.getOpcode() == Instruction::Mul;
  for (const Value* operand : instruction.operand_values()) {
    const Variation part = vary(operand, depth);
    if (!part.is_same_in_all_lanes()) return {.is_known = false};
    result.is_multiple_of_block = result.is_multiple_of_block || (is_product && part.is_multiple_of_block);
    add_drifts(result.drifts, part.drifts, std::nullopt);
  }
  for (auto& [loop, drift] : result.drifts) drift = result.is_multiple_of_block ? kWholeBlock : drift;
  return result;
}

AddressReader::Variation AddressReader::vary_term(const Value* value, int depth) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr) return {.is_known = is_kernel_ || !isa<Argument>(value)};
  if (const auto known = variations_.find(value); known != variations_.end()) return known->second;
  const Variation variation =
      depth < kDeepestValue ? vary_instruction(*instruction, depth) : Variation{.is_known = false};
  return variations_[value] = variation;
}

Address AddressReader::take_apart(const Value* pointer) {
  Address address;
  find_objects(pointer, address);
  add_terms(pointer, 1, address, 0);
  const Variation variation = vary_sum(address, 0);
  const int64_t stride = variation.is_known ? std::abs(variation.slope) : 0;
  address.own_bytes = static_cast<uint64_t>(stride);
  address.is_uniform = variation.is_same_in_all_lanes() && variation.drifts.empty();
  // In `tile[threadIdx.x + i]`, each pass takes a lane to where its neighbour was. Only a drift that passes
  // over the whole warp cannot.
  for (const auto& [loop, drift] : variation.drifts) {
    if (!drift || std::abs(*drift) < stride * kWarpSize) address.drifts.emplace(loop, drift);
  }
  return address;
}

}  // namespace kernspect::hip
