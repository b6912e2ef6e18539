// Small text helpers for messages and names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/blob.hpp"

namespace kernspect {

// Returns true if every byte is printable ASCII, from a space to a tilde.
bool is_plain_ascii(std::string_view text);

// Returns `text` with control characters and invalid UTF-8 written as \xNN, so that a name from a file cannot
// drive the terminal.
std::string printable(std::string_view text);

// As printable(), but keeps the newlines.
std::string printable_lines(std::string_view text);

// Returns a file's text as clean UTF-8. A byte order mark and trailing NULs are dropped, and the text is
// converted if the mark says UTF-16. Throws, about the file `name`, if such text is not valid UTF-16.
Blob decode_text(const Blob& content, const std::string& name);

// As decode_text(), but never throws, and stops at invalid UTF-16. It is for telling what a file is, perhaps
// from only its start.
Blob peek_text(const Blob& content);

// Returns how many columns of a terminal `text` fills. A Japanese character fills two, and an accent none.
size_t width_of(std::string_view text);

// Returns the longest start of `text` that fills at most `width` columns.
std::string_view cut_to_width(std::string_view text, size_t width);

// Replaces each tab with four spaces.
std::string without_tabs(std::string_view text);

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// Parses a whole decimal number, with nothing before or after it.
std::optional<uint64_t> parse_unsigned(std::string_view text);

// As parse_unsigned(), but the number may end in K, M, G or T, which are powers of 1,024.
std::optional<uint64_t> parse_amount(std::string_view text);

// Returns a count with its noun, such as "1 kernel" or "2 kernels".
std::string count_of(uint64_t count, std::string_view noun);

// Returns a size such as "512 B" or "1.5 MiB".
std::string human_size(uint64_t bytes);

// Returns up to `most` of `candidates` that a person who typed `wanted` may have meant, best first.
std::vector<std::string> near_names(std::string_view wanted, const std::vector<std::string>& candidates,
                                    size_t most);

// Returns the candidate that `typed` is a misspelling of, if there is one. This is stricter than
// near_names().
std::optional<std::string> find_slip(std::string_view typed, const std::vector<std::string>& candidates);

// Returns "; did you mean 'x'?", or "" if no candidate is near.
std::string did_you_mean(std::string_view wanted, const std::vector<std::string>& candidates);

}  // namespace kernspect
