#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <numeric>

namespace kernspect {
namespace {

// The length of the printable UTF-8 character that starts `text`, or 0 if there is none.
size_t printable_length(std::string_view text) {
  const Bytes bytes = as_bytes(text);
  const uint8_t lead = bytes[0];
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (bytes.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((bytes[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (bytes[i] & 0x3fU);
  }
  // 0x80 to 0x9f are controls too; the other bounds refuse over-long forms.
  constexpr std::array<uint32_t, 5> kLowest = {0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders_line = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= kLowest[length] && code <= 0x10ffff && !surrogate && !reorders_line ? length : 0;
}

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const unsigned trailing = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xff80U >> trailing) | (code >> (6 * trailing)));
  for (unsigned i = trailing; i-- > 0;) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
}

std::string utf16_to_utf8(Bytes bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    return big_endian ? bytes[at] << 8 | bytes[at + 1] : bytes[at + 1] << 8 | bytes[at];
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if ((code & 0xfc00) == 0xd800 && at + 3 < bytes.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

// Edits, counting a swap of two neighbours as one.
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

// Lower is nearer. Slips of the keyboard come before names that merely contain what was typed.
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
  // Eight bytes at a time, and with no early exit: the names in a library come to many megabytes.
  constexpr uint64_t kEachByte = 0x0101010101010101;
  uint64_t flags = 0;
  for (size_t at = 0; at < text.size(); at += sizeof flags) {
    uint64_t word = kEachByte * ' ';
    text.size() - at >= sizeof word ? std::memcpy(&word, &text[at], sizeof word)
                                    : std::memcpy(&word, &text[at], text.size() - at);
    flags |= word | (word - kEachByte * ' ') | (word + kEachByte);  // 0x80 and up, below a space, 0x7f
  }
  return (flags & kEachByte * 0x80) == 0;
}

std::string printable(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 1) {
      result += text[0];
    } else if (length > 1) {
      result += text.substr(0, length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

Blob decode_text(const Blob& content) {
  Blob decoded = content;
  const bool big_endian = content.text().starts_with("\xfe\xff");
  if (big_endian || content.text().starts_with("\xff\xfe")) {
    decoded = Blob::from_string(utf16_to_utf8(content.bytes(), big_endian));
  }
  std::string_view text = decoded.text();
  while (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  // Some editors end a file with Ctrl-Z, and one that saves a NUL-terminated file adds a newline.
  constexpr std::string_view kPadding("\0\x1a\r\n \t", 6);
  const size_t content_end = text.find_last_not_of(kPadding) + 1;
  text = text.substr(0, text.find_first_of(kPadding.substr(0, 2), content_end));
  return decoded.share(as_bytes(text));
}

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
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
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i != 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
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
