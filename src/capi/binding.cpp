#include <kernspect/binding.h>

#include "bind/signature.hpp"
#include "capi/handles.hpp"

using namespace kernspect;
using namespace kernspect::capi;

ks_status ks_kernel_bind(ks_kernel* kernel, const char* signature, const char* variables,
                         ks_kernel** out_bound) {
  return create_with_warnings(out_bound, [&](Diagnostics& warnings) {
    const auto expected = std::make_shared<binding::Expectation>(require_text(signature, "signature"),
                                                                 variables != nullptr ? variables : "");
    const auto bound = std::make_shared<KernelSlot>(
        slot_of(kernel).shared_from_this(), [expected](const LoadedKernel& version) {
          expected->require_fit(version.kernel, version.module_slot->variables);
        });
    // Taking the first version is what checks it.
    append(warnings, bound->current()->warnings);
    append(warnings, expected->warnings());
    return reinterpret_cast<ks_kernel*>(KernelSlot::pin(bound));
  });
}
