#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "base/stopwatch.hpp"
#include "base/text.hpp"

namespace kernspect::cli {
namespace {

std::FILE* results = stdout;
std::atomic<int> flush_failure = 0;  // stdio remembers that a write failed, but not why

void flush_output() {
  if (std::fflush(results) != 0) flush_failure = errno;
}

[[noreturn]] void fail_to_write(int cause) {
  throw Error(ErrorCode::WriteFailed, {}, "cannot write to standard output: {}", std::strerror(cause));
}

bool is_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return ::isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string with_style(std::string_view text, Style style, bool is_shown) {
  constexpr std::array<std::string_view, 7> kCodes = {"", "1", "2", "1;31", "32", "33", "36"};
  if (!is_shown || style == Style::Plain) return std::string(text);
  const char* no_colour = std::getenv("NO_COLOR");
  if (no_colour != nullptr && *no_colour != '\0') return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], text);
}

size_t terminal_width() {
  winsize size{};
  if (!output_is_terminal()) return SIZE_MAX;
  return ::ioctl(::fileno(results), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

std::string shortened(std::string text, size_t width) {
  constexpr size_t kNarrowest = 24;
  width = std::max(width, kNarrowest);
  if (width_of(text) <= width) return text;
  return std::string(cut_to_width(text, width - 1)) + "…";
}

std::string spell(const Cure& cure) {
  if (cure.kind == Cure::Kind::RawValue) return "its bytes, as hex:...";
  std::vector<std::string> words;
  for (std::string name : cure.names) {
    std::ranges::replace(name, '_', '-');
    words.push_back(cure.kind == Cure::Kind::Setting ? "--" + name : fmt::format("{}:{}", name, cure.value));
  }
  return join(words, " or ");
}

// Shows the part of the line around the column. Tabs become spaces, so that the caret lines up.
void print_caret(std::string line, uint32_t column) {
  constexpr size_t kReach = 100;
  std::ranges::replace(line, '\t', ' ');
  const size_t at = std::min<size_t>(column - 1, line.size());
  const size_t start = at > kReach ? at - kReach : 0;
  const std::string before = printable(line.substr(start, at - start));
  print_message(fmt::format("{}{}\n{}{}", before, printable(line.substr(at, kReach)),
                            std::string(width_of(before), ' '),
                            with_style("^", Style::Green, is_terminal(STDERR_FILENO))));
}

}  // namespace

void move_results_to_standard_error() {
  results = stderr;
}

bool has_lost_output() {
  return std::ferror(results) != 0;
}

bool output_is_terminal() {
  static const bool kIsTerminal = is_terminal(::fileno(results));
  return kIsTerminal;
}

void print(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), results) != text.size()) fail_to_write(errno);
}

void print_from_kernel(std::string_view text) {
  if (!output_is_terminal()) return print(text);
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, '\t')) parts.push_back(printable_lines(part));
  print(join(parts, "\t"));
}

void print_line(std::string_view text) {
  print(text);
  print("\n");
}

std::string styled(std::string_view text, Style style) {
  return with_style(text, style, output_is_terminal());
}

std::string fit_to_terminal(std::string text, size_t used) {
  return shortened(std::move(text), terminal_width() - std::min(terminal_width(), used));
}

void print_message(std::string_view text) {
  flush_output();
  const std::string line = fmt::format("{}{}\n", is_terminal(STDERR_FILENO) ? "\r\x1b[K" : "", text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void print_warning(std::string_view text) {
  print_diagnostic({.severity = Severity::Warning, .message = std::string(text)});
}

Diagnostics spelled_for_command_line(Diagnostics diagnostics) {
  for (Diagnostic& diagnostic : diagnostics) {
    const std::shared_ptr<const Cure> cure = std::move(diagnostic.cure);
    const size_t at = cure ? diagnostic.message.find(cure->text()) : std::string::npos;
    if (at != std::string::npos) diagnostic.message.replace(at, cure->text().size(), spell(*cure));
  }
  return diagnostics;
}

void print_diagnostic(const Diagnostic& diagnostic) {
  const bool is_error = diagnostic.severity == Severity::Error;
  const std::string_view word = is_error ? "error:" : "warning:";
  std::string text = printable_lines(to_string(spelled_for_command_line({diagnostic}).front()));
  if (diagnostic.place.file.empty()) text.insert(0, "kernspect: ");
  text.replace(text.find(word), word.size(),
               with_style(word, is_error ? Style::Red : Style::Yellow, is_terminal(STDERR_FILENO)));
  print_message(text);
  if (!diagnostic.source_line.empty()) print_caret(diagnostic.source_line, diagnostic.place.column);
}

void show_progress(uint64_t done, uint64_t total) {
  constexpr double kPatienceMs = 500;
  constexpr uint64_t kLogStep = 25;  // a log gets a few whole lines, and only for much longer work
  constexpr double kLogPatienceMs = 10'000;
  static const Stopwatch kStopwatch;
  static const bool kIsTerminal = is_terminal(STDERR_FILENO);
  static uint64_t shown = 0;
  const uint64_t exact = total == 0 ? 100 : done * 100 / total;
  const uint64_t percent = kIsTerminal ? exact : exact / kLogStep * kLogStep;
  if (kStopwatch.milliseconds() < (kIsTerminal ? kPatienceMs : kLogPatienceMs) ||
      std::exchange(shown, percent) == percent)
    return;
  const std::string line = fmt::format("reading {}: {}%", human_size(total), percent);
  if (!kIsTerminal) return print_message(line);
  std::fputs(("\r\x1b[K" + (done < total ? line : "")).c_str(), stderr);
}

void finish_output() {
  flush_output();
  if (has_lost_output()) fail_to_write(flush_failure != 0 ? flush_failure.load() : errno);
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    if (!is_plain_ascii(cell)) cell = printable(cell);
  }
  cells.resize(columns_.size());
  rows_.push_back(std::move(cells));
}

std::vector<size_t> Table::column_widths() const {
  std::vector<size_t> widths(columns_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (size_t i = 0; i < widths.size(); ++i) {
    if (widths[i] != 0) widths[i] = std::max(widths[i], columns_[i].title.size());
  }
  return widths;
}

void Table::append_row(const std::vector<std::string>& cells, const std::vector<size_t>& widths,
                       bool is_title, std::string& out) const {
  size_t used = indent_;
  size_t gap = indent_;  // owed before the next text, so that no line ends in spaces
  for (size_t i = 0; i < cells.size(); ++i) {
    if (widths[i] == 0) continue;
    const bool may_shorten = i + 1 == cells.size() && output_is_terminal();
    const std::string shorter = may_shorten ? fit_to_terminal(cells[i], used) : "";
    const std::string& text = may_shorten ? shorter : cells[i];
    const size_t padding = widths[i] - std::min(widths[i], width_of(text));
    const bool is_right = columns_[i].align == Align::Right;
    gap += is_right ? padding : 0;
    if (!text.empty()) out.append(std::exchange(gap, 0), ' ');
    if (!text.empty() && output_is_terminal()) {
      out += styled(text, is_title ? Style::Dim : columns_[i].style);
    } else {
      out += text;
    }
    gap += (is_right ? 0 : padding) + 2;
    used += widths[i] + 2;
  }
  out += '\n';
}

void Table::print() const {
  constexpr size_t kBatchBytes = size_t{1} << 16;
  if (rows_.empty()) return;
  const std::vector<size_t> widths = column_widths();
  std::vector<std::string> titles;
  for (const Column& column : columns_) titles.push_back(column.title);
  std::string batch;
  append_row(titles, widths, true, batch);
  for (const std::vector<std::string>& row : rows_) {
    append_row(row, widths, false, batch);
    if (batch.size() < kBatchBytes) continue;
    cli::print(batch);
    batch.clear();
  }
  cli::print(batch);
}

}  // namespace kernspect::cli
