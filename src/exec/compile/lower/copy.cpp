// cp.async, for lanes that read all of their bytes or none.
#include "exec/compile/lower/access.hpp"

namespace kernspect::jit {

void lower_copy(Step& step) {
  if (!step.op.from) throw Unsupported{};
  Code& code = step.code;
  const auto size = access_size(step.op);
  const Value limit = step.writer.read(step.op.in[1]);
  const Value is_skipped = limit.type.bits == 1 ? limit : compare("eq", limit, limit.integer(0));
  if (limit.type.bits > 1 && limit.constant != size)
    step.avoid(~is_skipped & compare("ne", limit, limit.integer(size)));
  step.writer.settle();

  const Lanes active = step.active();
  const Lanes skipping =
      code.lanes_of(code.value("and i{} {}, {}", code.width, active.bits, lanes_where(is_skipped)));
  const Lanes reading = code.lanes_of(code.value("xor i{} {}, {}", code.width, active.bits, skipping.bits));
  AccessWriter target(step);
  AccessWriter source(step, *step.op.from, reading);
  const std::string type = fmt::format("<{} x i32>", size / sizeof(uint32_t));
  unless_idle(step, active, "", [&] {
    const auto target_of = target.check_each().stage(0);
    unless_idle(step, reading, "", [&] {
      const auto source_of = source.check_each().stage(1);
      code.for_each_lane(reading, [&](const std::string& lane) {
        const std::string bytes = code.value("load {}, ptr {}, align 1", type, source_of(lane));
        code.statement("store {} {}, ptr {}, align 1", type, bytes, target_of(lane));
      });
      return Names{};
    });
    code.for_each_lane(skipping, [&](const std::string& lane) {
      code.statement("store {} zeroinitializer, ptr {}, align 1", type, target_of(lane));
    });
    return Names{};
  });
}

}  // namespace kernspect::jit
