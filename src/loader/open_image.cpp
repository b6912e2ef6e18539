#include "loader/open_image.hpp"

#include <algorithm>

#include "formats/cubin.hpp"
#include "formats/debug_sections.hpp"
#include "formats/decompress.hpp"
#include "ptx/scan.hpp"
#include "ptx/validate.hpp"

namespace kernspect {
namespace {

// Once the kept images take more than this, the one that was used longest ago goes.
constexpr uint64_t kKeptBytes = uint64_t{128} << 20;

// This many are kept whatever their size, since one load needs a cubin and also the PTX beside it.
constexpr size_t kAlwaysKept = 4;

std::shared_ptr<const SourceTypes> types_in_machine_code(const Blob& content, const std::string& name) {
  const ByteReader in(content.bytes(), name);
  try {
    if (!has_debug_info(ElfFile(in))) return nullptr;
  } catch (const Error&) {
    return nullptr;  // Reading its kernels will report the damage.
  }
  return std::make_shared<const SourceTypes>(SourceTypes::Side::Device, sizeof(uint64_t), [content, name] {
    return pack_debug_sections(ElfFile(ByteReader(content.bytes(), name)));
  });
}

OpenImage scan_image(const Image& image, const Blob& content, const std::string& file) {
  OpenImage open{content};
  if (image.kind == ImageKind::Cubin || image.kind == ImageKind::Amdgpu)
    open.types = types_in_machine_code(content, image_name(image, file));
  if (image.kind != ImageKind::Ptx) return open;
  open.module = std::make_shared<const ptx::Module>(ptx::scan_module(content, image_name(image, file)));
  open.declaration_problems = ptx::validate_declarations(*open.module);
  if (has_debug_info(*open.module) && first_error(open.module->diagnostics) == nullptr) {
    const auto pack = [module = open.module] { return pack_debug_sections(*module); };
    open.types =
        std::make_shared<const SourceTypes>(SourceTypes::Side::Device, open.module->address_bits / 8, pack);
  }
  return open;
}

OpenImage open_to_keep(const Image& image, const std::string& file) {
  Blob content = read_image(image, file);
  if (image.compression == Compression::None) content = Blob::from_string(std::string(content.text()));
  OpenImage open = scan_image(image, content, file);
  if (image.kind != ImageKind::Cubin) return open;
  const std::string name = image_name(image, file);
  for (Kernel& kernel : read_cubin_kernels(ByteReader(content.bytes(), name), {})) {
    std::string symbol = kernel.name;
    open.kernels.emplace(std::move(symbol), std::move(kernel));
  }
  return open;
}

}  // namespace

OpenImage open_image(const Image& image, const std::string& file) {
  return scan_image(image, read_image(image, file), file);
}

std::shared_ptr<const OpenImage> KeptImages::get(const Image& image, const std::string& file) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(recent_, image.index, [](const auto& each) { return each.first; });
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
    return recent_.front().second;
  }
  recent_.emplace_front(image.index, std::make_shared<const OpenImage>(open_to_keep(image, file)));
  bytes_ += recent_.front().second->content.size();
  for (; bytes_ > kKeptBytes && recent_.size() > kAlwaysKept; recent_.pop_back())
    bytes_ -= recent_.back().second->content.size();
  return recent_.front().second;
}

}  // namespace kernspect
