// Types from another version of the source may have every size right. What the code does with a parameter can
// still give them away: it multiplies as a float what they call an int, or writes through a pointer to const.
//
// A program may mean to do either, by a cast. So each is a contradiction only if the build that the types
// come from does no such thing itself.
#pragma once

#include "loader/borrowed_types.hpp"

namespace kernspect {

// Throws at the first contradiction. `kernels` are those of `release`, with the types that `typed` lent them.
void check_accesses(const Binary& release, std::span<const Kernel> kernels, const Binary& typed,
                    const BorrowedTypes& types);

}  // namespace kernspect
