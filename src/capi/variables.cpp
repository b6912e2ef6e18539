// Describes a module's variables, so that a front end can read them as its own kind of values.
#include "capi/handles.hpp"
#include "report/inspection_json.hpp"
#include "runtime/variable_value.hpp"
#include "sidecar/field_json.hpp"

using namespace kernspect;
using namespace kernspect::capi;

namespace {

Json describe_part(const VariablePart& part) {
  Json field;
  if (part.spot.field != nullptr) {
    field = describe_field(*part.spot.field);
  } else if (part.whole.type) {
    field = describe_field({.size = part.whole.size, .type = *part.whole.type, .is_signless = true});
  }
  return {{"offset", part.spot.offset}, {"size", part.spot.size}, {"field", std::move(field)}};
}

}  // namespace

ks_status ks_kernel_variables(ks_kernel* kernel, const char* name, ks_report** out_report) {
  return create(out_report, [&] {
    Json document = {{"variables", Json::array()}, {"held", Json::array()}};
    std::optional<VariablePart> part;
    if (name != nullptr)
      document["part"] = describe_part(part.emplace(find_variable_part(slot_of(kernel), name)));
    const std::unique_lock<std::mutex> gate = slot_of(kernel).hold();
    const ModuleSlot& module = *slot_of(kernel).current(gate)->module_slot;
    for (const ModuleVariable& variable : module.variables) {
      if (!part || variable.name == part->symbol) document["variables"].push_back(describe_as_json(variable));
    }
    for (const HeldBuffer& held : module.held ? std::span(*module.held) : std::span<HeldBuffer>())
      document["held"].push_back({{"name", held.name}, {"address", held.address}, {"size", held.size}});
    return new ks_report{dump(document)};
  });
}
