// What comes beside a kernel: sidecars, their rules, saved inspections and arrays.
#include "cli/npy.hpp"
#include "loader/binary.hpp"
#include "report/diff_files.hpp"
#include "report/saved_inspection.hpp"
#include "runtime/launch_check.hpp"
#include "sidecar/json_file.hpp"
#include "sidecar/merge.hpp"
#include "sidecar/triton.hpp"
#include "targets.hpp"

namespace kernspect::fuzz {
namespace {

constexpr std::string_view kVectorAdd = R"(.version 8.0
.target sm_80
.entry vector_add(.param .u64 .ptr A, .param .u64 .ptr B, .param .u64 C, .param .u32 n) { ret; })";

const Kernel& sample_kernel() {
  static const Kernel kKernel =
      Binary::from_memory(Blob(nullptr, as_bytes(kVectorAdd)), "sample", {}).inspect({}).kernels.at(0);
  return kKernel;
}

// Evaluates the kernel's rules, as a launch that leaves its output and its count to them does.
void plan_launch(const Kernel& kernel) {
  constexpr std::array<uint64_t, 2> kShape = {6, 5};
  const Argument buffer{.kind = ArgumentKind::Buffer, .address = 256, .size = 120, .shape = kShape};
  LaunchPlan plan;
  check_launch(kernel, std::array{buffer, buffer}, {}, {}, plan);
}

class SampleValues : public RuleValues {
  std::optional<int64_t> integer(const Parameter&) const override { return 1000; }
  std::optional<Shape> shape(const Parameter& parameter) const override { return Shape{6, parameter.index}; }
  std::optional<Shape> first_input_shape() const override { return Shape{6, 1}; }
  std::optional<Dim3> block() const override { return Dim3{256}; }
};

}  // namespace

void read_sidecar(const Blob& input) {
  const JsonFile file(input, "input");
  Json wanted = file.root();
  if (wanted.is_object()) wanted["added"] = {1, 2};
  const JsonFile rewritten(Blob::from_string(file.rewritten(wanted)), "rewritten");
  require(rewritten.root() == wanted, "a rewritten sidecar holds what was wanted");

  for (const SidecarKernel& entry : parse_sidecar(input, "input").kernels) {
    Kernel kernel = sample_kernel();
    if (first_error(merge_sidecar(entry, kernel, "sample")) == nullptr) plan_launch(kernel);
  }
}

void read_ttir(const Blob& input) {
  SidecarKernel entry{.is_for_triton = true};
  read_triton_ir(input, "input", entry);
  Kernel kernel = sample_kernel();
  if (first_error(merge_sidecar(entry, kernel, "sample")) == nullptr) plan_launch(kernel);
}

void read_saved_inspection(const Blob& input) {
  const auto [kernels, variables] = parse_saved_inspection(input, "input");
  if (variables) compare_variables(*variables, *variables);
  compare_versions(kernels, {sample_kernel()});
  compare_versions(kernels, kernels);
}

void read_rule(const Blob& input) {
  const std::optional<size_t> rank = check_rule(input.text(), sample_kernel());
  const std::optional<Shape> shape = evaluate_rule(input.text(), sample_kernel(), SampleValues());
  require(shape.has_value(), "a rule has a value once all the arguments are known");
  require(!rank || *rank == shape->size(), "a rule has the rank that its check gave");
}

void read_npy(const Blob& input) {
  const HostArray array = parse_npy(input, "input");
  require(!array.type || array.data.size() == element_count(array.shape) * size_of(*array.type),
          "an array's data fits its shape");
  const std::string saved = npy_header(array) + std::string(array.data.text());
  try {
    const HostArray again = parse_npy(Blob(nullptr, as_bytes(saved)), "saved");
    require(again.shape == array.shape && again.data.text() == array.data.text(),
            "a saved array reads the same");
  } catch (const Error&) {
    require(false, "a saved array can be read");
  }
}

}  // namespace kernspect::fuzz
