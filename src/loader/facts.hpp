// Combines what is known of one kernel from its name and from its other builds. A cubin gives only the size
// of each parameter. But `_Z5scalePfi` says that they are a `float*` and an `int`, and the PTX in the same
// fatbin shows what is done through the pointer. Each is used only where it agrees with the sizes in the
// code.
#pragma once

#include "base/error.hpp"
#include "model/cpp_name.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// Takes the parameter types that a C++ name spells out, unless they contradict the code's layout.
void apply_mangled_name(const CppName& name, Kernel& kernel);

// Gives a `long*` its element type where only the analysed code shows how wide `long` is.
void infer_long_size(Kernel& kernel);

// Returns true if both have the same parameters, as far as their sizes show.
bool have_same_parameters(const Kernel& a, const Kernel& b);

bool is_compiled_from(const Kernel& cubin, const Kernel& ptx);

// Gives a cubin's kernel what it lacks. What the code does is taken only from the PTX that the
// cubin was compiled from, since `#if __CUDA_ARCH__` can change it.
// Requires: both have the same parameters.
void borrow_from_ptx(const Kernel& ptx, Kernel& cubin);

// Leaves in `common` only what also holds for `build`, another build of the same kernel.
// Throws if their parameters differ, or the fields of one.
void keep_common_facts(const Kernel& build, Kernel& common, const std::string& file);

// Keeps the first of each diagnostic. The builds of one kernel have the same problems, which need be said
// only once.
void remove_repeats(Diagnostics& diagnostics);

}  // namespace kernspect
