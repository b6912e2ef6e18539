#include "ptx/spelling.hpp"

#include <algorithm>
#include <deque>

#include "base/name_map.hpp"
#include "base/per_thread.hpp"
#include "base/text.hpp"
#include "ptx/operand_lists.hpp"

namespace kernspect::ptx {
namespace {

struct Word {
  std::string_view text;
  WordKind kind = WordKind::Free;
  bool is_first = false;
};

using Words = std::vector<Word>;

// How far an instruction's words are from one form.
struct Misfit {
  std::vector<Word> extra;
  std::vector<const WordSlot*> missing;

  // Returns 0 for a perfect fit. A wrong type weighs most, since the types say most about which form was
  // meant.
  size_t cost() const {
    constexpr size_t kTypeWeight = 8;
    const auto types = static_cast<size_t>(std::ranges::count(extra, WordKind::Type, &Word::kind));
    return 3 * extra.size() + 2 * missing.size() + kTypeWeight * types;
  }
};

Misfit compare(const Words& words, const Form& form) {
  Misfit misfit;
  std::vector<bool> is_filled(form.slots.size());
  std::array<size_t, 4> next_of_kind = {};
  for (const Word& word : words) {
    size_t& next = next_of_kind[static_cast<size_t>(word.kind)];
    size_t at = next;
    const auto fits = [&](const WordSlot& slot) {
      return slot.takes(word.text) && (!slot.is_first || word.is_first);
    };
    while (at < form.slots.size() && (is_filled[at] || !fits(form.slots[at]))) ++at;
    if (at == form.slots.size()) {
      misfit.extra.push_back(word);
      continue;
    }
    is_filled[at] = true;
    if (word.kind != WordKind::Free) next = at;
  }
  for (size_t i = 0; i < form.slots.size(); ++i) {
    if (!is_filled[i] && !form.slots[i].is_optional) misfit.missing.push_back(&form.slots[i]);
  }
  return misfit;
}

// Returns a list such as ".rn, .rz or .rm".
std::string list_words(const std::vector<std::string>& words) {
  constexpr size_t kMostListed = 8;
  std::string text;
  for (size_t i = 0; i < std::min(words.size(), kMostListed); ++i) {
    if (i > 0) text += i + 1 == words.size() ? " or " : ", ";
    text += "." + words[i];
  }
  return words.size() > kMostListed ? text + " or the like" : text;
}

class Matcher {
 public:
  explicit Matcher(const Instruction& instruction)
      : instruction_(instruction), text_(printable(instruction.text)), table_(forms_of(instruction.opcode)) {}

  Spelling match() {
    if (read_words()) match_forms();
    if (result_.problem.empty()) apply_rules();
    if (result_.problem.empty()) add_loosened_lists();
    return std::move(result_);
  }

 private:
  // Collects the words that are not part of the opcode's name. ptxas takes that whole name for one word, so
  // this returns false if another comes between its parts.
  bool read_words() {
    constexpr size_t kMostWords = 32;
    const OpcodeInfo& info = instruction_.info();
    const bool is_barrier = info.name.starts_with("bar") && info.words.size() == 1;  // Its .cta comes second.
    const bool ends_in_modifier = info.name.starts_with("griddepcontrol");
    size_t named = 0;
    Lexer lexer(instruction_.text, {});
    lexer.next();
    for (Token token = lexer.next(); token.kind != TokenKind::End && words_.size() < kMostWords;
         token = lexer.next()) {
      if (named < info.words.size() && token.text == info.words[named]) {
        ++named;
      } else if (is_barrier && token.text == ".cta" ? named == 0
                                                    : ends_in_modifier || named == info.words.size()) {
        add_word(token.text.substr(1));
      } else {
        result_.problem = fmt::format("'{}' must start with '{}'", text_, info.name);
        return false;
      }
    }
    return true;
  }

  void add_word(std::string_view word) {
    if (table_.repeatable.takes(word) && std::ranges::count(words_, word, &Word::text) > 0) return;
    words_.push_back({word, kind_of_word(word), words_.empty()});
  }

  void add_lists(const Form& form, const Words& words) {
    std::vector<std::string_view> texts;
    for (const Word& word : words) texts.push_back(word.text);
    const size_t first = result_.lists.size();
    add_operand_lists(form, instruction_, texts, result_.lists);
    for (OperandList& list : std::span(result_.lists).subspan(first))
      list.is_slip = form.is_slip || words.size() < words_.size();
  }

  void match_forms() {
    std::vector<Misfit> nearest;
    bool is_current = false;
    for (const Form& form : table_.forms) {
      Misfit misfit = compare(words_, form);
      if (misfit.cost() == 0) {
        add_lists(form, words_);
        is_current |= !form.needs.is_withdrawn;
        continue;
      }
      if (form.needs.is_withdrawn || form.is_slip) continue;
      if (!nearest.empty() && misfit.cost() < nearest.front().cost()) nearest.clear();
      if (nearest.empty() || misfit.cost() == nearest.front().cost()) nearest.push_back(std::move(misfit));
    }
    if (is_current || nearest.empty()) return;
    if (result_.lists.empty()) match_without_ignored_words();
    if (result_.lists.empty()) {
      result_.problem = explain(nearest);
    } else {
      result_.advice = explain(nearest);
    }
  }

  // Tries the forms again without the words that ptxas ignores. Such a word may also have a proper place in
  // the form, so each is left out alone before all are.
  void match_without_ignored_words() {
    const auto is_ignored = [this](const Word& word) { return table_.ignored.takes(word.text); };
    const auto match_words = [this](const Words& words) {
      for (const Form& form : table_.forms) {
        if (compare(words, form).cost() == 0) add_lists(form, words);
      }
    };
    for (size_t i = 0; i < words_.size(); ++i) {
      if (!is_ignored(words_[i])) continue;
      Words rest = words_;
      rest.erase(rest.begin() + static_cast<ptrdiff_t>(i));
      match_words(rest);
    }
    Words rest = words_;
    if (result_.lists.empty() && std::erase_if(rest, is_ignored) > 1) match_words(rest);
  }

  bool is_in_some_form(std::string_view word) const {
    return std::ranges::any_of(table_.forms, [word](const Form& form) {
      return !form.is_slip &&
             std::ranges::any_of(form.slots, [word](const WordSlot& slot) { return slot.takes(word); });
    });
  }

  std::string explain(const std::vector<Misfit>& nearest) const {
    for (const Word& word : words_) {
      if (is_in_some_form(word.text)) continue;
      return fmt::format("'{}' does not take {}.{}", instruction_.info().name,
                         word.kind == WordKind::Type ? "the type " : "", word.text);
    }
    const Misfit& misfit = nearest.front();
    std::vector<std::string> choices;
    for (const Misfit& each : nearest) {
      if (each.missing.empty() || each.extra.size() != misfit.extra.size()) continue;
      for (const std::string& choice : each.missing.front()->choices) {
        if (std::ranges::count(choices, choice) == 0) choices.push_back(choice);
      }
    }
    if (misfit.extra.empty()) {
      const bool lacks_type = misfit.missing.front()->kind == WordKind::Type;
      return fmt::format("'{}' needs {}{}", text_, lacks_type ? "a type: " : "", list_words(choices));
    }
    return explain_extra(misfit.extra.front().text, choices);
  }

  std::string explain_extra(std::string_view word, const std::vector<std::string>& choices) const {
    if (std::ranges::count(choices, word) > 0) return fmt::format(".{} is out of place in '{}'", word, text_);
    if (!choices.empty())
      return fmt::format("'{}' needs {} in place of .{}", text_, list_words(choices), word);
    if (std::ranges::count(words_, word, &Word::text) > 1)
      return fmt::format("'{}' has .{} once too often", text_, word);
    return fmt::format(".{} does not go with the rest of '{}'", word, text_);
  }

  // Returns the words that make a rule with these slots apply, or nothing if it does not apply.
  std::optional<std::vector<std::string>> words_for(const std::vector<WordSlot>& slots) const {
    std::vector<std::string> found;
    for (const WordSlot& slot : slots) {
      const auto word = std::ranges::find_if(words_, [&](const Word& each) { return slot.takes(each.text); });
      if ((word == words_.end()) != slot.is_negated) return std::nullopt;
      if (!slot.is_negated) found.push_back(fmt::format(".{}", word->text));
    }
    return found;
  }

  void apply_rules() {
    for (const WordRule& rule : table_.rules) {
      const std::optional<std::vector<std::string>> found = words_for(rule.slots);
      if (!found) continue;
      const std::string words = kernspect::join(*found, " with ");
      const std::string subject = fmt::format("{}{}'{}'", words, words.empty() ? "" : " in ", text_);
      if (rule.needs) {
        result_.needs.push_back({subject, &*rule.needs});
      } else if (rule.slots.back().is_negated) {
        result_.problem = fmt::format("{} needs {}", subject, list_words(rule.slots.back().choices));
      } else {
        result_.problem = fmt::format("'{}' cannot have {}", text_, words);
      }
    }
  }

  void add_loosened_lists() {
    std::vector<OperandList> loosened;
    for (const OperandSlip& slip : table_.operand_slips) {
      if (!words_for(slip.slots)) continue;
      if (loosened.empty()) loosened = result_.lists;
      for (OperandList& list : loosened) {
        list.is_slip = true;
        for (const size_t position : slip.positions) {
          if (position < list.operands.size()) list.operands[position].checking = slip.checking;
        }
      }
    }
    result_.lists.insert(result_.lists.end(), loosened.begin(), loosened.end());
  }

  const Instruction& instruction_;
  std::string text_;
  const OpcodeForms& table_;
  Words words_;
  Spelling result_;
};

struct KnownSpellings {
  NameMap<Spelling> by_text;
  std::deque<std::string> texts;
  size_t bytes = 0;
};

}  // namespace

const Spelling& spelling_of(const Instruction& instruction) {
  // A file of nothing but new spellings must not make the table grow without end.
  constexpr size_t kMostTextBytes = size_t{1} << 16;
  auto& known = per_thread<KnownSpellings>();
  if (const Spelling* found = known.by_text.find(instruction.text)) return *found;
  if (known.bytes > kMostTextBytes) known = {};
  known.bytes += instruction.text.size();
  return *known.by_text.add(known.texts.emplace_back(instruction.text), Matcher(instruction).match()).first;
}

}  // namespace kernspect::ptx
