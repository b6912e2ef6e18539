// Links the device code of one file, or with -fgpu-rdc that of many, into an image with its stub.
#pragma once

#include "hip/driver/toolchain.hpp"
#include "hip/survey/survey.hpp"

namespace kernspect::hip {

// One source file, compiled for the device.
struct DeviceUnit {
  std::string name = {};    // by which its host object asks the runtime for its kernels
  std::string source = {};  // for messages
  uint32_t width = 32;
  bool has_lanes_build = true;
  Survey host = {};
  Survey device = {};
  std::string bitcode = {};  // a path
};

class DeviceLink {
 public:
  // Writes the image's ELF file. `stem` starts its path, and those of the intermediate files.
  DeviceLink(std::vector<DeviceUnit> units, std::string stem, const Options& options, const Toolchain& tools);

  std::string image() const { return path("elf"); }

  // Returns the path of an object that embeds the image and registers its kernels and variables.
  std::string compile_stub();

 private:
  std::string path(std::string_view ending) const { return fmt::format("{}.{}", stem_, ending); }

  void separate_private_symbols(std::vector<DeviceUnit>& units) const;
  void add(const DeviceUnit& unit);
  void assemble_metadata() const;
  void link(std::span<const DeviceUnit> units) const;

  std::string stem_;
  Options options_;
  Toolchain tools_;
  std::vector<Kernel> kernels_;
  StubRequest stub_;
};

// Prints each problem, and throws ToolFailed if one is an error.
void report_problems(const Diagnostics& problems);

}  // namespace kernspect::hip
