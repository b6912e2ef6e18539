#include "capi/handles.hpp"
#include "report/inspection_json.hpp"

using namespace kernspect;
using namespace kernspect::capi;

namespace {

template <class T>
int64_t or_unknown(const std::optional<T>& value) {
  return value ? static_cast<int64_t>(*value) : KS_UNKNOWN;
}

ks_direction direction_to_c(const Fact<Direction>& direction) {
  return direction && *direction != Direction::Unknown
             ? static_cast<ks_direction>(static_cast<int>(*direction) + 1)
             : KS_DIRECTION_UNKNOWN;
}

}  // namespace

void ks_signature_release(ks_signature* signature) {
  delete signature;
}

ks_status ks_signature_info(const ks_signature* signature, ks_kernel_info* out_info) {
  return guard([&] {
    const Kernel& kernel = *require(signature, "signature").kernel;
    if (!kernel.has_signature)
      throw Error(ErrorCode::ExtractionFailed, {}, "the parameters of '{}' are unknown", kernel.name);
    const Dim3 most = kernel.max_threads.value_or(Dim3{0, 0, 0});
    const Dim3 required = kernel.req_threads.value_or(Dim3{0, 0, 0});
    write_sized(out_info, {.name = kernel.name.c_str(),
                           .demangled = kernel.demangled.empty() ? nullptr : kernel.demangled.c_str(),
                           .signature = signature->text.c_str(),
                           .kind = to_string(kernel.kind).data(),
                           .target = signature->target.c_str(),
                           .image = kernel.image,
                           .parameter_count = kernel.parameter_count,
                           .param_bytes = or_unknown(kernel.param_bytes),
                           .registers = or_unknown(kernel.registers),
                           .shared_memory_static = or_unknown(kernel.shared_memory_static),
                           .max_threads = {most.x, most.y, most.z},
                           .req_threads = {required.x, required.y, required.z}});
  });
}

ks_status ks_signature_parameter(const ks_signature* signature, size_t index, ks_parameter_info* out_info) {
  return guard([&] {
    const Kernel& kernel = *require(signature, "signature").kernel;
    if (index >= kernel.parameters.size())
      throw Error(ErrorCode::InvalidArgument, {}, "'{}' has no parameter {}", kernel.name, index);
    const Parameter& parameter = kernel.parameters[index];
    write_sized(out_info, {.name = parameter.name ? (*parameter.name).c_str() : nullptr,
                           .offset = or_unknown(parameter.offset),
                           .size = parameter.size,
                           .is_pointer = static_cast<int>(or_unknown(parameter.is_pointer.value())),
                           .type = to_c(parameter.type.value()),
                           .element_type = to_c(parameter.element_type.value()),
                           .direction = direction_to_c(parameter.direction),
                           .alignment = parameter.alignment.value().value_or(0),
                           .is_hidden = parameter.is_hidden ? 1 : 0});
  });
}

ks_status ks_signature_json(const ks_signature* signature, const char** out_json) {
  return create(out_json, [&] {
    std::call_once(require(signature, "signature").has_json,
                   [signature] { signature->json = dump(describe_as_json(*signature->kernel, true)); });
    return signature->json.c_str();
  });
}
