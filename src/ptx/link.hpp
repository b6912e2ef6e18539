// Joins the PTX of several files into one module, as nvlink joins their machine code.
//
// It works on the text. The files follow one another under one header, and each keeps all of its lines, with
// only these changes:
//
//   - A local name that another file also uses gets a suffix, so that `helper` becomes `helper$2`.
//   - Of several weak definitions, as templates and inline functions make, one stays.
//   - An `.extern` declaration of a function that some file defines becomes an ordinary prototype.
//   - The numbers of source files are made distinct, so that `.loc` still leads to the right one.
//   - DWARF is left out, since its offsets hold for one file alone.
#pragma once

#include "ptx/module.hpp"

namespace kernspect::ptx {

// The text of one file, with a name for messages.
struct Unit {
  Blob text;
  std::string name;
};

// Returns the linked module, or the only unit's own. A name that no unit defines stays declared. Throws if a
// unit has an error, if two define one name, or if they disagree about what a name is.
// Requires: there is at least one unit.
std::shared_ptr<const Module> link(std::span<const Unit> units, const std::string& name);

// Returns the first function or variable that the module uses but does not define, and that no driver would
// supply.
std::optional<std::string_view> find_unresolved(const Module& module);

}  // namespace kernspect::ptx
