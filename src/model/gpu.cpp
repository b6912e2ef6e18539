#include "model/gpu.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/amd_target.hpp"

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
    {70, "V100,Titan V,V100S,Quadro GV100"},
    {72, "Jetson Xavier,Xavier,Jetson AGX Xavier,Jetson Xavier NX"},
    {75,
     "T4,RTX 2080,GTX 1660,RTX 2070,RTX 2060,GTX 1650,Titan RTX,T4G,Quadro RTX 8000,Quadro RTX 6000,Quadro "
     "RTX 5000,Quadro RTX 4000,T1000,T600,T400"},
    {80, "A100,A30,A800"},
    {86,
     "RTX 3090,A10,A40,A10G,A16,A2,RTX 3080,RTX 3070,RTX 3060,RTX 3050,RTX A6000,RTX A5000,RTX A4000,RTX "
     "A5500,RTX A4500,RTX A3000,RTX A2000,RTX A1000,RTX 2050"},
    {87, "Jetson Orin,Orin,Jetson AGX Orin,Jetson Orin NX,Jetson Orin Nano"},
    {89,
     "RTX 4090,L4,L40S,L40,L20,RTX 4080,RTX 4070,RTX 4060,RTX 4050,L2,RTX 6000 Ada,RTX 5880 Ada,RTX 5000 "
     "Ada,RTX 4500 Ada,RTX 4000 Ada,RTX 3500 Ada,RTX 3000 Ada,RTX 2000 Ada,RTX 1000 Ada,RTX 500 Ada"},
    {90, "H100,H200,GH200,H800,H20"},
    {100, "B200,GB200,B100"},
    {103, "B300,GB300"},
    {110, "Jetson Thor,Thor,Jetson AGX Thor"},
    {120,
     "RTX 5090,RTX PRO 6000,RTX 5080,RTX 5070,RTX 5060,RTX 5050,RTX PRO 5000,RTX PRO 4500,RTX PRO 4000,RTX "
     "PRO 3000,RTX PRO 2000,RTX PRO 1000,RTX PRO 500"},
    {121, "DGX Spark,GB10"},
});

// From ROCm's list of GPUs and their LLVM targets.
constexpr auto kAmdProducts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"gfx900", "MI25"},
    {"gfx906", "MI50,MI60,Radeon VII"},
    {"gfx908", "MI100"},
    {"gfx90a", "MI250X,MI250,MI210"},
    {"gfx942", "MI300X,MI325X,MI300A,MI308X"},
    {"gfx950", "MI355X,MI350X"},
    {"gfx1030", "RX 6800,RX 6900,PRO W6800,RX 6950,PRO V620"},
    {"gfx1031", "RX 6700,RX 6750"},
    {"gfx1032", "RX 6600,RX 6650,PRO W6600"},
    {"gfx1100", "RX 7900,PRO W7900,PRO W7800"},
    {"gfx1101", "RX 7800,RX 7700,PRO W7700,PRO V710"},
    {"gfx1102", "RX 7600,PRO W7600"},
    {"gfx1103", "Radeon 780M"},
    {"gfx1150", "Radeon 890M,Radeon 880M"},
    {"gfx1151", "Radeon 8060S,Radeon 8050S"},
    {"gfx1200", "RX 9060"},
    {"gfx1201", "RX 9070,AI PRO R9700"},
});

// Returns true for a word of a product's name that says nothing of its architecture, such as one for its
// memory, its board or its maker.
bool is_ignored(std::string_view word) {
  constexpr auto kIgnored = std::to_array<std::string_view>(
      {"nvidia",   "geforce",   "tesla",       "ti",     "super",   "pcie", "nvl",    "generation",
       "laptop",   "gpu",       "mobile",      "with",   "max",     "q",    "design", "sff",
       "d",        "blackwell", "workstation", "server", "edition", "3e",   "amd",    "radeon",
       "instinct", "graphics",  "xt",          "xtx",    "gre",     "oam",  "vf"});
  const bool is_memory = (word.ends_with("gb") || word.ends_with('g')) &&
                         parse_unsigned(word.substr(0, word.find('g'))).has_value();
  return is_memory || word.starts_with("sxm") || word.starts_with("hbm") ||
         std::ranges::count(kIgnored, word) > 0;
}

// "NVIDIA GeForce RTX 4070 Ti Laptop GPU" and "rtx4070" both become "rtx4070".
std::string simplify(std::string_view name) {
  std::string spaced = to_lower(name);
  std::ranges::replace_if(spaced, [](char c) { return c == '-' || c == '_'; }, ' ');
  std::string simple;
  for (const std::string_view word : split(spaced, ' ')) {
    if (word == "mig") break;  // What follows is the size of a slice of the GPU.
    if (!is_ignored(word)) simple += word;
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
  for (const auto& [processor, products] : kAmdProducts) {
    for (const std::string_view product : split(products, ',')) {
      if (simplify(product) == wanted) return {std::string(processor), std::nullopt};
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

std::string products_with(const NamedGpu& gpu) {
  std::vector<std::string_view> all;
  for (const auto& [number, products] : kProducts) {
    if (gpu.gpu && gpu.gpu->number == number) all = split(products, ',');
  }
  for (const auto& [processor, products] : kAmdProducts) {
    if (amd_processor(gpu.name) == processor) all = split(products, ',');
  }
  all.resize(std::min<size_t>(all.size(), !all.empty() && all[0].starts_with("Jetson") ? 1 : 3));
  return join({all.begin(), all.end()}, ", ");
}

void Gpu::set_driver(CudaVersion version) {
  max_ptx_version = newest_ptx_for_driver(version.major, version.minor);
  driver = version;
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
