// Small text helpers for messages and names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/blob.hpp"

namespace kernspect {

// Whether every byte is from a space to a tilde.
bool is_plain_ascii(std::string_view text);

// `text` with control characters and invalid UTF-8 written as \xNN, so that a name from a file
// cannot drive the terminal.
std::string printable(std::string_view text);

// The same, for a message of several lines.
std::string printable_lines(std::string_view text);

// UTF-8 text as it would be from a clean file: without a byte order mark or trailing NULs, and
// converted if the mark says UTF-16. Throws, about the file `name`, if that mark is untrue.
Blob decode_text(const Blob& content, const std::string& name);

// The same for telling what a file is, perhaps from only its start. It ends at anything that is not valid.
Blob peek_text(const Blob& content);

// How many columns of a terminal `text` fills. A Japanese character fills two, and an accent none.
size_t width_of(std::string_view text);

// The longest start of `text` that fills at most `width` columns.
std::string_view cut_to_width(std::string_view text, size_t width);

// Each tab becomes four spaces.
std::string without_tabs(std::string_view text);

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// A whole decimal number, with nothing before or after it.
std::optional<uint64_t> parse_unsigned(std::string_view text);

// The same, but it may end in K, M, G or T: "512", "64K", "2G".
std::optional<uint64_t> parse_amount(std::string_view text);

// "1 kernel", "2 kernels".
std::string count_of(uint64_t count, std::string_view noun);

// "512 B", "1.5 MiB".
std::string human_size(uint64_t bytes);

// Up to `most` of `candidates` that a person who typed `wanted` may have meant, best first.
std::vector<std::string> near_names(std::string_view wanted, const std::vector<std::string>& candidates,
                                    size_t most);

// The one of `candidates` that `typed` is a slip of the keyboard for, if any.
std::optional<std::string> find_slip(std::string_view typed, const std::vector<std::string>& candidates);

// "; did you mean 'x'?", or nothing when no candidate is near.
std::string did_you_mean(std::string_view wanted, const std::vector<std::string>& candidates);

}  // namespace kernspect
