#include "model/gpu.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

// From NVIDIA's list of compute capabilities. The first three of each are shown in tables.
constexpr auto kProducts = std::to_array<std::pair<uint32_t, std::string_view>>({
    {50, "GTX 750,M10"},
    {52, "GTX 980,M40,M60,GTX 970,GTX 960"},
    {53, "Jetson Nano,Jetson TX1"},
    {60, "P100"},
    {61, "GTX 1080,P40,P4,GTX 1070,GTX 1060,GTX 1050,Titan Xp"},
    {62, "Jetson TX2"},
    {70, "V100,Titan V"},
    {72, "Jetson Xavier,Xavier,Jetson AGX Xavier,Jetson Xavier NX"},
    {75, "T4,RTX 2080,GTX 1660,RTX 2070,RTX 2060,GTX 1650,Titan RTX"},
    {80, "A100,A30,A800"},
    {86, "RTX 3090,A10,A40,A10G,A16,A2,RTX 3080,RTX 3070,RTX 3060,RTX 3050,RTX A6000,RTX A5000,RTX A4000"},
    {87, "Jetson Orin,Orin,Jetson AGX Orin,Jetson Orin NX,Jetson Orin Nano"},
    {89, "RTX 4090,L4,L40S,L40,L20,RTX 4080,RTX 4070,RTX 4060,RTX 4050,RTX 6000 Ada"},
    {90, "H100,H200,GH200,H800,H20"},
    {100, "B200,GB200,B100"},
    {103, "B300,GB300"},
    {110, "Jetson Thor,Thor,Jetson AGX Thor"},
    {120, "RTX 5090,RTX PRO 6000,RTX 5080,RTX 5070,RTX 5060,RTX 5050"},
    {121, "DGX Spark,GB10"},
});

// "NVIDIA GeForce RTX 4070 Ti" and "rtx4070" both become "rtx4070".
std::string simplify(std::string_view name) {
  std::string spaced = to_lower(name);
  std::ranges::replace_if(spaced, [](char c) { return c == '-' || c == '_'; }, ' ');
  std::string simple;
  for (const std::string_view word : split(spaced, ' ')) {
    constexpr auto kIgnored =
        std::to_array<std::string_view>({"nvidia", "geforce", "tesla", "ti", "super", "pcie", "nvl"});
    const bool is_variant = word.starts_with("sxm") || word.starts_with("hbm") || word.ends_with("gb");
    if (!is_variant && std::ranges::count(kIgnored, word) == 0) simple += word;
  }
  return simple;
}

NamedGpu nvidia_gpu(uint32_t number) {
  return {to_string(Target{number}), Gpu{number}};
}

}  // namespace

NamedGpu parse_gpu(std::string_view text) {
  text = trim(text);
  // A bare 4090 is a product, and no architecture.
  constexpr uint32_t kHighestNumber = 500;
  const std::optional<Target> target = parse_target(to_lower(text));
  if (target && target->is_amd()) return {target->name, std::nullopt};
  if (target && target->number >= 10 && target->number < kHighestNumber) return nvidia_gpu(target->number);
  const std::string wanted = simplify(text);
  std::vector<std::string> names;
  for (const auto& [number, products] : kProducts) {
    for (const std::string_view product : split(products, ',')) {
      if (simplify(product) == wanted || simplify(product) == "rtx" + wanted) return nvidia_gpu(number);
      names.emplace_back(product);
    }
  }
  throw Error(ErrorCode::InvalidArgument, {},
              "'{}' is not a known GPU, so give its compute capability, such as 8.6{}", printable(text),
              did_you_mean(text, names));
}

std::vector<NamedGpu> known_gpus() {
  std::vector<NamedGpu> gpus;
  for (const Architecture& architecture : known_architectures()) {
    if (architecture.number >= kProducts.front().first) gpus.push_back(nvidia_gpu(architecture.number));
  }
  return gpus;
}

std::string products_with(uint32_t number) {
  const auto row = std::ranges::find(kProducts, number, &std::pair<uint32_t, std::string_view>::first);
  if (row == kProducts.end()) return "";
  const std::vector<std::string_view> all = split(row->second, ',');
  return join({all.begin(),
               all.begin() + (all[0].starts_with("Jetson") ? 1 : std::min<ptrdiff_t>(std::ssize(all), 3))},
              ", ");
}

void Gpu::set_driver(CudaVersion driver) {
  max_ptx_version = newest_ptx_for_driver(driver.major, driver.minor);
  driver_major = driver.major;
}

CudaVersion parse_driver(std::string_view version) {
  const std::optional<PtxVersion> cuda =
      parse_ptx_version(version.find('.') == std::string_view::npos ? fmt::format("{}.0", version) : version);
  if (cuda && newest_ptx_for_driver(cuda->major, cuda->minor)) return {cuda->major, cuda->minor};
  const Cure cure = Cure::setting("driver");
  throw Error(ErrorCode::InvalidArgument, {},
              "{} must be the CUDA version that nvidia-smi shows, from 11.0 to 13.x, but is '{}'",
              cure.text(), printable(version))
      .with(cure);
}

}  // namespace kernspect
