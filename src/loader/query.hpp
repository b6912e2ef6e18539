// What a caller wants to know of a binary.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kernspect {

class SidecarFile;

enum class Depth : uint8_t {
  Listing,     // resources and the number of parameters; PTX bodies are not parsed
  Validation,  // also parameters; bodies are validated
  Analysis,    // also what the code does with each parameter
};

struct Query {
  Depth depth = Depth::Analysis;
  std::string pattern = {};        // empty for every kernel
  bool ignores_ptx_limit = false;  // PTX that is newer than the configuration allows is read too
  bool applies_sidecars = false;   // in a listing too, whose files with sidecars are then analysed
  bool warns_of_unread = true;     // warn of code that has no readable image, such as LTO-IR alone
  bool lists_variables = false;    // With a pattern, they are those of the images that have such a kernel.

  // The loader sets the rest.
  bool demangles = true;
  std::optional<uint32_t> image = {};    // only this image, in which `pattern` is a symbol
  const SidecarFile* sidecar = nullptr;  // describes the kernels of an image that does not itself
};

}  // namespace kernspect
