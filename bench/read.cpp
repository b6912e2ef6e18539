// The part of bench/read.py that needs to be inside one process. Each job prints its fastest time in seconds.
//
//   bench_read open FILE                 the headers, and the search for stray fatbins
//   bench_read decompress FILE [ARCH]    every cubin, on every core, and nothing else
//   bench_read lex FILE                  one pass of the PTX lexer
//   bench_read inspect FILE              open, validate and analyse, as a program that loads a kernel does
#include <algorithm>
#include <cstdio>
#include <limits>

#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "loader/binary.hpp"
#include "ptx/lexer.hpp"

namespace kernspect {
namespace {

double fastest_seconds(const std::function<void()>& work) {
  constexpr int kFewestRuns = 3;
  constexpr double kShortestMs = 300;
  const Stopwatch all;
  double fastest = std::numeric_limits<double>::infinity();
  for (int run = 0; run < kFewestRuns || all.milliseconds() < kShortestMs; ++run) {
    const Stopwatch one;
    work();
    fastest = std::min(fastest, one.milliseconds());
  }
  return fastest / 1000;
}

void decompress_cubins(const Binary& binary) {
  std::vector<const Image*> images = binary.images();
  std::ranges::sort(images, std::greater(), &Image::size);
  parallel_for(images.size(), 0, [&](size_t i) { binary.content_of(*images[i]); });
}

void lex(std::string_view text) {
  ptx::Lexer lexer(text, {});
  ptx::Token token;
  do {
    lexer.read(token);
  } while (token.kind != ptx::TokenKind::End);
}

void inspect(const std::string& path) {
  const Inspection inspection = Binary::open(path, {}).inspect({});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
}

double measure(std::string_view job, const std::string& path, std::string_view arch) {
  if (job == "open") return fastest_seconds([&] { Binary::open(path, {}); });
  if (job == "inspect") return fastest_seconds([&] { inspect(path); });
  if (job == "lex") return fastest_seconds([text = read_file(path)] { lex(text.text()); });
  if (job != "decompress") throw Error(ErrorCode::InvalidArgument, {}, "there is no job '{}'", job);
  const Binary binary = Binary::open(path, {.arch = parse_target(arch), .kind = ImageKind::Cubin});
  return fastest_seconds([&] { decompress_cubins(binary); });
}

}  // namespace
}  // namespace kernspect

int main(int count, char** words) try {
  if (count < 3) throw std::invalid_argument("usage: bench_read open|decompress|lex|inspect FILE [ARCH]");
  std::printf("%.9f\n", kernspect::measure(words[1], words[2], count > 3 ? words[3] : ""));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
