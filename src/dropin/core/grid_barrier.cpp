#include "dropin/core/grid_barrier.hpp"

#include <algorithm>

namespace kernspect::dropin {
namespace {

// The handle is the address of a cooperative launch's workspace. One thread of each block takes a ticket from
// a counter there, which lies apart from the word that the headers use. With N blocks, tickets 0 to N - 1
// belong to the first meeting, and all may go on once the counter has reached N.
constexpr std::string_view kGridBarrier = R"(.version 6.0
.target sm_50
.address_size 64
.weak .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 %low, %high;
  .reg .b64 %workspace;
  mov.b32 %high, %envreg1;
  mov.b32 %low, %envreg2;
  mov.b64 %workspace, {%low, %high};
  st.param.b64 [handle], %workspace;
  ret;
}
.weak .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred %holds;
  .reg .b32 %x, %y, %z;
  .reg .b64 %workspace, %blocks, %layers, %ticket, %place, %last, %seen;
  ld.param.b64 %workspace, [handle];
  setp.eq.u64 %holds, %workspace, 0;
  @%holds trap;
  bar.sync 0;
  mov.u32 %x, %tid.x;
  mov.u32 %y, %tid.y;
  mov.u32 %z, %tid.z;
  or.b32 %x, %x, %y;
  or.b32 %x, %x, %z;
  setp.ne.u32 %holds, %x, 0;
  @%holds bra all_have_come;
  mov.u32 %x, %nctaid.x;
  mov.u32 %y, %nctaid.y;
  mov.u32 %z, %nctaid.z;
  mul.wide.u32 %blocks, %x, %y;
  cvt.u64.u32 %layers, %z;
  mul.lo.u64 %blocks, %blocks, %layers;
  membar.gl;
  atom.global.add.u64 %ticket, [%workspace+32], 1;
  rem.u64 %place, %ticket, %blocks;
  sub.u64 %last, %ticket, %place;
  add.u64 %last, %last, %blocks;
some_are_missing:
  ld.volatile.global.u64 %seen, [%workspace+32];
  setp.lt.u64 %holds, %seen, %last;
  @%holds bra some_are_missing;
  membar.gl;
all_have_come:
  bar.sync 0;
  st.param.b32 [status], 0;
  ret;
}
)";

}  // namespace

void add_grid_barrier_if_used(Units& units) {
  const auto uses_it = [](const ptx::Unit& unit) {
    return unit.text.text().find("cudaCGGetIntrinsicHandle") != std::string_view::npos;
  };
  if (std::ranges::any_of(units, uses_it))
    units.push_back({{nullptr, as_bytes(kGridBarrier)}, "the grid's barrier"});
}

}  // namespace kernspect::dropin
