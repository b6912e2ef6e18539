#include "model/variable.hpp"

namespace kernspect {

void ModuleVariable::set_initial_bytes(std::string_view bytes) {
  initializer = digest_of(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
}

void ModuleVariable::add_pointer(Pointer pointer, std::string_view symbol, int64_t addend) {
  const Digest place = {pointer.offset, static_cast<uint64_t>(addend)};
  initializer = combine(initializer, combine(digest_of(symbol), place));
  pointers.push_back(pointer);
}

bool keeps_value(const ModuleVariable& before, const ModuleVariable& now) {
  return before.name == now.name && before.size == now.size && before.initializer == now.initializer;
}

}  // namespace kernspect
