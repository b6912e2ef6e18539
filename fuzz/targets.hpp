// The fuzz targets. Each gives bytes to one reader through the entry point that the programs use,
// and uses what comes out. An Error is the right answer to bad input; all else that escapes is a finding.
#pragma once

#include <span>
#include <string_view>

#include "base/blob.hpp"
#include "loader/binary.hpp"

namespace kernspect::fuzz {

struct FuzzTarget {
  std::string_view name;
  bool (*accepts)(std::string_view input);  // keeps a fuzzer within its own format
  void (*run)(const Blob& input);
};

std::span<const FuzzTarget> all_targets();

// Ends the process, with a list of the targets, if there is none called `name`.
const FuzzTarget& find_target(std::string_view name);

// False if the target does not accept the input.
bool run_target(const FuzzTarget& target, Bytes input);

// Low enough that whatever passes them is quick, and fits the fuzzer's memory.
void set_fuzzing_limits();

// Ends the process unless `holds`.
void require(bool holds, const char* promise);

void read_binary(const Blob& input);
void run_ptx(const Blob& input);
void read_sidecar(const Blob& input);
void read_ttir(const Blob& input);
void read_saved_inspection(const Blob& input);
void read_rule(const Blob& input);
void read_npy(const Blob& input);

}  // namespace kernspect::fuzz
