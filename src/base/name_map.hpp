// A hash table from names to values, for the parser's inner loop. It allocates only to grow, and
// tells names of up to 8 bytes apart without comparing their text. With tsl::robin_map and XXH3 in its
// place, validating a large file takes about a tenth longer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace kernspect {

// Requires: the text of each name outlives the map. Adding a name moves the values.
template <class Value>
class NameMap {
 public:
  bool empty() const { return entries_.empty(); }

  const Value* find(std::string_view name) const {
    if (empty()) return nullptr;
    const uint32_t number = slots_[slot_for(name, key_of(name))];
    return number == 0 ? nullptr : &entries_[number - 1].value;
  }

  Value* find(std::string_view name) { return const_cast<Value*>(std::as_const(*this).find(name)); }

  // Adds `name` unless it is there already. Returns its value, and whether it was added.
  std::pair<Value*, bool> add(std::string_view name, Value value) {
    if (kSlotsPerEntry * entries_.size() >= slots_.size()) grow();
    const uint64_t key = key_of(name);
    uint32_t& number = slots_[slot_for(name, key)];
    if (number != 0) return {&entries_[number - 1].value, false};
    entries_.push_back({key, name, std::move(value)});
    number = static_cast<uint32_t>(entries_.size());
    return {&entries_.back().value, true};
  }

 private:
  static constexpr size_t kSlotsPerEntry = 4;

  struct Entry {
    uint64_t key;
    std::string_view name;
    Value value;
  };

  template <class Word>
  static uint64_t load(std::string_view name, size_t at) {
    Word word;
    std::memcpy(&word, name.data() + at, sizeof word);
    return word;
  }

  static uint64_t mix(uint64_t value) {
    const unsigned __int128 product = static_cast<unsigned __int128>(value) * 0x9e3779b97f4a7c15;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }

  // This address differs from run to run, so nobody can prepare a file whose names all collide.
  static uint64_t seed() { return reinterpret_cast<uintptr_t>(&kSlotsPerEntry); }

  // For a name of up to 8 bytes, the key holds every byte, so equal keys and sizes mean equal names. For a
  // longer name it is a hash.
  static uint64_t key_of(std::string_view name) {
    const size_t size = name.size();
    if (size == 0) return 0;
    if (size < 4)
      return load<uint8_t>(name, 0) | load<uint8_t>(name, size / 2) << 8 |
             load<uint8_t>(name, size - 1) << 16;
    if (size <= 8) return load<uint32_t>(name, 0) | load<uint32_t>(name, size - 4) << 32;
    uint64_t key = seed();
    for (size_t at = 0; at + 8 < size; at += 8) key = mix(key ^ load<uint64_t>(name, at));
    return mix(key ^ load<uint64_t>(name, size - 8));
  }

  // Returns the slot that has `name`, or else the free slot where it belongs.
  size_t slot_for(std::string_view name, uint64_t key) const {
    const size_t mask = slots_.size() - 1;
    for (size_t slot = mix(key ^ seed()) & mask;; slot = (slot + 1) & mask) {
      if (slots_[slot] == 0) return slot;
      const Entry& entry = entries_[slots_[slot] - 1];
      if (entry.key == key && entry.name.size() == name.size() && (name.size() <= 8 || entry.name == name))
        return slot;
    }
  }

  void grow() {
    slots_.assign(std::max<size_t>(32, 4 * slots_.size()), 0);
    entries_.reserve(slots_.size() / kSlotsPerEntry);
    for (uint32_t i = 0; i < entries_.size(); ++i)
      slots_[slot_for(entries_[i].name, entries_[i].key)] = i + 1;
  }

  std::vector<Entry> entries_;
  std::vector<uint32_t> slots_;  // each is 0, or one more than an index into entries_
};

}  // namespace kernspect
