// What the Clang plugin learns from compiling one file for one side, host or device.
#pragma once

#include "vortex/stub.hpp"

namespace kernspect::hip {

// A mention of an instance of a template, labelled by where it is written and what template it names.
struct Reference {
  std::string label;
  uint32_t target = 0;  // into Survey::definitions
};

// A function or variable that is on the device, or that leads to an instance which is.
struct Definition {
  std::string origin;  // where its source is, in a form that is the same for the host and the device
  bool is_instance = false;
  std::vector<Reference> references = {};

  // Only for a kernel or a device variable.
  std::string symbol = {};
  std::string spelling = {};  // its C++ name, with its type
  Place place = {};
};

struct Variable {
  std::string symbol;
  Field layout;
};

// A host symbol, and the device symbol that it stands for.
struct Binding {
  std::string host;
  std::string device;
};

struct Survey {
  std::vector<Kernel> kernels;
  std::vector<Variable> variables;
  std::vector<Definition> definitions;
  std::vector<std::string> dynamic_shared;   // the symbols declared `extern __shared__`
  std::vector<std::string> private_symbols;  // of the kernels and variables that other files cannot name
  std::vector<Binding> bindings;             // of a device survey that was paired with the host's
};

// A sidecar, with all but the kernels under the key "survey".
std::string write_survey(const Survey& survey);
Survey read_survey(const std::string& path);
Survey parse_survey(const Blob& content, const std::string& path);

// Each host kernel and variable, with the layouts of both sides.
// Requires: `bindings` pair `host` with `device`. Throws if `device` lacks what they name.
StubRequest bind_for_stub(const Survey& host, const Survey& device, const std::vector<Binding>& bindings);

// Gives each of `kernels` the host's layouts, unless host kernels with different ones share it.
void add_host_layouts(const StubRequest& bound, std::vector<Kernel>& kernels);

// Where the pass and the plugin write.
struct Outputs {
  std::string sidecar;
  std::string stub = {};   // if one is wanted
  std::string image = {};  // the vxbin that the stub embeds, which need not exist yet
};

// NAME.layout.json, for NAME.o: a file that people do not edit, so that it can be overwritten.
std::string default_sidecar_path(const std::string& beside);

// `bound` is for the stub; if it is empty, the survey's kernels are. Returns the problems.
Diagnostics write_outputs(const Outputs& outputs, const Survey& survey, StubRequest bound = {});

}  // namespace kernspect::hip
