// The host must be able to name a `static` kernel or variable, so Clang gives it an external symbol on the
// device. Two files that each have `static __global__ void step()` would then clash when they are linked, or
// worse, be merged. So before the link such symbols get a suffix for their file:
//
//   _ZL4stepv                     the kernel      ->  _ZL4stepv.file1
//   __kernspect_entry__ZL4stepv   its entry       ->  __kernspect_entry__ZL4stepv.file1
//   _ZZL4stepvE4tile              its __shared__  ->  _ZZL4stepvE4tile.file1
//   _ZL5total.managed             a managed value ->  _ZL5total.file1.managed
//
// Clang has its own scheme for this, which adds a hash of the file. We undo that first, because it misses a
// kernel's static variables, and because version 19 leaves the uses of a variable under the old name if it
// emits a kernel before it sees that the host uses the variable.
#include "hip/pass/rename.hpp"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include "vortex/image_metadata.hpp"

namespace kernspect::hip {
namespace {

using namespace llvm;

// A function's static variable is _ZZ, the function's own mangling, E and then its name.
bool is_local_of_any(StringRef name, const StringSet<>& functions) {
  if (!name.consume_front("_ZZ")) return false;
  for (size_t end = name.find('E'); end != StringRef::npos; end = name.find('E', end + 1)) {
    if (functions.contains(("_Z" + name.take_front(end)).str())) return true;
  }
  return false;
}

// Returns "" for a symbol that keeps its name.
std::string new_name_for(StringRef name, const StringSet<>& symbols, StringRef suffix) {
  StringRef owner = name;
  if (owner.consume_back(kManagedSuffix) && symbols.contains(owner))
    return (owner + suffix + StringRef(kManagedSuffix)).str();
  owner.consume_front(kEntryPrefix);
  return symbols.contains(owner) || is_local_of_any(name, symbols) ? (name + suffix).str() : "";
}

// Turns "_ZL5total.static.b04fd23c98500190.managed" into "_ZL5total.managed". Returns "" if there is no hash.
std::string without_hash(StringRef name) {
  for (const StringRef mark : {".static.", ".intern."}) {
    const auto [before, after] = name.split(mark);
    if (!after.empty()) return (before + after.drop_while([](char c) { return c != '.'; })).str();
  }
  return "";
}

void set_name(GlobalObject& object, StringRef name) {
  object.setName(name);
  object.setComdat(nullptr);
  // `kernspect inspect` finds a kernel's debug information by this name.
  auto* function = dyn_cast<Function>(&object);
  if (function != nullptr && function->getSubprogram() != nullptr)
    function->getSubprogram()->replaceLinkageName(MDString::get(object.getContext(), name));
}

}  // namespace

void remove_file_hashes(Module& module) {
  std::vector<GlobalValue*> strays;
  for (GlobalObject& object : module.global_objects()) {
    const std::string name = without_hash(object.getName());
    if (name.empty()) continue;
    if (GlobalValue* stray = module.getNamedValue(name)) {
      stray->replaceAllUsesWith(&object);
      stray->setName("");
      strays.push_back(stray);
    }
    set_name(object, name);
  }
  for (GlobalValue* stray : strays) stray->eraseFromParent();
}

void rename_private_symbols(Module& module, ArrayRef<std::string> symbols, StringRef suffix) {
  StringSet<> known;
  known.insert(symbols.begin(), symbols.end());
  for (GlobalObject& object : module.global_objects()) {
    const std::string name = new_name_for(object.getName(), known, suffix);
    if (!name.empty()) set_name(object, name);
  }
}

}  // namespace kernspect::hip
