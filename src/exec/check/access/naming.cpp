#include "exec/check/access/naming.hpp"

#include "base/text.hpp"
#include "exec/state/bad_access.hpp"
#include "model/cpp_name.hpp"

namespace kernspect::exec {
namespace {

const Array* array_at(const Block& block, const Op& op, Area area, uint32_t lane, uint64_t address) {
  const std::vector<Array>& arrays = block.program.arrays;
  const auto holds = [&](const Array& array) { return address - start_of(block, array, lane) < array.size; };
  if (area == Area::Shared) {
    const auto found = std::ranges::find_if(
        arrays, [&](const Array& array) { return array.space == Space::Shared && holds(array); });
    return found != arrays.end() ? &*found : nullptr;
  }
  // Another function's array may lie at the same place of its own frame.
  for (const uint32_t index : op.arrays) {
    if (arrays[index].space == Space::Local && !arrays[index].is_in_frame && holds(arrays[index]))
      return &arrays[index];
  }
  return nullptr;
}

}  // namespace

std::string name_array(const Array& array) {
  const std::string_view space = array.space == Space::Shared ? "shared" : "local";
  if (array.name.empty()) return fmt::format("a {} array", space);
  return fmt::format("the {} array `{}`", space, printable(plain_variable_name(array.name)));
}

uint64_t start_of(const Block& block, const Array& array, uint32_t lane) {
  return array.start + (array.is_in_frame ? block.registers.read(block.program.frame, lane) : 0);
}

std::string name_location(const Block& block, const AccessSite& site, Area area, const Extent* allocation,
                          uint32_t lane, uint64_t address) {
  if (area == Area::Tensor) {
    const uint64_t lanes = address / tensor_byte(16, 0) * 16;
    return fmt::format("column {} of tensor memory (lanes {} to {})",
                       address % tensor_byte(16, 0) / sizeof(uint32_t), lanes, lanes + 15);
  }
  std::string name = area == Area::Local ? "local memory" : "shared memory";
  uint64_t offset = address;
  if (area == Area::Global) {
    name = name_allocation(block.launch, *allocation);
    offset -= allocation->start;
    const std::string element = name_element(block.launch, *allocation, address, site.op->origin);
    if (!element.empty()) return fmt::format("{} (byte {} of its buffer)", element, offset);
  } else if (const Array* array = array_at(block, *site.op, area, lane, address)) {
    name = name_array(*array);
    offset -= start_of(block, *array, lane);
  }
  std::string text = fmt::format("byte {} of {}", offset, name);
  if (site.element_size > 1)
    text += fmt::format(" (element {} of {} bytes)", offset / site.element_size, site.element_size);
  return text;
}

std::string name_access(const AccessSite& site) {
  const std::string_view verb = site.writes() ? "write" : "read";
  if (site.op->source->info().family == Family::Mbarrier) return std::string(site.op->source->info().name);
  if (site.proxy == Proxy::TensorMap) return "read of a tensor map";
  if (site.op->from || site.is_async) return fmt::format("asynchronous {}", verb);
  if (site.access == Access::Modify) return "atomic update";
  if (!site.is_strong) return std::string(verb);
  return fmt::format("{} {}", site.is_volatile ? "volatile" : "atomic", verb);
}

}  // namespace kernspect::exec
