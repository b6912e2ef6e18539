// Reads the notation that form.hpp describes. The text is our own, so a slip in it is only asserted.
#include "ptx/form.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <charconv>
#include <map>
#include <mutex>

#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

enum class BlockKind : uint8_t { Sets, Rules, Declarations, Forms, Slips };

struct Block {
  BlockKind kind;
  std::string_view opcodes;
  std::string_view text;
};

constexpr auto kBlocks = std::to_array<Block>({
#define SETS(text) {BlockKind::Sets, "", text},
#define RULES(text) {BlockKind::Rules, "", text},
#define DECLARATIONS(text) {BlockKind::Declarations, "", text},
#define FORMS(opcodes, text) {BlockKind::Forms, #opcodes, text},
#define SLIPS(opcodes, text) {BlockKind::Slips, #opcodes, text},
#include "ptx/forms/arithmetic.def"
#include "ptx/forms/async.def"
#include "ptx/forms/common.def"
#include "ptx/forms/control.def"
#include "ptx/forms/conversion.def"
#include "ptx/forms/matrix.def"
#include "ptx/forms/memory.def"
#include "ptx/forms/slips.def"
#include "ptx/forms/texture.def"
#undef SETS
#undef RULES
#undef DECLARATIONS
#undef FORMS
#undef SLIPS
});

constexpr auto kEnumerators = std::to_array<std::string_view>({
#define OPCODE(id, ...) #id,
#include "ptx/opcodes.def"
#undef OPCODE
});

using Parts = std::vector<std::string_view>;

Parts nonempty_parts(std::string_view text, char separator) {
  Parts parts = split(text, separator);
  std::erase_if(parts, [](std::string_view part) { return trim(part).empty(); });
  return parts;
}

// Removes `mark` from the front of `text`, and says whether it was there.
bool accept(std::string_view& text, std::string_view mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(mark.size());
  return true;
}

std::optional<int64_t> accept_number(std::string_view& text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text = {end, text.end()};
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

std::string_view members_of(std::string_view set) {
  static const std::map<std::string_view, std::string_view> kSets = [] {
    std::map<std::string_view, std::string_view> sets;
    for (const Block& block : kBlocks) {
      if (block.kind != BlockKind::Sets) continue;
      for (const std::string_view line : nonempty_parts(block.text, '\n')) {
        const Parts words = nonempty_parts(line, ' ');
        sets.emplace(words.front(), words.back());
      }
    }
    return sets;
  }();
  return kSets.at(set);
}

void add_shapes(std::string_view pattern, std::vector<std::string>& choices) {
  const size_t first = pattern.find('#');
  const size_t last = pattern.rfind('#');
  for (uint32_t n = 8; n <= 256; n += 8) {
    if (first == last || n <= 24 || n % 16 == 0)
      choices.push_back(fmt::format("{}{}{}", pattern.substr(0, first), n, pattern.substr(last + 1)));
  }
}

void add_choices(std::string_view text, std::vector<std::string>& choices) {
  for (std::string_view choice : split(text, '|')) {
    if (accept(choice, "$")) {
      add_choices(members_of(choice), choices);
    } else if (choice.find('#') != std::string_view::npos) {
      add_shapes(choice, choices);
    } else {
      choices.emplace_back(choice);
    }
  }
}

WordSlot parse_slot(std::string_view text) {
  WordSlot slot;
  slot.is_first = accept(text, "^");
  slot.is_negated = accept(text, "!");
  slot.is_optional = text.ends_with('?');
  add_choices(text.substr(0, text.find('?')), slot.choices);
  slot.kind = kind_of_word(slot.choices.front());
  return slot;
}

std::vector<WordSlot> parse_slots(std::string_view text) {
  std::vector<WordSlot> slots;
  for (const std::string_view word : nonempty_parts(text, ' ')) slots.push_back(parse_slot(word));
  return slots;
}

void accept_values(std::string_view& text, OperandForm& operand) {
  do {
    ValueRange& range = operand.values.emplace_back();
    range.lowest = range.highest = accept_number(text).value_or(0);
    if (accept(text, "..")) range.highest = accept_number(text).value_or(0);
    if (accept(text, "%")) range.step = accept_number(text).value_or(1);
  } while (accept(text, "/"));
  accept(text, ")");
}

void accept_count(std::string_view& text, OperandForm& operand) {
  operand.count = static_cast<uint32_t>(accept_number(text).value_or(1));
  if (text.empty() || std::string_view("vxABCHnogeEp").find(text.front()) == std::string_view::npos) return;
  operand.count_letter = text.front();
  text.remove_prefix(1);
}

void accept_mark(std::string_view& text, OperandForm& operand) {
  const char mark = text.front();
  text.remove_prefix(1);
  switch (mark) {
    case '+': operand.may_be_wider = true; break;
    case '&': operand.may_be_symbol = true; break;
    case '_': operand.may_be_sink = true; break;
    case '-': operand.may_be_negated = true; break;
    case '?': operand.is_optional = true; break;
    case '|': operand.predicate = accept(text, "|") ? Presence::Required : Presence::Allowed; break;
    case '%': operand.selector = accept(text, "%") ? Presence::Required : Presence::Allowed; break;
    case '(': accept_values(text, operand); break;
    case '*': accept_count(text, operand); break;
    case '<': operand.condition = parse_slot(std::exchange(text, {})); break;
    default: assert(mark == 'W' || (mark >= '0' && mark <= '4')); operand.own_type = mark;
  }
}

OperandForm parse_operand_form(std::string_view text) {
  OperandForm operand{.role = text.front()};
  text.remove_prefix(1);
  if (text.starts_with('.')) {
    const std::string_view name = text.substr(0, text.find_first_of("+&_-?|%(*<"));
    operand.type = find_type(name).value_or(Type::None);
    assert(operand.type != Type::None);
    text.remove_prefix(name.size());
  }
  while (!text.empty()) accept_mark(text, operand);
  return operand;
}

// Returns the words of a line with and without its group in brackets, or just as they are if it has none.
std::vector<std::string> expand_group(std::string_view words) {
  const size_t open = words.find('[');
  if (open == std::string_view::npos) return {std::string(words)};
  const size_t close = words.find(']');
  const std::string_view before = words.substr(0, open);
  const std::string_view after = words.substr(close + 1);
  return {fmt::format("{}{}", before, after),
          fmt::format("{}{}{}", before, words.substr(open + 1, close - open - 1), after)};
}

OperandSlip parse_operand_slip(std::string_view line, Checking checking) {
  const size_t colon = line.rfind(':');
  OperandSlip slip{.slots = parse_slots(line.substr(0, colon)), .checking = checking};
  for (const std::string_view word : nonempty_parts(line.substr(colon + 1), ' '))
    slip.positions.push_back(parse_unsigned(word).value_or(0));
  return slip;
}

void add_line(std::string_view line, OpcodeForms& table) {
  const size_t needs_at = std::min(line.find_first_of("@~"), line.size());
  const Needs needs = parse_needs(line.substr(needs_at));
  line = line.substr(0, needs_at);
  if (accept(line, "  if ")) return table.rules.push_back({parse_slots(line), needs});
  if (accept(line, "  never ")) return table.rules.push_back({parse_slots(line), std::nullopt});
  if (accept(line, "  ignore ")) return add_choices(line, table.ignored.choices);
  if (accept(line, "  repeat ")) return add_choices(line, table.repeatable.choices);
  if (accept(line, "  sized "))
    return table.operand_slips.push_back(parse_operand_slip(line, Checking::SizeOnly));
  if (accept(line, "  unchecked "))
    return table.operand_slips.push_back(parse_operand_slip(line, Checking::None));

  const size_t colon = line.find(" :");
  std::vector<OperandForm> operands;
  if (colon == std::string_view::npos) {
    operands = table.forms.back().operands;
  } else {
    for (const std::string_view word : nonempty_parts(line.substr(colon + 2), ' '))
      operands.push_back(parse_operand_form(word));
  }
  for (const std::string& words : expand_group(line.substr(0, colon)))
    table.forms.push_back({parse_slots(words), operands, needs});
}

template <class Predicate>
OpcodeForms read_blocks(const Predicate& is_wanted) {
  OpcodeForms table;
  for (const Block& block : kBlocks) {
    if (!is_wanted(block)) continue;
    const size_t first = table.forms.size();
    for (const std::string_view line : nonempty_parts(block.text, '\n')) add_line(line, table);
    for (Form& form : std::span(table.forms).subspan(first)) form.is_slip = block.kind == BlockKind::Slips;
  }
  return table;
}

}  // namespace

WordKind kind_of_word(std::string_view word) {
  const std::string dotted = fmt::format(".{}", word);
  if (find_type(dotted)) return WordKind::Type;
  if (find_space(dotted)) return WordKind::Space;
  return word == "row" || word == "col" ? WordKind::Layout : WordKind::Free;
}

bool WordSlot::takes(std::string_view word) const {
  return std::ranges::find(choices, word) != choices.end();
}

const OpcodeForms& forms_of(Opcode opcode) {
  struct Entry {
    std::once_flag is_read;
    OpcodeForms table;
  };
  static std::array<Entry, kEnumerators.size()> entries;
  Entry& entry = entries[static_cast<size_t>(opcode)];
  std::call_once(entry.is_read, [&entry, name = kEnumerators[static_cast<size_t>(opcode)]] {
    entry.table = read_blocks([name](const Block& block) {
      return block.kind == BlockKind::Rules || (block.opcodes.find(name) != std::string_view::npos &&
                                                std::ranges::count(split(block.opcodes, ' '), name) > 0);
    });
  });
  return entry.table;
}

const Needs* needs_of_directive(std::string_view word) {
  static const OpcodeForms kTable =
      read_blocks([](const Block& block) { return block.kind == BlockKind::Declarations; });
  for (const WordRule& rule : kTable.rules) {
    if (rule.needs && rule.slots.front().takes(word)) return &*rule.needs;
  }
  return nullptr;
}

}  // namespace kernspect::ptx
