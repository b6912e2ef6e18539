#include "runtime/check_elements.hpp"

namespace kernspect {
namespace {

bool is_byte(ScalarType type) {
  return !is_float(type) && size_of(type) == 1;
}

// NumPy has no bf16 and no 8-bit floats, so their bits travel as integers of their width.
bool carries_bits_of(ScalarType given, ScalarType wanted) {
  const bool is_missing_from_numpy = wanted == ScalarType::BF16 || (is_float(wanted) && size_of(wanted) == 1);
  return is_missing_from_numpy && !is_float(given) && given != ScalarType::Bool &&
         size_of(given) == size_of(wanted);
}

bool fits_declared(const Parameter& parameter, const Argument& argument) {
  const ScalarType wanted = *parameter.element_type;
  if (!argument.type)
    return argument.other == OtherElement::Float8 && is_float(wanted) && size_of(wanted) == 1;
  const ScalarType given = *argument.type;
  const bool ignores_sign =
      parameter.is_element_signless || wanted == ScalarType::Bool || given == ScalarType::Bool;
  return given == wanted || carries_bits_of(given, wanted) ||
         (ignores_sign && same_but_for_sign(given, wanted));
}

// Decides whether elements of another type than the inferred one are wrong, or only doubtful. `width` is the
// size of the given elements, or 0 if that is not known.
ElementFit weigh_proof(const Parameter& parameter, uint32_t width) {
  const ScalarType wanted = *parameter.element_type;
  // Code may read anything byte by byte, as a checksum does.
  if (parameter.element_proof == ElementProof::None || is_byte(wanted)) return ElementFit::Doubtful;
  const bool survives =
      parameter.element_proof == ElementProof::Width && (width == 0 || width == size_of(wanted));
  return survives ? ElementFit::Doubtful : ElementFit::Wrong;
}

// A kernel for float2 or cuComplex computes with f32, just as one for plain floats does. What tells them
// apart is that it moves its floats in pairs, and so needs twice the alignment.
ElementFit fit_of_complex(const Parameter& parameter, ScalarType part) {
  if (*parameter.element_type != part) return weigh_proof(parameter, 0);
  return parameter.alignment.value() >= 2 * size_of(part) ? ElementFit::Fits : ElementFit::Doubtful;
}

ElementFit fit_of_other(const Parameter& parameter, OtherElement given) {
  switch (given) {
    case OtherElement::ComplexF32: return fit_of_complex(parameter, ScalarType::F32);
    case OtherElement::ComplexF64: return fit_of_complex(parameter, ScalarType::F64);
    case OtherElement::Record: return ElementFit::Fits;  // code that reads a struct of floats looks the same
    case OtherElement::Float8:
      return is_byte(*parameter.element_type) ? ElementFit::Fits : weigh_proof(parameter, 1);
    default: return weigh_proof(parameter, 0);
  }
}

ElementFit fit_of_inferred(const Parameter& parameter, ScalarType given) {
  const ScalarType wanted = *parameter.element_type;
  if (given == ScalarType::U8 || same_but_for_sign(given, wanted) || carries_bits_of(given, wanted))
    return ElementFit::Fits;
  // Programs that have no half type keep halves in 16-bit integers.
  if (wanted == ScalarType::F16 && same_but_for_sign(given, ScalarType::U16)) return ElementFit::Doubtful;
  // A word may hold two halves.
  const bool fills_word =
      size_of(given) == size_of(wanted) || size_of(given) == std::max(size_of(wanted), 4U);
  if (parameter.element_proof == ElementProof::Bits && !is_float(given) && fills_word)
    return ElementFit::Doubtful;
  return weigh_proof(parameter, size_of(given));
}

}  // namespace

ElementFit fit_of_elements(const Parameter& parameter, const Argument& argument) {
  assert(argument.kind == ArgumentKind::Buffer);
  if (!parameter.element_type || (!argument.type && !argument.other)) return ElementFit::Fits;
  if (parameter.element_type.source() != Source::Inferred)
    return fits_declared(parameter, argument) ? ElementFit::Fits : ElementFit::Wrong;
  return argument.type ? fit_of_inferred(parameter, *argument.type)
                       : fit_of_other(parameter, *argument.other);
}

}  // namespace kernspect
