#include "exec/check/profile.hpp"

#include "exec/state/places.hpp"

namespace kernspect::exec {
namespace {

constexpr uint32_t kBanks = 32;
constexpr uint32_t kBankBytes = 4;

// Returns the distinct pieces of `unit` bytes that some lanes touch, in order.
std::vector<uint64_t> pieces_of(const Batch& batch, uint32_t lanes, uint64_t unit) {
  std::vector<uint64_t> pieces;
  pieces.reserve(size_t{2} * kWarpSize);
  for_each_bit(lanes, [&](uint32_t bit) {
    const uint64_t address = batch.addresses[bit];
    for (uint64_t piece = address / unit; piece <= (address + batch.size - 1) / unit; ++piece)
      pieces.push_back(piece);
  });
  std::ranges::sort(pieces);
  pieces.erase(std::ranges::unique(pieces).begin(), pieces.end());
  return pieces;
}

uint64_t count_conflicts(const Batch& batch) {
  const uint32_t at_once = std::min(kWarpSize, kBanks * kBankBytes / std::bit_ceil(batch.size));
  uint64_t conflicts = 0;
  for (uint32_t first = 0; first < kWarpSize; first += at_once) {
    std::array<uint32_t, kBanks> words = {};
    for (const uint64_t word :
         pieces_of(batch, batch.lanes & static_cast<uint32_t>(low_bits(at_once) << first), kBankBytes))
      ++words[word % kBanks];
    conflicts += std::max(std::ranges::max(words), 1U) - 1;
  }
  return conflicts;
}

// A transposed tile comes as two batches, each of which has every other row.
uint64_t count_conflicts_of_tile(const Batch& even, const Batch& odd) {
  Batch whole = even;
  for (uint32_t bit = 0; bit < kWarpSize; ++bit)
    whole.addresses[bit] = (bit / 4 % 2 == 0 ? even : odd).addresses[bit];
  return count_conflicts(whole);
}

}  // namespace

void Profile::count_instruction(const Block& block, const Op& op, const Mask& running) {
  if (op.is_extra) return;
  LineCounts& counts = counts_of(op);
  const bool branches = op.guard && op.transfer == Transfer::Jump;
  for (uint32_t warp = 0; warp < block.warps; ++warp) {
    const uint32_t lanes = running.warps[warp];
    if (lanes == 0) continue;
    ++counts.instructions;
    counts.thread_instructions += std::popcount(lanes);
    if (!branches) continue;
    const uint32_t taking = block.active().warps[warp];
    ++counts.branches;
    counts.divergent_branches += taking != 0 && taking != lanes ? 1 : 0;
  }
}

void Profile::count_accesses(const Op& op, std::span<const Batch> batches) {
  const Opcode opcode = op.source->opcode;
  const bool moves_tiles = opcode == Opcode::Ldmatrix || opcode == Opcode::Stmatrix;
  // Which lane takes which element of a `wmma` fragment is the GPU's secret, and constants have a cache of
  // their own.
  if ((moves_matrix(op) && !moves_tiles) || op.source->space() == Space::Const) return;
  LineCounts& counts = counts_of(op);
  const Batch* last = nullptr;
  for (const Batch& batch : batches) {
    const bool continues = last != nullptr && last->warp == batch.warp && last->area == batch.area;
    if (batch.area == Area::Global) {
      counts.global_requests += continues ? 0 : 1;
      counts.global_sectors += pieces_of(batch, batch.lanes, kSectorBytes).size();
      counts.global_bytes += uint64_t{batch.size} * std::popcount(batch.lanes);
    } else if (batch.area == Area::Shared) {
      counts.shared_requests += continues ? 0 : 1;
      if (!moves_tiles || !op.source->has(Modifier::Trans)) {
        counts.bank_conflicts += count_conflicts(batch);
      } else if (continues && batch.skipped != 0) {
        counts.bank_conflicts += count_conflicts_of_tile(*last, batch);
      }
    }
    last = &batch;
  }
}

void Profile::add_to(std::map<ProfiledLine, LineCounts>& lines) const {
  for (size_t index = 0; index < counts_.size(); ++index) {
    if (counts_[index].instructions == 0) continue;
    const ThreadPlace place = place_in_code(launch_, launch_.program.ops[index]);
    SourceFrame frame = own_frame_of(place);
    lines[{launch_.kernel.name, std::move(frame.file), frame.line, frame.line != 0 ? 0 : place.ptx_line}].add(
        counts_[index]);
  }
}

}  // namespace kernspect::exec
