// The parts of `size` that look into the images and into the package, and not only at their headers.
#pragma once

#include "report/size.hpp"

namespace kernspect {

// Splits up what the images hold besides their kernels. Requires: `report.parts` is filled in.
std::vector<SizeRow> break_down_outside(const Binary& binary, const SizeReport& report);

// Requires: `report.outside_kernels` is filled in.
std::vector<SizeCause> find_causes(const Binary& binary, const SizeReport& report);

// Returns how much smaller the zip would be without the images that `is_dropped` picks, or nothing if the
// binary is no zip.
std::optional<uint64_t> download_savings(const Binary& binary,
                                         const std::function<bool(const Image&)>& is_dropped);

}  // namespace kernspect
