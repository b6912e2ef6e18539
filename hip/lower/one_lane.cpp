#include "hip/lower/atomics.hpp"
#include "hip/lower/builds.hpp"
#include "hip/lower/context.hpp"
#include "hip/lower/facts.hpp"
#include "hip/lower/prepare.hpp"
#include "hip/lower/steps.hpp"

namespace kernspect::hip {

void build_for_one_lane(Module& module, const Module& library, const StockPasses& passes) {
  const std::vector<KernelCode> codes = find_kernels(module);
  std::vector<Function*> kernels;
  for (const KernelCode& code : codes) kernels.push_back(code.kernel);

  StepPlacer steps(module, passes);
  for (Function* function : defined_functions(module)) {
    const bool is_entry =
        any_of(codes, [function](const KernelCode& code) { return code.entry == function; });
    if (!is_entry) steps.place(*function, is_contained(kernels, function));
    mark_shared_atomics(*function);
  }
  std::vector<uint32_t> traits;
  for (Function* kernel : kernels) {
    const uint32_t further = steps.place_further(*kernel);
    traits.push_back(find_traits(*kernel) | further);
  }
  std::map<const Function*, BuildFacts> facts = replace_shared(module, kernels);
  for (size_t i = 0; i < codes.size(); ++i) {
    facts[kernels[i]].traits = traits[i];
    write_facts(module, kOneLanePrefix + codes[i].name, facts[kernels[i]], {codes[i].entry});
  }

  for (Function* function : defined_functions(module)) {
    for (Instruction* instruction : all_in(*function)) {
      if (is_atomic_access(*instruction)) expand_atomic(*instruction);
    }
  }
  replace_indices(module, "__kernspect_find_thread_index");
  inline_library(module, library, passes);
  redirect_calls(module, kThreadNumber, "__kernspect_find_thread_number");
  inline_library(module, library, passes);
  passes.run(module, "default<O2>");
}

}  // namespace kernspect::hip
