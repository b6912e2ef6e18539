#include "exec/compile/region_function.hpp"

#include <bit>

namespace kernspect::jit {
namespace {

// An operation on a vector costs about as much as on this many lanes one by one.
constexpr uint32_t kLanesThatPay = 6;

// The parameters are those of RegionCode.
constexpr std::string_view kFunction = R"(
define ptr @{name}(ptr %frame, ptr %mask, i32 %end, ptr %departures) nounwind "prefer-vector-width"="512" {{
entry:
  %cursor = alloca ptr
  store ptr %departures, ptr %cursor
  %first_way = alloca i64
  store i64 -1, ptr %first_way
  %waste = alloca i64
  store i64 0, ptr %waste
{declarations}  %rows_field = getelementptr i8, ptr %frame, i64 {rows}
  %rows = load ptr, ptr %rows_field
  %windows_field = getelementptr i8, ptr %frame, i64 {windows}
  %windows = load ptr, ptr %windows_field
  %to = zext i32 %end to i64
  br label %vector
vector:
  %at = phi i64 [0, %entry], [%after, %next]
  %first_lane = trunc i64 %at to i32
  %warp = lshr i64 %at, 5
  %in_warp = and i32 %first_lane, 31
  %words = getelementptr i32, ptr %rows, i64 %at
  %longs = getelementptr i64, ptr %rows, i64 %at
{clearings}  br label %start
{body}next:
  %after = add i64 %at, {width}
  %goes_on = icmp ult i64 %after, %to
  br i1 %goes_on, label %vector, label %done
done:
  %way = load i64, ptr %first_way
  %way_field = getelementptr i8, ptr %frame, i64 {first_way}
  store i64 %way, ptr %way_field
  %wasted = load i64, ptr %waste
  %waste_field = getelementptr i8, ptr %frame, i64 {waste}
  store i64 %wasted, ptr %waste_field
  %last = load ptr, ptr %cursor
  ret ptr %last
fault:
  ret ptr null
}}
)";

}  // namespace

void record_departure(Code& code, Way way) {
  const auto own = std::bit_cast<uint64_t>(way);
  const std::string first = code.value("load i64, ptr %first_way");
  const std::string chosen =
      code.value("select i1 {}, i64 {}, i64 {}", code.value("icmp eq i64 {}, -1", first), own, first);
  code.statement("store i64 {}, ptr %first_way", chosen);
  code.when(
      code.value("icmp ne i64 {}, {}", chosen, own),
      [&] {
        const std::string place = code.value("load ptr, ptr %cursor");
        code.statement("store i64 {}, ptr {}, align 4", own, place);
        code.statement("store i32 %first_lane, ptr {}", code.advance(place, offsetof(Departure, first_lane)));
        const std::string lanes = code.resize(code.running.bits, code.width, 32);
        code.statement("store i32 {}, ptr {}", lanes, code.advance(place, offsetof(Departure, lanes)));
        code.statement("store ptr {}, ptr %cursor", code.advance(place, sizeof(Departure)));
      },
      Odds::Unlikely);
}

void count_waste(Code& code, uint32_t ops) {
  const std::string lanes = code.value("call i64 @llvm.ctpop.i64(i64 {})", code.running.wide);
  const std::string lacking = code.value("sub i64 {}, {}", kLanesThatPay, lanes);
  const std::string own = code.value("mul i64 {}, {}", lacking, ops);
  const std::string before = code.value("load i64, ptr %waste");
  code.statement("store i64 {}, ptr %waste", code.value("add i64 {}, {}", before, own));
}

std::string as_function(const Code& code) {
  return fmt::format(kFunction, fmt::arg("name", kRegionFunction), fmt::arg("width", code.width),
                     fmt::arg("first_way", offsetof(Frame, first_way)),
                     fmt::arg("waste", offsetof(Frame, waste)), fmt::arg("rows", offsetof(Frame, rows)),
                     fmt::arg("windows", offsetof(Frame, windows)),
                     fmt::arg("declarations", code.declarations()), fmt::arg("clearings", code.clearings()),
                     fmt::arg("body", code.text()));
}

}  // namespace kernspect::jit
