// Turns the debug metadata in LLVM's IR into field trees.
#pragma once

#include <llvm/IR/DebugInfoMetadata.h>

#include <map>

#include "model/field.hpp"

namespace kernspect::hip {

class IrTypes {
 public:
  // Learns alignments from the module's probes.
  explicit IrTypes(const llvm::Module& module);

  // Throws if the metadata leaves the layout open.
  Field read(const llvm::DIType* written) const;

 private:
  Field read_bare(const llvm::DIType& type) const;
  Field read_array(const llvm::DICompositeType& type) const;
  Field read_record(const llvm::DICompositeType& type) const;

  uint32_t pointer_size_;
  std::map<const llvm::DIType*, uint32_t> probed_;
};

}  // namespace kernspect::hip
