#include "vortex/plan.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

constexpr size_t kMostMoves = 16384;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::ValidationFailed, {}, format, std::forward<Args>(args)...);
}

// An empty class may share its address with another member, so copying its one byte could undo a move.
bool holds_data(const Field& field) {
  return field.is_record() || field.is_sequence() ? std::ranges::any_of(field.fields, holds_data) : true;
}

bool holds_pointer(const Field& field) {
  if (field.kind == FieldKind::Union) return false;  // it may hold something else
  return field.kind == FieldKind::Pointer || std::ranges::any_of(field.fields, holds_pointer);
}

class Planner {
 public:
  // The offsets are of this part, within the whole values.
  void add(const Field& host, const Field& device, const Move& part) {
    if (!holds_data(host) && !holds_data(device)) return;
    if (host.kind != device.kind || host.bits.has_value() != device.bits.has_value())
      refuse("'{}' is {} on the host, but {} on the device", part.name, host.cpp_type, device.cpp_type);
    if (host.bits) return add_bits(host, device, part);
    if (host.kind == FieldKind::Struct) return add_members(host, device, part);
    if (host.kind == FieldKind::Pointer) return push(MoveKind::Pointer, host.size, device.size, part);
    if (have_same_layout(host, device) && !holds_pointer(host))
      return push(MoveKind::Bytes, host.size, device.size, part);
    if (host.is_sequence()) return add_elements(host, device, part);
    if (host.kind == FieldKind::Union) {
      refuse(
          "'{}' is a union whose layout differs between the host and the device, and which member it holds "
          "cannot be known",
          part.name);
    }
    add_integer(host, device, part);
  }

  std::vector<Move> take() { return std::move(moves_); }

 private:
  void push(MoveKind kind, uint32_t host_size, uint32_t device_size, Move move) {
    if (moves_.size() == kMostMoves)
      refuse("'{}' is one of more than {} fields to convert", move.name, kMostMoves);
    move.kind = kind;
    move.host_size = host_size;
    move.device_size = device_size;
    moves_.push_back(std::move(move));
  }

  void add_integer(const Field& host, const Field& device, const Move& part) {
    const bool are_integers = host.type && device.type && !is_float(*host.type) && !is_float(*device.type);
    if (!are_integers || is_signed_integer(*host.type) != is_signed_integer(*device.type) ||
        std::max(host.size, device.size) > sizeof(uint64_t))
      refuse("'{}' is {} on the host, but {} on the device", part.name, host.cpp_type, device.cpp_type);
    push(is_signed_integer(*host.type) ? MoveKind::Signed : MoveKind::Unsigned, host.size, device.size, part);
  }

  // Whole bytes are copied, so bit-fields that share one must move together.
  void add_bits(const Field& host, const Field& device, const Move& part) {
    const uint32_t size = bytes_spanned(host);
    bool is_alike = host.bits == device.bits && host.size == device.size;
    if (last_bits_ && (part.host_offset < last_bits_->host_offset + last_bits_->host_size ||
                       part.device_offset < last_bits_->device_offset + last_bits_->device_size))
      is_alike &=
          part.host_offset - last_bits_->host_offset == part.device_offset - last_bits_->device_offset;
    if (!is_alike)
      refuse("'{}' is a bit-field whose layout differs between the host and the device", part.name);
    push(MoveKind::Bytes, size, size, part);
    last_bits_ = moves_.back();
  }

  void add_members(const Field& host, const Field& device, const Move& part) {
    if (!std::ranges::equal(host.fields, device.fields, {}, &Field::name, &Field::name))
      refuse("'{}' has different members on the host and on the device", part.name);
    for (size_t i = 0; i < host.fields.size(); ++i) {
      add(host.fields[i], device.fields[i],
          {.host_offset = part.host_offset + host.fields[i].offset,
           .device_offset = part.device_offset + device.fields[i].offset,
           .name = member_path(part.name, device.fields[i])});
    }
  }

  void add_elements(const Field& host, const Field& device, const Move& part) {
    if (host.count != device.count) {
      refuse("'{}' has {} on the host, but {} on the device", part.name, count_of(host.count, "element"),
             device.count);
    }
    for (uint32_t i = 0; i < host.count; ++i) {
      add(host.fields[0], device.fields[0],
          {.host_offset = part.host_offset + i * host.fields[0].size,
           .device_offset = part.device_offset + i * device.fields[0].size,
           .name = fmt::format("{}[{}]", part.name, i)});
    }
  }

  std::vector<Move> moves_;
  std::optional<Move> last_bits_;
};

// Bytes that keep their distance on both sides go as one, with the padding between them.
std::vector<Move> join_neighbours(std::vector<Move> moves) {
  std::vector<Move> joined;
  for (Move& move : moves) {
    Move* last = joined.empty() ? nullptr : &joined.back();
    if (last == nullptr || last->kind != MoveKind::Bytes || move.kind != MoveKind::Bytes ||
        move.host_offset < last->host_offset ||
        move.host_offset - last->host_offset != move.device_offset - last->device_offset) {
      joined.push_back(std::move(move));
      continue;
    }
    last->host_size = std::max(last->host_size, move.host_offset + move.host_size - last->host_offset);
    last->device_size = last->host_size;
  }
  return joined;
}

// Extended to 64 bits.
uint64_t load(const uint8_t* bytes, uint32_t size, bool is_signed) {
  uint64_t value = 0;
  std::memcpy(&value, bytes, size);
  const uint32_t spare = 64 - size * 8;
  return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(value << spare) >> spare) : value;
}

bool has_long_double(const Field& field) {
  return field.problem == kLongDouble || std::ranges::any_of(field.fields, has_long_double);
}

std::string explain_differing_elements(const std::string& path, const Field& host, const Field& device) {
  const char* cure = has_long_double(host) ? "use double in place of long double"
                                           : "use fixed-width types such as int64_t, and indices in place of "
                                             "pointers, or compile with --arch rv64";
  return fmt::format(
      "'{}' points to {}, whose layout differs between the host ({}) and the device ({}); buffers are copied "
      "as they are, so {}",
      path, host.cpp_type, count_of(host.size, "byte"), count_of(device.size, "byte"), cure);
}

}  // namespace

std::vector<std::string> find_differing_buffers(const Field& host, const Field& device,
                                                const std::string& name) {
  std::vector<std::string> found;
  for (size_t i = 0; i < std::min(host.fields.size(), device.fields.size()); ++i) {
    const Field& ours = host.fields[i];
    const Field& theirs = device.fields[i];
    if (host.kind != FieldKind::Pointer) {
      const std::string path = host.is_sequence() ? name + "[]" : member_path(name, ours);
      std::ranges::move(find_differing_buffers(ours, theirs, path), std::back_inserter(found));
    } else if (!have_same_layout(ours, theirs) || has_long_double(ours)) {
      found.push_back(explain_differing_elements(name, ours, theirs));
    }
  }
  return found;
}

std::vector<Move> plan_moves(const Field& host, const Field& device, const std::string& name) {
  for (const Field* side : {&device, &host}) {
    if (const std::optional<std::string> problem = find_unsupported(*side, name)) refuse("{}", *problem);
  }
  Planner planner;
  planner.add(host, device, {.name = name});
  return join_neighbours(planner.take());
}

bool VariablePlan::is_plain() const {
  const auto keeps_its_bytes = [](const Move& move) { return move.host_size == move.device_size; };
  return host_stride == device_stride && is_prefix_copy(moves) && std::ranges::all_of(moves, keeps_its_bytes);
}

VariablePlan plan_variable(const Field& host, const Field& device, const std::string& name) {
  if (host.kind == FieldKind::Array && device.kind == FieldKind::Array && host.count == device.count) {
    const bool needs_brackets = host.count > 1 && !name.ends_with("[]");
    VariablePlan plan = plan_variable(host.fields[0], device.fields[0], needs_brackets ? name + "[]" : name);
    plan.count *= host.count;
    return plan;
  }
  VariablePlan plan{.host_stride = host.size, .device_stride = device.size};
  try {
    plan.moves = plan_moves(host, device, name);
    const std::vector<std::string> buffers = find_differing_buffers(host, device, name);
    if (!buffers.empty()) refuse("{}", buffers.front());
  } catch (const Error& error) {
    plan.moves = {{.kind = MoveKind::Unknown, .name = error.diagnostic().message}};
  }
  return plan;
}

bool is_prefix_copy(std::span<const Move> moves) {
  for (const Move& move : moves) {
    if (move.kind == MoveKind::Unknown || move.host_offset != move.device_offset) return false;
    if (move.host_size < move.device_size) return false;
  }
  return true;
}

void apply_move(const Move& move, Toward toward, const uint8_t* from, uint8_t* to) {
  const bool to_device = toward == Toward::Device;
  from += to_device ? move.host_offset : move.device_offset;
  to += to_device ? move.device_offset : move.host_offset;
  const uint32_t from_size = to_device ? move.host_size : move.device_size;
  const uint32_t to_size = to_device ? move.device_size : move.host_size;
  if (move.kind == MoveKind::Unknown) {
    throw Error(ErrorCode::ParameterMismatch, {},
                "the host's layout of '{}' is unknown; make the stub from kernspect-hipcc's output",
                move.name);
  }
  if (move.kind == MoveKind::Bytes) return void(std::memcpy(to, from, to_size));

  const bool is_signed = move.kind == MoveKind::Signed;
  const uint64_t value = load(from, from_size, is_signed);
  std::memcpy(to, &value, to_size);
  if (load(to, to_size, is_signed) == value) return;
  std::string text = is_signed ? std::to_string(static_cast<int64_t>(value)) : std::to_string(value);
  if (move.kind == MoveKind::Pointer) text = fmt::format("{:#x}, which is no device pointer and", value);
  throw Error(ErrorCode::ParameterMismatch, {}, "'{}' is {}{} does not fit in the {}'s {} bits", move.name,
              text, move.kind == MoveKind::Pointer ? "" : ", which", to_device ? "device" : "host",
              to_size * 8);
}

}  // namespace kernspect
