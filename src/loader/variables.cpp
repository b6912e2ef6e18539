// Binary::variables_of: an image's variables, with the types that another build or a sidecar gives them.
#include "base/text.hpp"
#include "loader/binary_memo.hpp"
#include "loader/borrowed_types.hpp"
#include "loader/declared_types.hpp"
#include "loader/facts.hpp"

namespace kernspect {
namespace {

void add_stated_type(const DescribedCode& code, ModuleVariable& variable, Diagnostics& errors) {
  const auto stated = code.variables.find(variable.name);
  if (stated == code.variables.end() || variable.layout) return;
  const Field& layout = *stated->second;
  if (layout.size == variable.size) return add_layout(variable, layout);
  errors.push_back(stated->second.where);
  errors.back().code = ErrorCode::ValidationFailed;
  errors.back().message = fmt::format("the variable '{}' is {} here but {} in the code",
                                      variable.display_name(), count_of(layout.size, "byte"), variable.size);
}

}  // namespace

void Binary::add_variable_types(Inspection& inspection) const {
  Diagnostics errors;
  for (ModuleVariable& variable : inspection.variables) {
    const Image& image = catalog_.images[variable.image];
    if (const CatalogFile& file = catalog_.files[image.file]; file.is_in_package) variable.file = file.name;
    const SidecarFile* sidecar = winning_sidecar(image.file);
    if (borrowed_types_) {
      append(errors, borrowed_types_->lend_to(variable, image, name()));
    } else if (sidecar != nullptr && describes(*sidecar, image.index)) {
      add_stated_type(sidecar->described_code(), variable, errors);
    }
  }
  remove_repeats(errors);
  append(inspection.diagnostics, errors);
}

std::vector<ModuleVariable> Binary::variables_of(const Image& image) const {
  Inspection inspection;
  inspection.variables = read_variables(image, *memo_->images.get(image, name()), image_name(image, name()),
                                        inspection.diagnostics);
  add_variable_types(inspection);
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  return std::move(inspection.variables);
}

}  // namespace kernspect
