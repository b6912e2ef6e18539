// PTX among a program's strings. A string of C ends at a NUL, but those of Rust and Go run on into the next,
// so a module ends where it stops being PTX. Programs that generate PTX also hold pieces of it, such as a
// header alone or a kernel with `%s` in it. Text with no kernel is passed over. Text with a kernel that does
// not parse is named as unread, and is no error.
#include "formats/loose_ptx.hpp"

#include "formats/detect.hpp"
#include "ptx/scan.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kVersion = ".version";

bool starts_module(std::string_view text) {
  constexpr size_t kLongestHeader = 1024;
  text = text.substr(0, kLongestHeader);
  const size_t number = text.find_first_not_of(" \t", kVersion.size());
  return text.starts_with(kVersion) && number != text.npos && text[number] >= '1' && text[number] <= '9' &&
         ptx::peek_header(Blob(nullptr, as_bytes(text.substr(0, text.find('\0')))));
}

// Returns how far a module can reach: to the end of its string, or else to the `.version` of the next module
// in that string.
size_t find_limit(std::string_view data, size_t at) {
  constexpr std::string_view kStops(".\0", 2);
  for (at = data.find_first_of(kStops, at + 1); at != data.npos; at = data.find_first_of(kStops, at + 1)) {
    if (data[at] == '\0' || (data.substr(at).starts_with(kVersion) && starts_module(data.substr(at))))
      return at;
  }
  return data.size();
}

// Returns where the comments before `.version` start. They are kept, since they say which compiler wrote the
// module.
size_t find_start(std::string_view data, size_t lowest, size_t at) {
  constexpr size_t kLongestComments = 4096;
  const size_t from = std::max(lowest, at - std::min(at, kLongestComments));
  std::string_view before = data.substr(from, at - from);
  before.remove_prefix(before.rfind('\0') + 1);
  const size_t comment = before.find("//");
  if (comment == before.npos) return at;
  const size_t start = at - before.size() + comment;
  const ptx::Token first = ptx::Lexer(data.substr(start, at - start), {}).next();
  return first.kind == ptx::TokenKind::End ? start : at;
}

ptx::Module scan(std::string_view text) {
  return ptx::scan_module(Blob(nullptr, as_bytes(text)), "");
}

// Returns the text up to the end of the last function before the line `line`.
std::string_view cut_before(std::string_view text, uint32_t line) {
  size_t end = 0;
  for (uint32_t i = 0; i < line && end != text.npos; ++i) end = text.find('\n', end + (i == 0 ? 0 : 1));
  const size_t brace = text.substr(0, end).rfind("\n}");
  return text.substr(0, brace == text.npos ? 0 : brace + 2);
}

}  // namespace

uint64_t read_loose_ptx(const ByteReader& in, uint64_t lowest, uint64_t at, const Origin& origin,
                        CatalogBuilder& out) {
  const std::string_view data = as_text(in.bytes());
  if (!starts_module(data.substr(at))) return at;
  const size_t start = find_start(data, lowest, at);
  const std::string_view whole = data.substr(start, find_limit(data, at) - start);
  std::string_view text = whole;
  ptx::Module module = scan(text);
  if (const Diagnostic* error = first_error(module.diagnostics)) {
    text = cut_before(whole, error->place.line);
    module = scan(text);
  }
  const bool is_whole =
      first_error(module.diagnostics) == nullptr && whole.find(".entry", text.size()) == whole.npos;
  if (!is_whole && whole.find(".entry") != whole.npos) {
    out.add_unread(in.place(at), "this text has a PTX kernel, but does not parse; it may be a template",
                   origin);
  } else if (is_whole && !module.functions.empty()) {
    // Comments at the end belong to the next module, if there is one.
    if (start + whole.size() < data.size() && data[start + whole.size()] != '\0')
      text = text.substr(0, std::max(text.rfind('}') + 1, text.rfind(';') + 1));
    out.begin_fatbin();
    add_ptx(in.slice(start, text.size(), "PTX"), origin, out);
    return start + text.size();
  }
  return start + whole.size();
}

}  // namespace kernspect
