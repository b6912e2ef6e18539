#include "report/source_text.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace kernspect {

std::vector<std::string> read_source_lines(const std::string& path) try {
  constexpr uint64_t kMostBytes = 4 << 20;
  constexpr auto kEndings =
      std::to_array<std::string_view>({".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp",
                                       ".hxx", ".inl", ".inc", ".hip", ".cl", ".py"});
  const std::filesystem::path real = std::filesystem::canonical(path);
  if (std::ranges::count(kEndings, real.extension().string()) == 0 ||
      std::filesystem::file_size(real) > kMostBytes)
    return {};
  const Blob text = decode_text(read_file(real), path);
  std::vector<std::string> lines;
  for (std::string_view line : split(text.text(), '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.emplace_back(line);
  }
  return lines;
} catch (const std::exception&) {
  return {};
}

}  // namespace kernspect
