// Results go to standard output and messages to standard error. Only a terminal gets colour,
// shortened names and progress, so that what a program reads is always whole and plain.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace kernspect::cli {

enum class Style : uint8_t { Plain, Bold, Dim, Red, Green, Yellow, Cyan };

// Keeps standard output free for a file's bytes. Requires: nothing has been printed yet.
void move_results_to_standard_error();

bool has_lost_output();

// These throw once output is lost, as on a full disk or a closed pipe.
void print(std::string_view text);
void print_line(std::string_view text);

// Prints what a kernel has printed. On a terminal, newlines and tabs stay, but no other control character
// gets through.
void print_from_kernel(std::string_view text);

// Returns `text` in that style if standard output takes colour, and otherwise as it is.
std::string styled(std::string_view text, Style style);
bool output_is_terminal();

// Returns `text`, cut short if it would not fit a terminal's line after `used` columns.
std::string fit_to_terminal(std::string text, size_t used);

void print_message(std::string_view text);
void print_warning(std::string_view text);

// The library names a cure as its APIs do. This puts a flag or an argument's syntax in that place.
Diagnostics spelled_for_command_line(Diagnostics diagnostics);

// Prints a diagnostic, with its source line and a caret.
void print_diagnostic(const Diagnostic& diagnostic);

// Shows a percentage once the work has taken long enough to wonder about.
void show_progress(uint64_t done, uint64_t total);

// Throws if any output was lost, as on a full disk.
void finish_output();

class Table {
 public:
  enum class Align : uint8_t { Left, Right };

  struct Column {
    std::string title;
    Align align = Align::Left;
    Style style = Style::Plain;
  };

  // The last column gives way when a terminal is too narrow.
  explicit Table(std::vector<Column> columns, size_t indent = 0)
      : columns_(std::move(columns)), indent_(indent) {}

  void add(std::vector<std::string> cells);

  // Columns with nothing in them are left out.
  void print() const;

 private:
  std::vector<size_t> column_widths() const;
  void append_row(const std::vector<std::string>& cells, const std::vector<size_t>& widths, bool is_title,
                  std::string& out) const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
  size_t indent_;
};

template <class T>
std::string or_dash(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "-";
}

}  // namespace kernspect::cli
