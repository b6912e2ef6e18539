#include "ptx/source_lines.hpp"

#include "ptx/validate.hpp"

namespace kernspect::ptx {
namespace {

SourceLine parse_numbers(TokenStream& in) {
  return {.file = static_cast<uint32_t>(parse_integer_literal(in, "a file number")),
          .line = static_cast<uint32_t>(parse_integer_literal(in, "a line number")),
          .column = static_cast<uint32_t>(parse_integer_literal(in, "a column number"))};
}

}  // namespace

void SourceLines::parse_location(TokenStream& in) {
  current_ = parse_numbers(in);
  std::string_view function_label;
  std::optional<SourceLine> caller;
  while (in.accept(',')) {
    if (in.accept("function_name")) {
      function_label = in.take().text;
      parse_addend(in);
    } else if (in.accept("inlined_at")) {
      if (const std::optional<Diagnostic> problem =
              check_directive(in.module(), "inlined_at", in.previous().position))
        throw Error(*problem);
      caller = parse_numbers(in);
    } else {
      in.fail_expected("'function_name' or 'inlined_at'");
    }
  }
  if (!caller || !keeps_calls_) {
    inlined_at_.erase(key_of(current_));
    return;
  }
  if (const auto outer = inlined_at_.find(key_of(*caller)); outer != inlined_at_.end())
    caller->inlined = outer->second;
  current_.inlined = inlined_at_[key_of(current_)] = static_cast<uint32_t>(body_.inlined_calls.size());
  body_.inlined_calls.push_back({function_label, *caller});
}

}  // namespace kernspect::ptx
