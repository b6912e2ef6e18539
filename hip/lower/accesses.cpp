#include "hip/lower/accesses.hpp"

#include "hip/lower/context.hpp"

namespace kernspect::hip {
namespace {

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

bool is_variable(const Address::Object& object) {
  return isa_and_nonnull<GlobalVariable>(object.first) && object.second == Address::kItself;
}

bool is_restricted(const Address::Object& object) {
  const auto* parameter = dyn_cast<Argument>(object.first);
  return parameter != nullptr && object.second == Address::kItself && parameter->hasNoAliasAttr();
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

std::vector<Access> AccessReader::read(Instruction& instruction) {
  std::vector<Access> accesses;
  if (calls_own_code(&instruction)) {
    const Effects effects = effects_.of(cast<CallBase>(instruction));
    if (effects.reads || effects.writes) accesses.push_back({&instruction, {}, {}, effects.writes});
    return accesses;
  }
  const auto [read, written] = pointers_of(instruction);
  if (read != nullptr && !is_private_or_constant(read))
    accesses.push_back({&instruction, addresses_.take_apart(read), size_of(instruction), false});
  if (written != nullptr && !is_private_or_constant(written))
    accesses.push_back({&instruction, addresses_.take_apart(written), size_of(instruction), true});
  return accesses;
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

bool may_conflict_between_passes(const Access& last, const Access& next, const BasicBlock* header,
                                 Pointers pointers) {
  // Atomics of different lanes may come in any order.
  if (last.instruction == next.instruction && last.instruction->isAtomic()) return false;
  const bool drifts = last.address.drifts.contains(header);
  if (!drifts || (!last.writes && !next.writes)) return may_conflict(last, next, pointers);
  return may_conflict({last.instruction, {.objects = last.address.objects}, {}, last.writes}, next, pointers);
}

}  // namespace kernspect::hip
