#include "hip/driver/branch_check.hpp"

#include <charconv>
#include <set>

#include "hip/lower/lanes_object.hpp"

namespace kernspect::hip {
namespace {

enum Opcode : uint32_t {
  kWarpControl = 0x0B,
  kAddUpperToPc = 0x17,
  kAdd = 0x33,
  kBranch = 0x63,
  kJumpToRegister = 0x67,
  kJump = 0x6F,
};

// The values of funct3 under kWarpControl.
constexpr uint32_t kSplit = 2;
constexpr uint32_t kJoin = 3;
constexpr uint32_t kPred = 5;

constexpr uint32_t kReturn = 0x00008067;
constexpr uint32_t kReturnAddress = 1;
constexpr uint32_t kStackPointer = 2;

struct Instruction {
  uint32_t bits;

  uint32_t opcode() const { return bits & 0x7F; }
  uint32_t destination() const { return bits >> 7 & 31; }
  uint32_t function() const { return bits >> 12 & 7; }
  uint32_t first_source() const { return bits >> 15 & 31; }
  uint32_t second_source() const { return bits >> 20 & 31; }
  int64_t immediate() const { return static_cast<int32_t>(bits) >> 20; }
  int64_t upper_immediate() const { return static_cast<int32_t>(bits & 0xFFFFF000); }
};

struct Landmarks {
  std::set<uint64_t> uniform_branches;
  uint64_t on_each_lane = 0;
};

class SegmentCheck {
 public:
  explicit SegmentCheck(const Landmarks& landmarks) : landmarks_(landmarks) {}

  // Returns what is wrong, or null.
  const char* run(ByteReader code, uint64_t address) {
    for (; !code.at_end(); address += 4) {
      if (landmarks_.uniform_branches.contains(address)) is_uniform_ = true;
      const Instruction instruction{code.u32("an instruction")};
      if (const char* hazard = check(instruction, address)) return hazard;
      previous_ = instruction;
    }
    return splits_ != joins_ ? "its linked code has more splits than joins, or fewer" : nullptr;
  }

 private:
  const char* check(Instruction instruction, uint64_t address) {
    switch (instruction.opcode()) {
      case kWarpControl: return check_warp_control(instruction);
      case kBranch:
        return take_branch(instruction) ? nullptr : "its linked code has a branch that the pass did not make";
      case kJump:
        forget();
        return instruction.destination() == 0 ? nullptr
                                              : "its linked code has a call that the pass did not make";
      case kJumpToRegister:
        if (instruction.bits == kReturn) forget();
        return instruction.bits == kReturn || calls_each_lane(instruction, address)
                   ? nullptr
                   : "its linked code has a jump that the pass did not make";
      // A frame of over 4 KiB is made in this way, and might not fit on a lane's stack.
      case kAdd: return instruction.destination() == kStackPointer ? "it spills too many registers" : nullptr;
      default: return nullptr;
    }
  }

  const char* check_warp_control(Instruction instruction) {
    const uint32_t function = instruction.function();
    if (instruction.bits >> 25 != 0 || (function != kSplit && function != kJoin && function != kPred))
      return "it has instructions of its own that control the warp";
    forget();
    splits_ += function == kSplit ? 1 : 0;
    joins_ += function == kJoin ? 1 : 0;
    if (function != kJoin) predicate_ = instruction.first_source();
    return nullptr;
  }

  // Each `split`, `pred` or listed address vouches for one branch.
  bool take_branch(Instruction branch) {
    const bool tests_predicate =
        branch.first_source() == predicate_ && branch.second_source() == 0 && branch.function() <= 1;
    const bool is_vouched_for = predicate_ ? tests_predicate : is_uniform_;
    forget();
    return is_vouched_for;
  }

  bool calls_each_lane(Instruction jump, uint64_t address) const {
    return previous_.opcode() == kAddUpperToPc && previous_.destination() == kReturnAddress &&
           jump.first_source() == kReturnAddress &&
           address - 4 + previous_.upper_immediate() + jump.immediate() == landmarks_.on_each_lane;
  }

  void forget() {
    predicate_.reset();
    is_uniform_ = false;
  }

  const Landmarks& landmarks_;
  Instruction previous_{0};
  std::optional<uint32_t> predicate_;
  bool is_uniform_ = false;
  size_t splits_ = 0;
  size_t joins_ = 0;
};

Landmarks find_landmarks(const ElfFile& image, const std::vector<ElfSymbol>& symbols) {
  Landmarks landmarks;
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.name == "__kernspect_on_each_lane") landmarks.on_each_lane = symbol.value;
  }
  const ElfSection* list = image.find_section(kUniformBranchesSection);
  if (list == nullptr) return landmarks;
  for (ByteReader in = image.content(*list); !in.at_end();)
    landmarks.uniform_branches.insert(image.header().is_64_bit ? in.u64("an address") : in.u32("an address"));
  return landmarks;
}

}  // namespace

std::map<size_t, std::string> find_lane_hazards(const ElfFile& image) {
  const std::vector<ElfSymbol> symbols = image.read_symbols();
  const Landmarks landmarks = find_landmarks(image, symbols);
  std::map<size_t, std::string> hazards;
  for (const ElfSymbol& symbol : symbols) {
    if (!symbol.is_defined || !symbol.name.starts_with(kSegmentPrefix)) continue;
    const std::string_view numbers = symbol.name.substr(sizeof kSegmentPrefix - 1);
    size_t kernel = 0;
    std::from_chars(numbers.data(), numbers.data() + numbers.size(), kernel);
    const ElfSection& section = image.sections().at(symbol.section);
    const ByteReader code =
        image.content(section).slice(symbol.value - section.address, symbol.size, "a segment");
    if (const char* hazard = SegmentCheck(landmarks).run(code, symbol.value)) hazards.emplace(kernel, hazard);
  }
  return hazards;
}

}  // namespace kernspect::hip
