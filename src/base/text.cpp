#include "base/text.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <numeric>

#include "base/error.hpp"

namespace kernspect {
namespace {

struct Character {
  int32_t code = -1;  // which stays negative for a byte that starts no valid character
  size_t length = 1;
};

Character first_character(std::string_view text) {
  Character character;
  const utf8proc_ssize_t length = utf8proc_iterate(as_bytes(text).data(), std::ssize(text), &character.code);
  if (length > 0) character.length = static_cast<size_t>(length);
  return character;
}

bool is_printable(int32_t code) {
  const bool reorders_line = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC && !reorders_line;
}

// The byte order mark tells iconv which order the text has. With a null `name`, invalid text is cut off in
// silence, and otherwise it is an error about that file.
std::string utf16_to_utf8(std::string_view content, const std::string* name) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", "UTF-16"), iconv_close);
  std::string text(content.size() / 2 * 3, '\0');
  char* in = const_cast<char*>(content.data());
  char* out = text.data();
  size_t unread = content.size();
  size_t room = text.size();
  iconv(converter.get(), &in, &unread, &out, &room);
  // One byte is left where a tool has ended the file with a NUL or a newline.
  if (unread > 1 && name != nullptr) {
    throw Error(ErrorCode::InvalidFormat, {.file = *name, .offset = content.size() - unread},
                "this text is marked as UTF-16, but is not valid UTF-16");
  }
  text.resize(text.size() - room);
  return text;
}

Blob clean_text(const Blob& content, const std::string* name) {
  const bool is_utf16 = content.text().starts_with("\xfe\xff") || content.text().starts_with("\xff\xfe");
  const Blob decoded = is_utf16 ? Blob::from_string(utf16_to_utf8(content.text(), name)) : content;
  std::string_view text = decoded.text();
  while (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  // Some editors end a file with Ctrl-Z, and one that saves a NUL-terminated file adds a newline.
  constexpr std::string_view kPadding("\0\x1a\r\n \t", 6);
  const size_t content_end = text.find_last_not_of(kPadding) + 1;
  text = text.substr(0, text.find_first_of(kPadding.substr(0, 2), content_end));
  return decoded.share(as_bytes(text));
}

// Returns the Levenshtein distance, except that swapping two neighbours counts as one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> current(b.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(current);
    current[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, replace});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) current[j] = std::min(current[j], before[j - 2] + 1);
    }
  }
  return current.back();
}

// Ranks a candidate, with lower being nearer, or returns nothing if it is too far. Misspellings come before
// names that merely contain what was typed.
std::optional<size_t> nearness(std::string_view wanted, std::string_view candidate) {
  const size_t allowed = std::clamp<size_t>((wanted.size() + 1) / 3, 1, 6);
  const size_t length_gap =
      std::max(wanted.size(), candidate.size()) - std::min(wanted.size(), candidate.size());
  if (length_gap <= allowed) {
    const size_t distance = edit_distance(wanted, candidate);
    if (distance <= allowed && distance < wanted.size()) return distance;
  }
  const bool contains = wanted.size() >= 3 && candidate.find(wanted) != std::string_view::npos;
  const bool is_start = candidate.size() >= 4 && wanted.starts_with(candidate);
  if (contains || is_start) return allowed + length_gap;
  return std::nullopt;
}

}  // namespace

bool is_plain_ascii(std::string_view text) {
  // The names in a library come to many megabytes, so this tests eight bytes at a time, with no branch to
  // leave early. The top bit of a byte of `flags` ends up set if some byte is 0x80 or more, is below a space,
  // or is 0x7f.
  constexpr uint64_t kEachByte = 0x0101010101010101;
  uint64_t flags = 0;
  for (size_t at = 0; at < text.size(); at += sizeof flags) {
    uint64_t word = kEachByte * ' ';
    if (text.size() - at >= sizeof word) {
      std::memcpy(&word, &text[at], sizeof word);
    } else {
      std::memcpy(&word, &text[at], text.size() - at);
    }
    flags |= word | (word - kEachByte * ' ') | (word + kEachByte);
  }
  return (flags & kEachByte * 0x80) == 0;
}

std::string printable(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character next = first_character(text);
    if (is_printable(next.code)) {
      result += text.substr(0, next.length);
    } else {
      result += fmt::format("\\x{:02x}", fmt::join(as_bytes(text).first(next.length), "\\x"));
    }
    text.remove_prefix(next.length);
  }
  return result;
}

size_t width_of(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  size_t width = 0;
  for (Character next; !text.empty(); text.remove_prefix(next.length)) {
    next = first_character(text);
    width += static_cast<size_t>(next.code < 0 ? 1 : utf8proc_charwidth(next.code));
  }
  return width;
}

std::string_view cut_to_width(std::string_view text, size_t width) {
  size_t end = 0;
  for (size_t used = 0; end < text.size();) {
    const size_t length = first_character(text.substr(end)).length;
    used += width_of(text.substr(end, length));
    if (used > width) break;
    end += length;
  }
  return text.substr(0, end);
}

Blob decode_text(const Blob& content, const std::string& name) {
  return clean_text(content, &name);
}

Blob peek_text(const Blob& content) {
  return clean_text(content, nullptr);
}

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
}

std::string without_tabs(std::string_view text) {
  std::string spaced;
  for (const char c : text) spaced.append(c == '\t' ? 4 : 1, c == '\t' ? ' ' : c);
  return spaced;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<uint64_t> parse_amount(std::string_view text) {
  const size_t suffix = text.empty() ? std::string_view::npos : std::string_view("KMGT").find(text.back());
  if (suffix == std::string_view::npos) return parse_unsigned(text);
  const std::optional<uint64_t> count = parse_unsigned(text.substr(0, text.size() - 1));
  const size_t shift = 10 * (suffix + 1);
  if (!count || *count > UINT64_MAX >> shift) return std::nullopt;
  return *count << shift;
}

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string human_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::vector<std::string> near_names(std::string_view wanted, const std::vector<std::string>& candidates,
                                    size_t most) {
  const std::string lower = to_lower(wanted);
  std::vector<std::pair<size_t, std::string_view>> ranked;
  for (const std::string& candidate : candidates) {
    if (const std::optional<size_t> rank = nearness(lower, to_lower(candidate)))
      ranked.emplace_back(*rank, candidate);
  }
  std::ranges::sort(ranked);
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(most, ranked.size()); ++i) names.emplace_back(ranked[i].second);
  return names;
}

std::optional<std::string> find_slip(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string lower = to_lower(typed);
  const size_t allowed = lower.size() <= 4 ? 1 : 2;
  for (const std::string& candidate : near_names(typed, candidates, 1)) {
    if (edit_distance(lower, to_lower(candidate)) <= allowed) return candidate;
  }
  return std::nullopt;
}

std::string did_you_mean(std::string_view wanted, const std::vector<std::string>& candidates) {
  const std::vector<std::string> near = near_names(wanted, candidates, 1);
  return near.empty() ? "" : fmt::format("; did you mean '{}'?", near[0]);
}

}  // namespace kernspect
