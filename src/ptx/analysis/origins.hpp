// Where an address may come from, and sets of such origins.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

namespace kernspect::ptx {

struct Origin {
  enum class Kind : uint8_t {
    Foreign,       // a module variable, or a value loaded from memory that we do not follow
    Slot,          // the pointer-sized word at byte `place` of kernel parameter `owner`
    AnySlot,       // a word of parameter `owner` at a computed offset
    ParameterBox,  // the storage of kernel parameter `owner` itself
    FrameBox,      // the storage of variable `place` of function `owner`
  };

  Kind kind = Kind::Foreign;
  uint32_t owner = 0;
  uint32_t place = 0;

  bool is_box() const { return kind == Kind::ParameterBox || kind == Kind::FrameBox; }
  auto operator<=>(const Origin&) const = default;
};

// The id of a set within Origins. Equal sets have equal ids, so a Value is small and quick to compare. 0 is
// the empty set.
using OriginSet = uint32_t;

class Origins {
 public:
  Origins() { intern({}); }

  OriginSet only(Origin origin) { return intern({origin}); }
  OriginSet unite(OriginSet a, OriginSet b);
  bool overlap(OriginSet a, OriginSet b) const;

  // Returns the origins of a set, in order. The result stays valid while further sets are added.
  std::span<const Origin> members(OriginSet set) const { return *members_[set]; }

 private:
  OriginSet intern(std::vector<Origin> members);

  std::map<std::vector<Origin>, OriginSet> ids_;
  std::vector<const std::vector<Origin>*> members_;
  std::unordered_map<uint64_t, OriginSet> unions_;
};

}  // namespace kernspect::ptx
