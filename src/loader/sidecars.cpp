// Binary::load_sidecars: finds the sidecars of each file, wherever the file came from.
#include "base/text.hpp"
#include "loader/binary.hpp"

namespace kernspect {

void Binary::load_sidecars_of(uint32_t file, const SidecarSource& source, const std::string& beside) {
  FileSidecars& own = sidecars_[file];
  own = {};
  const CatalogFile& binary = catalog_.files[file];
  try {
    own.files = find_sidecars(beside.empty() ? binary.name : beside, source, binary.is_in_package);
  } catch (const Error& error) {
    own.errors.push_back(error.diagnostic());
  }
  for (const SidecarFile& sidecar : own.files) log(fmt::format("using the sidecar {}", sidecar.path()));
  if (own.files.empty() && own.errors.empty()) sidecars_.erase(file);
}

void Binary::load_packaged_sidecars() {
  if (!config_.read_sidecar || catalog_.companions.empty()) return;
  const SidecarSource source(catalog_.companions, name().ends_with('/') ? name() : name() + "/");
  for (uint32_t file = 0; file < catalog_.files.size(); ++file) {
    if (catalog_.files[file].is_in_package && is_chosen(file)) load_sidecars_of(file, source);
  }
}

void Binary::load_sidecars_from_disk() {
  if (!config_.read_sidecar || catalog_.is_package()) return;
  load_sidecars_of(0, {});
  const SidecarFile* winner = winning_sidecar(0);
  const bool has_ours = winner != nullptr && winner->owner() == SidecarOwner::Ours;
  if (!config_.write_missing_sidecar || has_ours || (has_sidecars(0) && winner == nullptr)) return;
  log(fmt::format("wrote {}", refresh_sidecar().path));
  load_sidecars_of(0, {});
}

void Binary::use_sidecar(const Blob& content) {
  if (catalog_.is_package()) {
    throw Error(ErrorCode::InvalidArgument, {name()}, "a sidecar belongs to one binary, and this is a {}",
                to_string(catalog_.format));
  }
  if (config_.read_sidecar) sidecars_[0].files = {SidecarFile(content, name() + " (its sidecar)")};
}

const SidecarFile* Binary::winning_sidecar(uint32_t file) const {
  const auto found = sidecars_.find(file);
  return found == sidecars_.end() || found->second.files.empty() ? nullptr : &found->second.files.back();
}

}  // namespace kernspect
