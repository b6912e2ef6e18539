#include "sidecar/sidecar_file.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "sidecar/field_json.hpp"
#include "sidecar/read_entry.hpp"
#include "sidecar/triton.hpp"

namespace kernspect {
namespace {

SidecarOwner owner_of(const Json& root) {
  if (root.contains("document")) {
    const bool is_ours =
        root["document"].is_string() && to_lower(trim(root["document"].get<std::string>())) == "sidecar";
    return is_ours ? SidecarOwner::Ours : SidecarOwner::Other;
  }
  const bool has_arguments = root.contains("parameters") || root.contains("kernels");
  const bool is_triton =
      root.contains("num_warps") && (root.contains("triton_version") || root.contains("hash"));
  return is_triton && !has_arguments ? SidecarOwner::Triton : SidecarOwner::Ours;
}

}  // namespace

struct SidecarFile::Content {
  std::string path;
  JsonFile file;
  SidecarOwner owner = SidecarOwner::Ours;
  Diagnostics diagnostics = {};
  std::optional<SidecarKernel> only_entry = {};  // of a file with no list
  std::vector<std::optional<std::string>> names = {};
  std::unordered_multimap<std::optional<std::string>, size_t> by_name = {};
  DescribedCode code = {};

  void read_ours(ObjectReader& in) {
    Stated<std::string> document;
    Stated<uint32_t> format;
    Stated<std::vector<ObjectReader>> list;
    in.read("document", document);
    in.read("format", format);
    if (*format > kSidecarFormat) {
      return in.report(
          format.where,
          fmt::format("this sidecar has format {}, but the newest known is {}; upgrade kernspect", *format,
                      kSidecarFormat));
    }
    code = read_described_code(in);
    in.read_objects("kernels", list);
    if (!list) {
      only_entry = read_entry(in);
      return;
    }
    if (in.has("parameters"))
      in.report(list.where, "a sidecar with \"kernels\" cannot have \"parameters\" of its own");
    for (size_t i = 0; i < file.deferred_count(); ++i) {
      std::optional<std::string> name = file.peek_deferred(i, "entryPoint");
      names.push_back(name ? std::move(name) : file.peek_deferred(i, "name"));
    }
  }
};

SidecarFile::SidecarFile(const Blob& content, const std::string& path, const std::string& triton_ir,
                         const SidecarSource& source) {
  const auto made = std::make_shared<Content>(Content{path, JsonFile(content, path, "kernels")});
  const JsonFile& file = made->file;
  if (!file.root().is_object()) {
    throw Error(ErrorCode::JsonSyntax, file.at(file.root_span().begin).place,
                "a sidecar must be a JSON object, but this is {} {}", file.root().is_array() ? "an" : "a",
                file.root().type_name());
  }
  made->owner = owner_of(file.root());
  ObjectReader in(file, file.root(), file.root_span(), made->diagnostics);
  if (made->owner == SidecarOwner::Triton) made->only_entry = read_triton_entry(in, triton_ir, source);
  if (made->owner == SidecarOwner::Ours) made->read_ours(in);
  if (const std::optional<SidecarKernel>& only = made->only_entry)
    made->names.push_back(only->name ? std::optional(*only->name) : std::nullopt);
  for (size_t i = 0; i < made->names.size(); ++i) made->by_name.emplace(made->names[i], i);
  content_ = made;
}

const std::string& SidecarFile::path() const {
  return content_->path;
}

SidecarOwner SidecarFile::owner() const {
  return content_->owner;
}

bool SidecarFile::is_plainly_sidecar() const {
  constexpr auto kKeys =
      std::to_array<const char*>({"document", "kernels", "parameters", "num_warps", "entryPoint", "grid",
                                  "block", "shared_memory_dynamic", "max_threads", "req_threads"});
  return std::ranges::any_of(kKeys, [this](const char* key) { return content_->file.root().contains(key); });
}

const Diagnostics& SidecarFile::diagnostics() const {
  return content_->diagnostics;
}

const DescribedCode& SidecarFile::described_code() const {
  return content_->code;
}

size_t SidecarFile::entry_count() const {
  return content_->names.size();
}

const std::optional<std::string>& SidecarFile::name_of(size_t entry) const {
  return content_->names.at(entry);
}

std::vector<size_t> SidecarFile::entries_named(const std::vector<std::optional<std::string>>& names) const {
  std::vector<size_t> entries;
  for (const std::optional<std::string>& name : names) {
    for (auto [each, end] = content_->by_name.equal_range(name); each != end; ++each)
      entries.push_back(each->second);
  }
  std::ranges::sort(entries);
  return entries;
}

SidecarKernel SidecarFile::read(size_t entry, Diagnostics& diagnostics) const {
  if (content_->only_entry) return *content_->only_entry;
  try {
    const JsonFile item = content_->file.parse_deferred(entry);
    ObjectReader in(item, item.root(), item.root_span(), diagnostics);
    return read_entry(in);
  } catch (const Error& error) {
    diagnostics.push_back(error.diagnostic());
    return {.where = error.diagnostic()};
  }
}

Sidecar SidecarFile::read_all() const {
  Sidecar sidecar{path(), owner(), {}, diagnostics()};
  for (size_t entry = 0; entry < entry_count(); ++entry)
    sidecar.kernels.push_back(read(entry, sidecar.diagnostics));
  return sidecar;
}

std::vector<SidecarFile> find_sidecars(const std::string& binary, const SidecarSource& source, bool is_wary) {
  const SidecarPaths paths = sidecar_paths(binary, source);
  const bool has_own = source.has(paths.own);
  std::vector<SidecarFile> found;
  if (source.has(paths.shared)) {
    Blob content;
    try {
      content = source.read(paths.shared);
      SidecarFile shared(content, source.name_of(paths.shared), paths.triton_ir, source);
      const bool is_ours =
          shared.owner() == SidecarOwner::Ours && !has_own && (!is_wary || shared.is_plainly_sidecar());
      if (shared.owner() == SidecarOwner::Triton || is_ours) found.push_back(std::move(shared));
    } catch (const Error&) {
      // Otherwise the file belongs to someone else.
      if (!has_own && !(is_wary && content.text().starts_with('['))) throw;
    }
  }
  if (has_own) found.emplace_back(source.read(paths.own), source.name_of(paths.own));
  return found;
}

}  // namespace kernspect
