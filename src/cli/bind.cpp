#include "cli/common.hpp"

namespace kernspect::cli {

ExitCode bind_command(const Options& options) {
  throw Error(ErrorCode::InvalidArgument, {}, "there are no bindings for '{}'", options.language);
}

}  // namespace kernspect::cli
