#include "hip/pass/ir_types.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>

#include "model/debug_types.hpp"
#include "model/source_kernel.hpp"

namespace kernspect::hip {
namespace {

using namespace llvm;
using namespace llvm::dwarf;

// A type without its typedefs and qualifiers, and what those said.
struct Stripped {
  const DIType* type = nullptr;  // null for void
  uint32_t asked_alignment = 1;
  std::optional<bool> is_word_sized = {};
};

Stripped strip(const DIType* written) {
  Stripped result{written};
  while (result.type != nullptr) {
    const unsigned tag = result.type->getTag();
    if (!result.is_word_sized && (tag == DW_TAG_typedef || tag == DW_TAG_base_type))
      result.is_word_sized = is_word_sized(result.type->getName());
    const bool is_alias = tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
                          tag == DW_TAG_restrict_type || tag == DW_TAG_template_alias;
    const DIType* underlying =
        tag == DW_TAG_enumeration_type ? cast<DICompositeType>(result.type)->getBaseType() : nullptr;
    if (!is_alias && underlying == nullptr) break;
    result.asked_alignment = std::max(result.asked_alignment, result.type->getAlignInBytes());
    result.type = is_alias ? cast<DIDerivedType>(result.type)->getBaseType() : underlying;
  }
  return result;
}

// What the typedefs of a type, or of its elements' type, ask for.
uint32_t alignment_asked_of(const DIType* type) {
  const Stripped stripped = strip(type);
  if (stripped.type == nullptr || stripped.type->getTag() != DW_TAG_array_type)
    return stripped.asked_alignment;
  return std::max(stripped.asked_alignment,
                  alignment_asked_of(cast<DICompositeType>(stripped.type)->getBaseType()));
}

std::string spell(const DIType* type) {
  if (type == nullptr) return "void";
  const auto inner = [type] { return spell(cast<DIDerivedType>(type)->getBaseType()); };
  switch (type->getTag()) {
    case DW_TAG_const_type: return inner() + " const";
    case DW_TAG_volatile_type: return inner() + " volatile";
    case DW_TAG_restrict_type: return inner();
    case DW_TAG_pointer_type: return inner() + "*";
    case DW_TAG_reference_type: return inner() + "&";
    case DW_TAG_rvalue_reference_type: return inner() + "&&";
    case DW_TAG_array_type: return spell(cast<DICompositeType>(type)->getBaseType()) + "[]";
    case DW_TAG_subroutine_type: return "function";
    default: return type->getName().empty() ? "unnamed type" : type->getName().str();
  }
}

uint32_t size_of(const DIType& type) {
  return static_cast<uint32_t>(type.getSizeInBits() / 8);
}

Field read_basic(const DIBasicType& type) {
  return base_type_field(type.getEncoding(), size_of(type), type.getName());
}

bool is_virtual(const DINode* element) {
  if (const auto* method = dyn_cast<DISubprogram>(element)) return method->getVirtuality() != 0;
  const auto* member = dyn_cast<DIDerivedType>(element);
  return member != nullptr && (member->isVirtual() || member->getName().starts_with("_vptr"));
}

}  // namespace

IrTypes::IrTypes(const Module& module) : pointer_size_(module.getDataLayout().getPointerSize()) {
  DebugInfoFinder finder;
  finder.processModule(module);
  for (const DIType* type : finder.types()) {
    const auto* probe = dyn_cast<DICompositeType>(type);
    if (probe == nullptr || !probe->getName().starts_with(kProbePrefix)) continue;
    for (const DINode* element : probe->getElements()) {
      const auto* member = dyn_cast<DIDerivedType>(element);
      if (member == nullptr || member->getTag() != DW_TAG_member || member->getOffsetInBits() == 0) continue;
      const Stripped stripped = strip(member->getBaseType());
      if (stripped.asked_alignment == 1)
        probed_[stripped.type] = static_cast<uint32_t>(member->getOffsetInBits() / 8);
    }
  }
}

Field IrTypes::read(const DIType* written) const {
  const Stripped stripped = strip(written);
  if (stripped.type == nullptr) throw Error(ErrorCode::InvalidFormat, {}, "a parameter has no type");
  Field field = read_bare(*stripped.type);
  if (field.kind != FieldKind::Array || written->getTag() != DW_TAG_array_type)
    field.cpp_type = spell(written);
  field.is_word_sized = field.kind == FieldKind::Scalar && stripped.is_word_sized.value_or(false);
  return field;
}

Field IrTypes::read_bare(const DIType& type) const {
  switch (type.getTag()) {
    case DW_TAG_base_type: return read_basic(cast<DIBasicType>(type));
    case DW_TAG_pointer_type: {
      const DIType* target = strip(cast<DIDerivedType>(type).getBaseType()).type;
      const bool is_to_scalar = target != nullptr && target->getTag() == DW_TAG_base_type;
      return pointer_field(pointer_size_,
                           is_to_scalar ? read_basic(*cast<DIBasicType>(target)).type : std::nullopt);
    }
    case DW_TAG_array_type: return read_array(cast<DICompositeType>(type));
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: return read_record(cast<DICompositeType>(type));
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type: return reference_field(pointer_size_);
    case DW_TAG_ptr_to_member_type: return unsupported_field(std::string(kMemberPointer), size_of(type));
    default: break;
  }
  if (type.getName() == "decltype(nullptr)") return pointer_field(pointer_size_, std::nullopt);
  throw Error(ErrorCode::InvalidFormat, {}, "the layout of {} is not in the debug information", spell(&type));
}

Field IrTypes::read_array(const DICompositeType& type) const {
  Field field = read(type.getBaseType());
  const DINodeArray ranges = type.getElements();
  for (unsigned i = ranges.size(); i-- > 0;) {
    const auto* count = dyn_cast_if_present<ConstantInt*>(cast<DISubrange>(ranges[i])->getCount());
    field =
        sequence_field(std::move(field), count != nullptr && !count->isNegative() ? count->getZExtValue() : 0,
                       type.isVector() ? std::optional(size_of(type)) : std::nullopt);
  }
  return field;
}

Field IrTypes::read_record(const DICompositeType& type) const {
  if (type.isForwardDecl()) {
    throw Error(ErrorCode::InvalidFormat, {},
                "the debug information only declares {}; compile with -fstandalone-debug", spell(&type));
  }
  Field record{.kind = type.getTag() == DW_TAG_union_type ? FieldKind::Union : FieldKind::Struct,
               .size = size_of(type)};
  uint32_t most_asked = 1;
  for (const DINode* element : type.getElements()) {
    if (is_virtual(element)) return unsupported_field(std::string(kVirtualClass), record.size);
    const auto* member = dyn_cast<DIDerivedType>(element);
    const bool is_base = element->getTag() == DW_TAG_inheritance;
    if (!is_base && (element->getTag() != DW_TAG_member || member->isStaticMember())) continue;
    Field& field = record.fields.emplace_back(read(member->getBaseType()));
    field.name = member->getName();
    field.is_base = is_base;
    field.offset = static_cast<uint32_t>(member->getOffsetInBits() / 8);
    if (member->isBitField())
      place_bit_field(field, member->getOffsetInBits(), static_cast<uint32_t>(member->getSizeInBits()));
    most_asked = std::max({most_asked, member->getAlignInBytes(), alignment_asked_of(member->getBaseType())});
  }
  const auto probe = probed_.find(&type);
  const uint32_t stated = probe != probed_.end() ? probe->second : type.getAlignInBytes();
  record.alignment = stated != 0 ? Alignment::exactly(stated) : bound_alignment(record, most_asked);
  return record;
}

}  // namespace kernspect::hip
