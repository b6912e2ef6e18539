// Finds a file's kernels and device variables, and the mentions that lead to them.
#pragma once

#include <clang/AST/Decl.h>

#include "hip/survey/survey.hpp"

namespace kernspect::hip {

struct FoundDefinitions {
  std::vector<Definition> definitions;  // with no symbols yet

  // Those that are on the device, with their positions in `definitions`.
  std::vector<std::pair<clang::FunctionDecl*, uint32_t>> kernels;
  std::vector<std::pair<clang::VarDecl*, uint32_t>> variables;

  std::vector<clang::VarDecl*> dynamic_shared;
};

FoundDefinitions find_definitions(clang::ASTContext& context);

}  // namespace kernspect::hip
