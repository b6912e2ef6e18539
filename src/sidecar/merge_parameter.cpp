#include "base/text.hpp"
#include "ptx/types.hpp"
#include "sidecar/merge.hpp"

namespace kernspect {
namespace {

struct PtxType {
  uint64_t size = 0;
  ptx::Type element = ptx::Type::None;
};

// Parses a type such as ".u64", ".b8[24]" or ".v2.f32", with or without the first dot.
std::optional<PtxType> parse_ptx_type(std::string_view written) {
  std::string text = to_lower(trim(written));
  if (!text.starts_with('.')) text.insert(0, ".");
  uint64_t count = 1;
  if (const size_t bracket = text.find('['); bracket != std::string::npos && text.ends_with(']')) {
    count = std::min<uint64_t>(
        parse_unsigned(text.substr(bracket + 1, text.size() - bracket - 2)).value_or(0), UINT32_MAX);
    text.resize(bracket);
  }
  if (text.starts_with(".v2.") || text.starts_with(".v4.")) {
    count *= text[2] - '0';
    text.erase(0, 3);
  }
  const std::optional<ptx::Type> type = ptx::find_type(text);
  if (!type || count == 0) return std::nullopt;
  return PtxType{count * ptx::bytes_of(*type), *type};
}

class ParameterMerger {
 public:
  ParameterMerger(const SidecarParameter& stated, Parameter& parameter, std::string_view binary)
      : stated_(stated),
        parameter_(parameter),
        binary_(binary),
        name_(stated.name ? printable(*stated.name) : name_of(parameter)) {}

  Diagnostics merge(const Kernel& kernel) {
    check_layout();
    merge_ptx_type();
    merge_is_pointer(kernel.pointer_size);
    if (parameter_.is_pointer.is(true)) {
      merge_element_type(kernel.is_from_triton);
      merge_alignment();
    } else {
      merge_type(stated_.type);
    }
    if (!parameter_.is_pointer.is(false)) merge_direction();
    merge_words();
    return std::move(diagnostics_);
  }

 private:
  void differ(Diagnostic where, std::string_view here, std::string_view there,
              Severity severity = Severity::Error) {
    where.severity = severity;
    where.message = fmt::format("parameter '{}' is {} here but {} in {}", name_, here, there, binary_);
    diagnostics_.push_back(std::move(where));
  }

  bool check_size(const Diagnostic& where, uint64_t size, std::string_view type) {
    if (size == parameter_.size) return true;
    const auto with_type = [](uint64_t bytes, std::string_view name) {
      return name.empty() ? count_of(bytes, "byte") : fmt::format("{} ({})", count_of(bytes, "byte"), name);
    };
    differ(where, with_type(size, type), with_type(parameter_.size, parameter_.ptx_type));
    return false;
  }

  void check_layout() {
    if (stated_.size) check_size(stated_.size.where, *stated_.size, "");
    if (stated_.offset && parameter_.offset && *stated_.offset != *parameter_.offset) {
      differ(stated_.offset.where, fmt::format("at offset {}", *stated_.offset),
             fmt::format("at {}", *parameter_.offset));
    }
    if (stated_.value_alignment && parameter_.value_alignment &&
        *stated_.value_alignment != *parameter_.value_alignment) {
      differ(stated_.value_alignment.where, fmt::format("aligned to {}", *stated_.value_alignment),
             fmt::format("to {}", *parameter_.value_alignment));
    }
  }

  void merge_ptx_type() {
    if (!stated_.ptx_type) return;
    const std::string written = printable(*stated_.ptx_type);
    const std::optional<PtxType> type = parse_ptx_type(*stated_.ptx_type);
    if (!type)
      return differ(stated_.ptx_type.where, fmt::format("\"{}\", which is no PTX type,", written),
                    describe_type(parameter_));
    // ".b8" alone is how some tools write any aggregate.
    if (type->element == ptx::Type::B8 && type->size == 1 && parameter_.ptx_type.starts_with(".b8[")) return;
    // A texture or a sampler may take no room at all, so its name says nothing of the size.
    if (ptx::class_of(type->element) == ptx::TypeClass::Opaque && parameter_.size == 0) return;
    if (!check_size(stated_.ptx_type.where, type->size, written)) return;
    const std::optional<ScalarType> scalar = ptx::scalar_type_of(type->element);
    if (!scalar || type->size != size_of(*scalar)) return;
    const bool is_known = parameter_.type || parameter_.is_pointer.is(true);
    if (is_known && is_float(*scalar) != (parameter_.type && is_float(*parameter_.type))) {
      differ(stated_.ptx_type.where, written,
             parameter_.ptx_type.empty() ? describe_type(parameter_) : parameter_.ptx_type);
    }
    // It stands in for the PTX that a cubin lacks, and like PTX it says nothing of the sign.
    if (!is_known) parameter_.type = {*scalar, is_float(*scalar) ? Source::Sidecar : Source::Ptx};
  }

  void merge_is_pointer(uint32_t pointer_size) {
    Stated<bool> claim = stated_.is_pointer;
    // Only a buffer has these.
    if (!claim && stated_.shape_rule) claim = {true, true, stated_.shape_rule.where};
    if (!claim && stated_.stride_rule) claim = {true, true, stated_.stride_rule.where};
    if (!claim && stated_.element_type && !parameter_.is_pointer)
      claim = {true, true, stated_.element_type.where};
    if (!claim && stated_.type) claim = {true, false, stated_.type.where};
    if (!claim) return;
    const std::string_view here = *claim ? "a pointer" : "a scalar";
    if (*claim && parameter_.size != pointer_size)
      return differ(claim.where, here, count_of(parameter_.size, "byte"));
    if (parameter_.is_pointer.is(!*claim)) {
      // That the code computes with a value suggests a number, but does not prove it.
      const bool is_disproved = !*claim || parameter_.is_pointer.source() != Source::Inferred;
      const std::string there =
          *claim ? (is_disproved ? describe_type(parameter_) : "used as a number") : "a pointer";
      differ(claim.where, here, there, is_disproved ? Severity::Error : Severity::Warning);
      if (is_disproved) return;
    }
    if (!parameter_.is_pointer.is(*claim) || parameter_.is_pointer.source() == Source::Inferred)
      parameter_.is_pointer = {*claim, Source::Sidecar};
    if (*claim) parameter_.type = {};
    if (!*claim) parameter_.direction = {};
  }

  void merge_type(const Stated<ScalarType>& type) {
    if (!type || !check_size(type.where, size_of(*type), to_string(*type))) return;
    const bool agrees =
        !parameter_.type ||
        (parameter_.knows_sign() ? *parameter_.type == *type : same_but_for_sign(*parameter_.type, *type));
    if (!agrees) return differ(type.where, to_string(*type), to_string(*parameter_.type));
    const bool is_signless = stated_.layout && (*stated_.layout).is_signless;
    if (!parameter_.knows_sign() && !is_signless) parameter_.type = {*type, Source::Sidecar};
  }

  // Triton's code often handles floats as bits, so a type from Triton that differs from the inferred one is
  // not warned of.
  void merge_element_type(bool is_tritons) {
    const Stated<ScalarType>& type = stated_.element_type;
    if (!type) return;
    const Fact<ScalarType>& actual = parameter_.element_type;
    const bool is_inferred = actual && actual.source() == Source::Inferred;
    if (only_repeats_a_guess(actual, *type)) return;
    if (actual && !same_but_for_sign(*actual, *type) && !(is_inferred && is_tritons)) {
      differ(type.where, fmt::format("a buffer of {}", to_string(*type)),
             fmt::format("{} {}", is_inferred ? "accessed as" : "of", to_string(*actual)),
             is_inferred ? Severity::Warning : Severity::Error);
    }
    // Triton's IR gives way to a sidecar that also knows the sign.
    const bool adds_sign = parameter_.is_element_signless && !stated_.is_unreviewed;
    if (actual && !is_inferred && !adds_sign) return;
    parameter_.element_type = {*type, Source::Sidecar};
    parameter_.is_element_signless = stated_.is_from_triton;
  }

  void merge_alignment() {
    const Stated<uint32_t>& alignment = stated_.alignment;
    if (!alignment || only_repeats_a_guess(parameter_.alignment, *alignment)) return;
    if (!parameter_.alignment || *alignment >= *parameter_.alignment)
      parameter_.alignment = {*alignment, Source::Sidecar};
  }

  // Returns true if an unreviewed sidecar only states what was inferred. Such a fact does not become a
  // declared one by being written to a sidecar and read back.
  template <class T>
  bool only_repeats_a_guess(const Fact<T>& actual, const T& stated) const {
    return stated_.is_unreviewed && actual.is(stated) && actual.source() == Source::Inferred;
  }

  void merge_direction() {
    const Stated<Direction>& stated = stated_.direction;
    if (!stated || *stated == Direction::Unknown) return;
    const Direction actual = parameter_.direction.value().value_or(Direction::Unknown);
    const std::string here = fmt::format("\"{}\"", to_string(*stated));
    if (actual != Direction::Unknown) {
      if (may_write(actual) && !may_write(*stated)) return differ(stated.where, here, "is written");
      if (may_read(actual) && *stated == Direction::Unused) return differ(stated.where, here, "is read");
      if (may_read(actual) && *stated == Direction::Out) {
        // It is still an output, such as a sum that starts from zero.
        parameter_.semantic.fill_from({"output_buffer", Source::Sidecar});
        parameter_.direction = {Direction::InOut, Source::Inferred};
        return differ(stated.where, here, "is read", Severity::Warning);
      }
    }
    parameter_.direction = {*stated, Source::Sidecar};
  }

  void merge_words() {
    if (stated_.name && !(*stated_.name).empty() &&
        *stated_.name != fmt::format("param_{}", parameter_.index)) {
      parameter_.name = {*stated_.name, Source::Sidecar};
    }
    if (stated_.semantic) {
      const std::string semantic = to_lower(*stated_.semantic);
      if (!only_repeats_a_guess(parameter_.semantic, semantic))
        parameter_.semantic = {semantic, Source::Sidecar};
      parameter_.supplies_count = semantic == kElementCount;
    }
    const bool is_float_or_pointer =
        parameter_.is_pointer.is(true) || (parameter_.type && is_float(*parameter_.type));
    if (parameter_.semantic.is(std::string(kElementCount)) && stated_.semantic && is_float_or_pointer) {
      differ(stated_.semantic.where, "an element count", describe_type(parameter_));
    }
    if (stated_.description) parameter_.description = *stated_.description;
    if (stated_.shape_rule) parameter_.shape_rule = *stated_.shape_rule;
    if (stated_.stride_rule) parameter_.stride_rule = *stated_.stride_rule;
    if (stated_.tensor_map && check_size(stated_.tensor_map.where, kTensorMapBytes, "a tensor map"))
      parameter_.tensor_map = *stated_.tensor_map;
    if (*stated_.multiple_of > 1) parameter_.multiple_of = *stated_.multiple_of;
    if (stated_.hidden) parameter_.is_hidden = *stated_.hidden;
    if (stated_.scratch_bytes) parameter_.scratch_bytes = *stated_.scratch_bytes;
    if (*stated_.hidden && !parameter_.is_pointer.is(true))
      differ(stated_.hidden.where, "hidden, which only a pointer can be,", describe_type(parameter_));
  }

  const SidecarParameter& stated_;
  Parameter& parameter_;
  std::string_view binary_;
  std::string name_;
  Diagnostics diagnostics_;
};

}  // namespace

Diagnostics merge_parameter(const SidecarParameter& stated, Parameter& parameter, const Kernel& kernel,
                            std::string_view binary) {
  return ParameterMerger(stated, parameter, binary).merge(kernel);
}

}  // namespace kernspect
