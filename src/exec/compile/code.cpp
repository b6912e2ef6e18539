#include "exec/compile/code.hpp"

namespace kernspect::jit {

std::string Element::name() const {
  if (!is_float) return fmt::format("i{}", bits);
  if (bits == 16) return "half";
  return bits == 32 ? "float" : "double";
}

void Code::add(fmt::string_view format, fmt::format_args args) {
  text_ += " " + fmt::vformat(format, args) + "\n";
}

std::string Code::new_name() {
  return fmt::format("v{}", names_++);
}

void Code::start_block(const std::string& name) {
  block_ = name;
  text_ += name + ":\n";
}

std::string Code::vector_of(Element type) const {
  return fmt::format("<{} x {}>", width, type.name());
}

std::string Code::advance(const std::string& pointer, const std::string& bytes) {
  return value("getelementptr i8, ptr {}, i64 {}", pointer, bytes);
}

std::string Code::advance(const std::string& pointer, uint64_t bytes) {
  return advance(pointer, std::to_string(bytes));
}

std::string Code::both(const std::string& a, const std::string& b) {
  if (a == kTrue || a == b) return b;
  return b == kTrue ? a : value("and i1 {}, {}", a, b);
}

}  // namespace kernspect::jit
