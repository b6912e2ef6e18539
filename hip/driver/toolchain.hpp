// The programs and files that compiling needs, and running those programs. Nothing goes through a shell.
#pragma once

#include "hip/driver/options.hpp"

namespace kernspect::hip {

// A program failed, and has said why.
struct ToolFailed {};

// The linker failed, and has named a symbol that nothing defines.
struct UndefinedSymbol : ToolFailed {};

// HIP's device mode with a RISC-V target is not a configuration that Clang promises, so the version is fixed.
inline constexpr const char* kClang = "clang++-19";

// A folder for intermediate files, removed on destruction and on Ctrl-C.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path_of(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

// Lets a signal end the program that is running, and then unwind us as ToolFailed.
void outlive_interruptions();

class Toolchain {
 public:
  // Throws if one of our own files is missing.
  Toolchain(const Options& options, const TemporaryFolder& temporaries);

  // The same tools for other options. Requires: those outlive it.
  Toolchain(const Toolchain& tools, const Options& options) : Toolchain(options, tools.temporaries_) {}

  // Within lib/kernspect/hip.
  std::string resource(const std::string& name = "") const;

  void compile(const Words& arguments) const;
  void link(const Words& arguments) const;

  // Runs one of LLVM's own tools, such as `opt`.
  void run_llvm(const std::string& tool, const Words& arguments) const;

  // The same, for a tool whose output is the answer.
  std::string ask_llvm(const std::string& tool, const Words& arguments) const;

  // Runs a program, which is the first word.
  void run_command(const Words& command) const;

  // What makes Clang generate code for the device. `extensions` go on the end of the ISA's name.
  Words device_target(const std::string& extensions = "") const;

  // The device is compiled with the host's standard headers, so that both sides see the same classes.
  const Words& device_includes();

  // picolibc and libgcc, for mathematics.
  Words device_libraries() const;

 private:
  // `package` has the program, or is null if that is not known. With a `log`, the descriptor `logged` goes
  // there.
  void run(const std::string& program, const char* package, const Words& arguments,
           const std::string& log = "", int logged = 2) const;

  const Options& options_;
  const TemporaryFolder& temporaries_;
  std::string resources_;
  Words device_includes_;
};

Words operator+(Words first, const Words& second);

// A string as the assembler reads it, for a path or a symbol with any characters.
std::string quote_for_assembler(std::string_view text);

}  // namespace kernspect::hip
