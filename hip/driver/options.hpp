// kernspect-hipcc's command line.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace kernspect::hip {

using Words = std::vector<std::string>;

enum class Route : uint8_t { Plugin, Pass, Dwarf };
enum class Goal : uint8_t { Program, Object, DeviceOnly, LinkWith, Help, Version };

// `Linker` is for an object, a library or a flag, whose order among the sources matters.
enum class InputKind : uint8_t { Hip, C, Linker };

struct Input {
  InputKind kind = InputKind::Linker;
  std::string word;
};

struct Options {
  Goal goal = Goal::Program;
  uint32_t width = 32;
  Route route = Route::Plugin;
  std::vector<Input> inputs;
  std::string output;
  std::string standard = "-std=c++17";
  Words common_flags;  // for both compilations
  Words host_flags;    // for the host's, and the link
  bool has_lanes_build = true;
  bool is_relocatable = false;  // -fgpu-rdc
  Words link_command;           // for LinkWith
  bool is_verbose = false;
  bool saves_temporaries = false;

  Words dependency_flags;  // empty unless there is -MD or -MMD
  std::string dependency_file;
  bool names_dependency_target = false;

  // Whether all inputs become one file, which is a program or a module.
  bool links() const { return goal == Goal::Program || (goal == Goal::DeviceOnly && is_relocatable); }
};

extern const char* const kUsage;

// Throws InvalidArgument.
Options parse_options(std::span<const std::string> words);

}  // namespace kernspect::hip
