#include "hip/plugin/ast_types.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>
#include <fmt/core.h>

#include <algorithm>

#include "model/debug_types.hpp"

namespace kernspect::hip {
namespace {

using namespace clang;

bool is_word(QualType type) {
  while (const auto* alias = type->getAs<TypedefType>()) {
    if (const std::optional<bool> known = is_word_sized(alias->getDecl()->getName())) return *known;
    type = alias->desugar();
  }
  if (const auto* enumeration = type->getAs<EnumType>())
    return is_word(enumeration->getDecl()->getIntegerType());
  return type->isSpecificBuiltinType(BuiltinType::Long) || type->isSpecificBuiltinType(BuiltinType::ULong);
}

// A closure's members have no names but those of what they capture.
std::string name_of_member(const FieldDecl& member) {
  const auto* record = dyn_cast<CXXRecordDecl>(member.getParent());
  if (record == nullptr || !record->isLambda()) return member.getNameAsString();
  const LambdaCapture& capture = *(record->captures_begin() + member.getFieldIndex());
  return capture.capturesVariable() ? capture.getCapturedVar()->getNameAsString() : "this";
}

}  // namespace

// A typedef's alignment is left out, since a template, and so the kernel's entry, does not see it.
Field AstTypes::read(QualType written, bool is_pointed_to) {
  Field field = read_bare(written, is_pointed_to);
  field.cpp_type = written.getAsString(context_.getPrintingPolicy());
  field.is_word_sized = field.kind == FieldKind::Scalar && is_word(written);
  const QualType type = written.getCanonicalType();
  if (type->isReferenceType() || type->isIncompleteType()) return field;
  const TypeInfoChars info = context_.getTypeInfoInChars(type);
  if (info.Width.getQuantity() > UINT32_MAX) return unsupported_field("larger than 4 GiB");
  field.size = static_cast<uint32_t>(info.Width.getQuantity());
  field.alignment = Alignment::exactly(static_cast<uint32_t>(info.Align.getQuantity()));
  return field;
}

Field AstTypes::read_bare(QualType written, bool is_pointed_to) {
  const auto size_of = [this](QualType type) {
    return static_cast<uint32_t>(context_.getTypeSize(type) / 8);
  };
  if (written->isReferenceType()) return reference_field(size_of(context_.VoidPtrTy));
  if (written->isNullPtrType()) return pointer_field(size_of(written), std::nullopt);
  if (written->isPointerType()) return read_pointer(written->getPointeeType(), is_pointed_to);
  if (written->isMemberPointerType()) return unsupported_field(std::string(kMemberPointer));
  if (const ArrayType* array = context_.getAsArrayType(written)) {
    const auto* sized = dyn_cast<ConstantArrayType>(array);
    return sequence_field(read(array->getElementType(), is_pointed_to), sized ? sized->getZExtSize() : 0);
  }
  if (const auto* vector = written->getAs<VectorType>())
    return sequence_field(read(vector->getElementType(), is_pointed_to), vector->getNumElements(),
                          size_of(written));
  if (const auto* complex = written->getAs<ComplexType>())
    return sequence_field(read(complex->getElementType(), is_pointed_to), 2);
  if (written->isIncompleteType()) return unsupported_field("of an incomplete type");
  if (const RecordDecl* record = written->getAsRecordDecl()) return read_record(*record, is_pointed_to);
  return read_scalar(written.getCanonicalType());
}

Field AstTypes::read_scalar(QualType type) const {
  if (const auto* enumeration = type->getAs<EnumType>()) type = enumeration->getDecl()->getIntegerType();
  const uint64_t bits = context_.getTypeSize(type);
  std::optional<ScalarType> scalar;
  if (type->isBooleanType()) {
    scalar = ScalarType::Bool;
  } else if (type->isBFloat16Type()) {
    scalar = ScalarType::BF16;
  } else if (type->isRealFloatingType()) {
    scalar = parse_scalar_type(fmt::format("f{}", bits));
    if (!scalar) return unsupported_field(std::string(kLongDouble));
  } else if (type->isIntegerType() && !type->isBitIntType()) {
    scalar = parse_scalar_type(fmt::format("{}{}", type->isSignedIntegerType() ? 's' : 'u', bits));
  }
  return scalar ? Field{.kind = FieldKind::Scalar, .type = scalar}
                : unsupported_field("of type " + type.getAsString());
}

// Only one step is taken, since a type may point to itself.
Field AstTypes::read_pointer(QualType target, bool is_pointed_to) {
  Field pointer{.kind = FieldKind::Pointer};
  if (target->isIncompleteType() || target->isFunctionType() || target->isVariablyModifiedType())
    return pointer;
  if (target->isBuiltinType() || target->isEnumeralType())
    pointer.type = read_scalar(target.getCanonicalType()).type;
  if (!is_pointed_to) pointer.fields.push_back(read(target, true));
  return pointer;
}

Field AstTypes::read_record(const RecordDecl& record, bool is_pointed_to) {
  const auto* with_bases = dyn_cast<CXXRecordDecl>(&record);
  if (record.isInvalidDecl()) return unsupported_field("of an invalid type");
  if (with_bases != nullptr && with_bases->isDynamicClass())
    return unsupported_field(std::string(kVirtualClass));
  const QualType type = context_.getRecordType(&record).getCanonicalType();
  if (!is_pointed_to && std::ranges::count(records_, type) == 0) records_.push_back(type);

  const ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
  Field result{.kind = record.isUnion() ? FieldKind::Union : FieldKind::Struct};
  for (unsigned i = 0; with_bases != nullptr && i < with_bases->getNumBases(); ++i) {
    const QualType base = with_bases->bases_begin()[i].getType();
    Field& field = result.fields.emplace_back(read(base, is_pointed_to));
    field.is_base = true;
    field.offset = static_cast<uint32_t>(layout.getBaseClassOffset(base->getAsCXXRecordDecl()).getQuantity());
  }
  for (const FieldDecl* member : record.fields()) {
    if (member->isUnnamedBitField()) continue;
    Field& field = result.fields.emplace_back(read(member->getType(), is_pointed_to));
    field.name = name_of_member(*member);
    const uint64_t position = layout.getFieldOffset(member->getFieldIndex());
    field.offset = static_cast<uint32_t>(position / 8);
    if (member->isBitField()) place_bit_field(field, position, member->getBitWidthValue(context_));
  }
  return result;
}

}  // namespace kernspect::hip
