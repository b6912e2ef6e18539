#include "ptx/token_stream.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

namespace kernspect::ptx {

void TokenStream::fail_missing(char symbol, std::string_view context) const {
  // A missing semicolon belongs to the line that lacks it, not to the next one.
  if (symbol == ';' && previous_.position.line < current_.position.line && !at(TokenKind::Invalid)) {
    const auto end = static_cast<uint32_t>(previous_.position.offset + previous_.text.size());
    fail({end, previous_.position.line}, "expected ';' {}, but found {}", context, describe_current());
  }
  fail_expected(fmt::format("'{}' {}", symbol, context));
}

void TokenStream::skip_statement() {
  while (!at(TokenKind::End) && !take().is(';')) {
  }
}

std::string TokenStream::describe_current() const {
  constexpr size_t kLongestShown = 60;
  if (at(TokenKind::End)) return "the end of the file";
  if (at(TokenKind::Invalid)) {
    if (current_.text.starts_with("/*")) return "a comment that never ends";
    if (current_.text.starts_with('"')) return "a string that never ends";
    if (current_.text == "#") return "a preprocessor directive; run the file through cpp first";
  }
  return fmt::format("'{}'", printable(current_.text.substr(0, kLongestShown)));
}

void TokenStream::fail_expected(std::string_view what) const {
  const bool is_cut_short = at(TokenKind::End) && !previous_.text.empty();
  fail(is_cut_short ? previous_.position : current_.position, "expected {}, but found {}", what,
       describe_current());
}

void TokenStream::check_depth(size_t depth) const {
  if (depth <= value_of(Limit::PtxNesting)) return;
  throw Error(module_->diagnose(current_.position, "this is nested too deeply; " + explain(Limit::PtxNesting),
                                ErrorCode::LimitExceeded));
}

Diagnostic unknown_directive(const Module& module, const Token& directive) {
  return module.diagnose(directive.position, fmt::format("unknown directive '{}'", directive.text),
                         ErrorCode::PtxSyntax,
                         module.version > kNewestVersion ? Severity::Warning : Severity::Error);
}

}  // namespace kernspect::ptx
