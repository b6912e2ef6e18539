#include "hip/lower/accesses.hpp"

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

// The offset of an object that is not reached through a stored pointer.
constexpr int64_t kItself = -1;

bool add_effects(Effects& sum, const Effects& more) {
  const Effects before = sum;
  sum = {sum.reads || more.reads, sum.writes || more.writes, sum.meets || more.meets,
         sum.polls || more.polls};
  return sum.reads != before.reads || sum.writes != before.writes || sum.meets != before.meets ||
         sum.polls != before.polls;
}

// The pointer that an instruction reads through, and the one that it writes through. Either may be null.
std::pair<Value*, Value*> pointers_of(Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction)) return {load->getPointerOperand(), nullptr};
  if (auto* store = dyn_cast<StoreInst>(&instruction)) return {nullptr, store->getPointerOperand()};
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) return {nullptr, instruction.getOperand(0)};
  if (auto* copy = dyn_cast<MemTransferInst>(&instruction)) return {copy->getRawSource(), copy->getRawDest()};
  if (auto* fill = dyn_cast<MemSetInst>(&instruction)) return {nullptr, fill->getRawDest()};
  return {};
}

std::optional<uint64_t> size_of(const Instruction& access) {
  if (const auto* bulk = dyn_cast<MemIntrinsic>(&access)) {
    const auto* length = dyn_cast<ConstantInt>(bulk->getLength());
    return length != nullptr ? std::optional(length->getZExtValue()) : std::nullopt;
  }
  const Value* value = isa<LoadInst>(access) ? &access : access.getOperand(isa<StoreInst>(access) ? 0 : 1);
  return access.getDataLayout().getTypeStoreSize(value->getType());
}

Effects own_effects(Instruction& instruction) {
  const auto [read, written] = pointers_of(instruction);
  const bool reads = read != nullptr && !is_private_or_constant(read);
  const bool writes = written != nullptr && !is_private_or_constant(written);
  const bool is_watched = instruction.isVolatile() || instruction.isAtomic();
  return {reads, writes, is_meeting(&instruction) || isa<FenceInst>(instruction),
          (reads || writes) && is_watched && !instruction.use_empty()};
}

// The member of threadIdx that `value` loads, from 0 to 2.
std::optional<uint32_t> axis_of(const Value* value) {
  const auto* load = dyn_cast<LoadInst>(value);
  if (load == nullptr) return std::nullopt;
  int64_t offset = 0;
  const Value* base =
      GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, load->getDataLayout());
  if (base->getName() != kThreadIndex) return std::nullopt;
  return static_cast<uint32_t>(offset / 4 % 3);
}

std::optional<int64_t> small_constant(const Value* value) {
  const auto* constant = dyn_cast<ConstantInt>(value);
  if (constant == nullptr || constant->getBitWidth() > 64) return std::nullopt;
  const int64_t number = constant->getSExtValue();
  return number > -kLargestFactor && number < kLargestFactor ? std::optional(number) : std::nullopt;
}

bool is_variable(const Address::Object& object) {
  return isa_and_nonnull<GlobalVariable>(object.first) && object.second == kItself;
}

bool is_restricted(const Address::Object& object) {
  const auto* parameter = dyn_cast<Argument>(object.first);
  return parameter != nullptr && object.second == kItself && parameter->hasNoAliasAttr();
}

enum class Sharing : uint8_t { Never, IfPointersOverlap, Possibly };

Sharing compare_objects(const Address& first, const Address& second) {
  if (first.objects.empty() || second.objects.empty()) return Sharing::Possibly;
  Sharing sharing = Sharing::Never;
  for (const Address::Object& a : first.objects) {
    for (const Address::Object& b : second.objects) {
      if (a == b || (is_dynamic_shared(a.first) && is_dynamic_shared(b.first))) return Sharing::Possibly;
      const bool are_apart = is_shared(a.first) || is_shared(b.first) || (is_variable(a) && is_variable(b)) ||
                             is_restricted(a) || is_restricted(b);
      if (!are_apart) sharing = Sharing::IfPointersOverlap;
    }
  }
  return sharing;
}

// The terms of an address, but for a pointer that came with the launch.
std::map<const Value*, int64_t> index_of(const Address& address) {
  std::map<const Value*, int64_t> terms = address.terms;
  std::erase_if(terms, [](const auto& term) {
    return term.first->getType()->isPointerTy() && isa<Argument, LoadInst>(term.first);
  });
  return terms;
}

// Such updates give the same result in any order.
bool commute(const Instruction* first, const Instruction* second) {
  const auto* a = dyn_cast<AtomicRMWInst>(first);
  const auto* b = dyn_cast<AtomicRMWInst>(second);
  return a != nullptr && b != nullptr && a->use_empty() && b->use_empty() &&
         a->getOperation() == b->getOperation() && a->getOperation() != AtomicRMWInst::Xchg;
}

}  // namespace

CallEffects::CallEffects(Module& module) {
  std::vector<std::pair<const Function*, const CallBase*>> calls_made;
  for (Function* function : defined_functions(module)) {
    Effects& effects = functions_[function];
    for (Instruction* instruction : all_in(*function)) {
      add_effects(effects, own_effects(*instruction));
      if (calls_own_code(instruction)) calls_made.emplace_back(function, cast<CallBase>(instruction));
    }
  }
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const auto& [function, effects] : functions_) {
      if (is_called_through_pointers(*function)) has_grown |= add_effects(through_pointers_, effects);
    }
    for (const auto& [caller, call] : calls_made) has_grown |= add_effects(functions_[caller], of(*call));
  }
}

Effects CallEffects::of(const CallBase& call) const {
  if (!calls_own_code(&call)) return {};
  return callee_of(&call) != nullptr ? of(*callee_of(&call)) : through_pointers_;
}

Effects CallEffects::of(const Function& function) const {
  const auto found = functions_.find(&function);
  return found != functions_.end() ? found->second : Effects();
}

bool is_private_or_constant(const Value* pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  return all_of(objects, [](const Value* object) {
    const auto* variable = dyn_cast<GlobalVariable>(object);
    return isa<AllocaInst>(object) || (variable != nullptr && variable->isConstant());
  });
}

AccessReader::AccessReader(Function& function, bool is_kernel, const CallEffects& effects)
    : sizes_(function.getDataLayout()), is_kernel_(is_kernel), effects_(effects) {
  for (const Instruction& instruction : instructions(function)) {
    if (const auto axis = axis_of(&instruction); axis && !instruction.use_empty()) axes_ |= 1U << *axis;
  }
}

std::vector<Access> AccessReader::read(Instruction& instruction) {
  std::vector<Access> accesses;
  if (calls_own_code(&instruction)) {
    const Effects effects = effects_.of(cast<CallBase>(instruction));
    if (effects.reads || effects.writes) accesses.push_back({&instruction, {}, {}, effects.writes});
    return accesses;
  }
  const auto [read, written] = pointers_of(instruction);
  if (read != nullptr && !is_private_or_constant(read))
    accesses.push_back({&instruction, take_apart(read), size_of(instruction), false});
  if (written != nullptr && !is_private_or_constant(written))
    accesses.push_back({&instruction, take_apart(written), size_of(instruction), true});
  return accesses;
}

void AccessReader::find_objects(Value* pointer, Address& address) const {
  SmallVector<const Value*> found;
  getUnderlyingObjects(pointer, found, nullptr, 0);
  for (const Value* object : found) {
    const auto* load = dyn_cast<LoadInst>(object);
    if (isa<GlobalVariable, AllocaInst>(object) || (is_kernel_ && isa<Argument>(object))) {
      address.objects.emplace_back(object, kItself);
    } else if (is_kernel_ && load != nullptr && !is_private_or_constant(load->getPointerOperand())) {
      // All the pointers of a table count as one object.
      int64_t offset = 0;
      const Value* holder = GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, sizes_);
      if (is_shared(getUnderlyingObject(holder, 0))) return address.objects.clear();
      address.objects.emplace_back(getUnderlyingObject(holder, 0), isa<GEPOperator>(holder) ? 0 : offset);
    } else if (!isa<ConstantPointerNull, UndefValue>(object)) {
      return address.objects.clear();
    }
  }
}

void AccessReader::add_terms(const Value* value, int64_t factor, Address& address, int depth) const {
  if (const auto constant = small_constant(value)) {
    address.offset += factor * *constant;
    return;
  }
  const auto* operation = dyn_cast<Operator>(value);
  const bool can_split = operation != nullptr && depth < kDeepestValue && std::abs(factor) < kLargestFactor;
  const auto add = [&](unsigned operand, int64_t by) {
    add_terms(operation->getOperand(operand), factor * by, address, depth + 1);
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
    address.offset += offset.getSExtValue();
    for (const auto& [index, scale] : indices) add_terms(index, scale.getSExtValue(), address, depth + 1);
  } else if ((address.terms[value] += factor) == 0) {
    address.terms.erase(value);
  }
}

AccessReader::Variation AccessReader::vary_sum(const Address& sum, int depth) {
  Variation total;
  for (const auto& [term, factor] : sum.terms) {
    const Variation part = vary(term, depth + 1);
    const bool is_small = std::abs(factor) < kLargestFactor && std::abs(part.slope) < kLargestFactor;
    total.slope += is_small ? factor * part.slope : 0;
    total.drift += is_small ? factor * part.drift : 0;
    total.is_exact = total.is_exact && part.is_exact;
    total.is_uniform = total.is_uniform && part.is_uniform;
    total.axes |= part.axes;
  }
  return total;
}

// A loop's counter varies between lanes as its first value does. Any other phi is a choice between values.
AccessReader::Variation AccessReader::vary_phi(const PHINode& phi, int depth) {
  std::optional<Variation> start;
  int64_t drift = 0;
  for (const Value* incoming : phi.incoming_values()) {
    Address sum;
    add_terms(incoming, 1, sum, 0);
    if (const auto own = sum.terms.find(&phi); own != sum.terms.end() && own->second == 1) {
      drift = sum.terms.size() == 1 ? std::clamp(sum.offset, -kLargestFactor, kLargestFactor) : 0;
    } else if (start) {
      return {.is_uniform = false};
    } else {
      start = vary_sum(sum, depth);
    }
  }
  Variation result = start.value_or(Variation());
  result.is_uniform = false;  // Lanes may leave the loop after different numbers of passes.
  result.drift = drift != 0 ? drift : result.drift;
  return result;
}

AccessReader::Variation AccessReader::vary_instruction(const Instruction& instruction, int depth) {
  using namespace PatternMatch;
  if (const auto axis = axis_of(&instruction))
    return {.slope = *axis == 0 ? 1 : 0, .is_uniform = false, .axes = 1U << *axis};
  if (calls(&instruction, "__kernspect_lane")) return {.slope = 1, .is_uniform = false, .axes = axes_};
  if (const auto* phi = dyn_cast<PHINode>(&instruction)) return vary_phi(*phi, depth);
  if (isa<CallBase, AllocaInst>(instruction) || instruction.isAtomic()) return {.is_uniform = false};

  Variation result;
  std::vector<Variation> parts;
  for (const Value* operand : instruction.operand_values()) {
    Address sum;
    add_terms(operand, 1, sum, 0);
    parts.push_back(vary_sum(sum, depth));
    result.is_uniform = result.is_uniform && parts.back().is_uniform;
    result.axes |= parts.back().axes;
  }
  const bool keeps_lane = match(&instruction, m_And(m_Value(), m_SpecificInt(kWarpSize - 1))) ||
                          match(&instruction, m_IRem(m_Value(), m_SpecificInt(kWarpSize)));
  if (keeps_lane && axis_of(instruction.getOperand(0)) == 0U) result.slope = 1;
  if (instruction.getOpcode() == Instruction::Mul && (parts[0].is_uniform || parts[1].is_uniform)) {
    result.slope = parts[0].slope + parts[1].slope;
    result.is_exact = result.slope == 0;
  }
  return result;
}

AccessReader::Variation AccessReader::vary(const Value* value, int depth) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr) return {.is_uniform = is_kernel_ || !isa<Argument>(value)};
  if (depth > kDeepestValue) return {.is_uniform = false};
  // A value that depends on itself finds this first answer.
  const auto [known, is_new] = variations_.try_emplace(value, Variation{.is_uniform = false});
  if (is_new) known->second = vary_instruction(*instruction, depth);
  return known->second;
}

Address AccessReader::take_apart(Value* pointer) {
  Address address;
  find_objects(pointer, address);
  add_terms(pointer, 1, address, 0);
  const Variation variation = vary_sum(address, 0);
  const int64_t stride = std::abs(variation.slope);
  const int64_t drift = std::abs(variation.drift);
  // In `for (i = 0; ...; ++i) tile[threadIdx.x + i]`, each pass takes a lane to where its neighbour was.
  const bool reaches_neighbours = variation.is_exact && drift >= stride && drift < stride * kWarpSize;
  if (variation.axes == axes_ && !reaches_neighbours) address.own_bytes = static_cast<uint64_t>(stride);
  address.is_uniform = variation.is_uniform;
  return address;
}

bool may_conflict(const Access& first, const Access& second, Pointers pointers) {
  if ((!first.writes && !second.writes) || commute(first.instruction, second.instruction)) return false;
  const Address& a = first.address;
  const Address& b = second.address;
  const bool is_volatile = first.instruction->isVolatile() || second.instruction->isVolatile();
  const Sharing sharing = compare_objects(a, b);
  if (sharing == Sharing::Never) return false;
  if (is_volatile) return true;
  if (sharing == Sharing::IfPointersOverlap && pointers != Pointers::Equal)
    return pointers == Pointers::Shifted;
  const bool differ_by_constant =
      sharing == Sharing::Possibly ? a.terms == b.terms : index_of(a) == index_of(b);
  if (!differ_by_constant || !first.size || !second.size) return true;
  const int64_t first_end = a.offset + static_cast<int64_t>(*first.size);
  const int64_t second_end = b.offset + static_cast<int64_t>(*second.size);
  if (a.is_uniform && b.is_uniform) return a.offset < second_end && b.offset < first_end;
  return static_cast<uint64_t>(std::max(first_end, second_end) - std::min(a.offset, b.offset)) >
         std::min(a.own_bytes, b.own_bytes);
}

}  // namespace kernspect::hip
