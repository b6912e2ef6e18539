#include "sidecar/dialect.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernspect {

WrittenType parse_written_type(std::string_view text) {
  const auto stars = std::ranges::count(text, '*');
  std::string spaced(text);
  std::ranges::replace(spaced, '*', ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, ' ')) {
    if (!word.empty() && word != "const" && word != "volatile" && word != "__restrict__")
      words.emplace_back(word);
  }
  return {stars > 0, stars > 1 ? std::nullopt : parse_scalar_type(join(words, " "))};
}

}  // namespace kernspect
