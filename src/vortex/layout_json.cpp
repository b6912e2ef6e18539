#include "vortex/layout_json.hpp"

namespace kernspect {

Field read_layout(const Json& entry, const std::string& path) {
  const JsonFile file(Blob::from_string(entry.dump()), path);
  Diagnostics problems;
  ObjectReader reader(file, file.root(), file.root_span(), problems);
  Field layout = read_field(reader);
  if (const Diagnostic* error = first_error(problems)) throw Error(*error);
  return layout;
}

}  // namespace kernspect
