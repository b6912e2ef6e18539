// Turns Clang's types into field trees.
#pragma once

#include <clang/AST/Type.h>

#include <vector>

#include "model/field.hpp"

namespace kernspect::hip {

class AstTypes {
 public:
  explicit AstTypes(clang::ASTContext& context) : context_(context) {}

  // A pointer within it has, as its element, what it points to.
  Field read(clang::QualType type) { return read(type, false); }

  // Each record that `read` has met by value, once.
  const std::vector<clang::QualType>& records() const { return records_; }

 private:
  Field read(clang::QualType written, bool is_pointed_to);
  Field read_bare(clang::QualType written, bool is_pointed_to);
  Field read_pointer(clang::QualType target, bool is_pointed_to);
  Field read_record(const clang::RecordDecl& record, bool is_pointed_to);
  Field read_scalar(clang::QualType type) const;

  clang::ASTContext& context_;
  std::vector<clang::QualType> records_;
};

}  // namespace kernspect::hip
