// The commands `stub` and `vxbin`.
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/common.hpp"
#include "vortex/image_metadata.hpp"
#include "vortex/stub.hpp"

namespace kernspect::cli {
namespace {

Blob only_image(const Binary& binary) {
  const std::vector<const Image*> images = binary.images();
  if (images.size() == 1 && images[0]->kind == ImageKind::Riscv) return binary.content_of(*images[0]);
  throw Error(ErrorCode::InvalidFormat, {binary.name()}, "expected one Vortex image, but this has {}: {}",
              count_of(images.size(), "image"), describe_all(images));
}

// Inspects the binary, and throws its first error. Nothing is written for a file with an error, so that a
// build stops there.
Inspection inspect_strictly(const Options& options, const Binary& binary) {
  Inspection inspection = binary.inspect({Depth::Analysis, options.kernel});
  const Diagnostic* first = first_error(inspection.diagnostics);
  if (first == nullptr) return inspection;
  for (const Diagnostic& diagnostic : inspection.diagnostics) {
    if (&diagnostic != first) print_diagnostic(diagnostic);
  }
  throw Error(*first);
}

ExitCode finish(const Options& options, std::string_view kind, const std::string& content,
                const Inspection& inspection) {
  report_diagnostics(inspection);
  const bool is_to_stdout = options.output.empty() || options.output == "-";
  if (!is_to_stdout) write_file(options.output, {as_bytes(content)});
  if (!options.json) {
    if (is_to_stdout) print(content);
    return kSuccess;
  }
  Json document = start_document(kind, inspection.diagnostics);
  document["path"] = is_to_stdout ? Json() : Json(options.output);
  document["size"] = content.size();
  document["kernel_count"] = inspection.kernels.size();
  if (is_to_stdout && kind == "stub") document["source"] = content;
  print_json(document);
  return kSuccess;
}

}  // namespace

ExitCode stub_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  const Blob content = only_image(binary);
  Inspection inspection = inspect_strictly(options, binary);
  std::string image(content.text());
  if (image.starts_with(kElfMagic)) {
    const ElfFile elf(ByteReader(content.bytes(), binary.name()));
    image = has_our_runtime(elf) ? write_described_vxbin(elf, inspection.kernels) : write_vxbin(elf, "");
  }
  StubRequest request{.image = as_bytes(image)};
  for (const Kernel& kernel : inspection.kernels) request.kernels.push_back({kernel});
  const std::string source = write_stub(request, inspection.diagnostics);
  return finish(options, "stub", source, inspection);
}

ExitCode vxbin_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  const Blob content = only_image(binary);
  const ElfFile elf(ByteReader(content.bytes(), binary.name()));
  if (!options.embeds_metadata) return finish(options, "vxbin", write_vxbin(elf, ""), {});
  const Inspection inspection = inspect_strictly(options, binary);
  return finish(options, "vxbin", write_described_vxbin(elf, inspection.kernels), inspection);
}

}  // namespace kernspect::cli
