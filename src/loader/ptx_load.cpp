#include "loader/ptx_load.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/open_image.hpp"
#include "ptx/parse_body.hpp"

namespace kernspect {
namespace {

using Outcome = PtxLoad::Outcome;

// Returns a function that the module calls, and that neither it nor the driver defines, or null.
const ptx::Function* find_undefined(const ptx::Module& module) {
  for (const ptx::Function& caller : module.functions) {
    for (const uint32_t index : caller.used_functions) {
      const ptx::Function& callee = module.functions[index];
      const bool is_alias = !callee.used_functions.empty();
      if (!callee.body && !is_alias && !ptx::is_supplied_by_driver(callee.name)) return &callee;
    }
  }
  return nullptr;
}

PtxLoad refusal(const Image& image, const Diagnostic& error) {
  return {
      Outcome::Fails,
      fmt::format("no driver compiles its {}: line {}: {}", describe(image), error.place.line, error.message),
      "mend what `kernspect check` finds in it"};
}

PtxLoad judge(const Image& image, const OpenImage& open) {
  const ptx::Module& module = *open.module;
  if (module.is_for_optix)
    return {Outcome::Unknown,
            "it is a program for OptiX, which supplies its _optix_ functions; CUDA cannot load it"};
  if (const Diagnostic* error = first_error(open.declaration_problems)) return refusal(image, *error);
  PtxLoad result;
  for (uint32_t index = 0; index < module.functions.size(); ++index) {
    if (!module.functions[index].body) continue;
    const Diagnostics found = ptx::check_body(module, index);
    if (const Diagnostic* error = first_error(found)) return refusal(image, *error);
    if (found.empty() || result.outcome != Outcome::Loads) continue;
    result = {Outcome::Unknown, fmt::format("its {} may not compile: line {}: {}", describe(image),
                                            found.front().place.line, found.front().message)};
  }
  // Relocatable code gets what it lacks from the objects that it is linked with.
  const ptx::Function* undefined = image.is_relocatable ? nullptr : find_undefined(module);
  if (undefined == nullptr) return result;
  return {Outcome::Unknown,
          fmt::format("its {} calls '{}', which it does not define, so it loads only if it is linked first",
                      describe(image), printable(undefined->name)),
          "link in the library that has this function"};
}

}  // namespace

PtxLoad judge_ptx(const Binary& binary, const Image& image) {
  try {
    return judge(image, open_image(image, binary.name()));
  } catch (const Error& error) {
    return {Outcome::Unknown, error.diagnostic().message};
  }
}

}  // namespace kernspect
