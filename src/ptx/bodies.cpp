#include "ptx/bodies.hpp"

#include "ptx/parse_body.hpp"
#include "ptx/validate.hpp"

namespace kernspect::ptx {

const ParsedFunction& Bodies::get(uint32_t function) {
  const auto [entry, is_new] = parsed_.try_emplace(function);
  ParsedFunction& parsed = entry->second;
  if (!is_new) return parsed;
  parsed.body = parse_body(module_, function);
  validate_instructions(module_, parsed.body);
  parsed.is_valid = first_error(parsed.body.diagnostics) == nullptr;
  if (parsed.is_valid) parsed.flow = find_control_flow(parsed.body);
  return parsed;
}

}  // namespace kernspect::ptx
