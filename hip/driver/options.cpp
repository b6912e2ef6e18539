// A compiler's flags are joined, repeated and ordered in ways that option parsers do not allow for.
#include "hip/driver/options.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect::hip {

const char* const kUsage = R"(Compiles HIP for Vortex.
Usage: kernspect-hipcc [OPTION...] FILE...

  --arch rv32|rv64              The device; rv32 by default
  --metadata plugin|pass|dwarf  Where the device's argument layouts come from; plugin by default
  --device-only, --genco        Write the kernels' ELF file, for hipModuleLoad or `kernspect inspect`
  -fgpu-rdc                     Let device code use that of other files; it is linked with the program
  --link-with COMMAND...        Run this link, and add the device code of its -fgpu-rdc objects
  --one-lane                    Leave out the builds that run on all of Vortex's lanes
  -c, -o FILE                   Compile without linking; name the output
  -x hip|c|none                 The language of the files that follow. C++ files count as HIP
  -v                            Print each command, and whether each kernel runs on all lanes
  --save-temps                  Keep the intermediate files, beside the output
  -I -D -U -O -g -std= -W -f -MD -MF -MT -L -l -Wl, -shared    As for Clang

The program runs on qemu, or on the Vortex driver that VORTEX_DRIVER names.
)";

namespace {

using Names = std::span<const std::string_view>;

constexpr std::string_view kCommonWithValue[] = {"-I",      "-D",         "-U",      "-isystem",
                                                 "-iquote", "-idirafter", "-include"};
constexpr std::string_view kHostPrefixes[] = {"-g",           "-m",
                                              "-pthread",     "-fPI",
                                              "-fpi",         "-fno-pi",
                                              "-fsanitize",   "-fno-sanitize",
                                              "-fopenmp",     "-fstack-",
                                              "-fprofile",    "-fcoverage",
                                              "--coverage",   "-fcf-protection",
                                              "-fvisibility", "-fuse-ld",
                                              "-no-pie"};
constexpr std::string_view kLinkerPrefixes[] = {"-Wl,", "-shared", "-static-lib", "-rdynamic", "-pie"};
constexpr std::string_view kCommonPrefixes[] = {"-O", "-W", "-w", "-f", "-pedantic"};

bool starts_with_any(std::string_view word, Names prefixes) {
  return std::ranges::any_of(prefixes, [word](std::string_view prefix) { return word.starts_with(prefix); });
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::InvalidArgument, {}, format, std::forward<Args>(args)...);
}

size_t choose(std::string_view option, const std::string& value, const Words& choices) {
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) refuse("{} takes {}, but not '{}'", option, join(choices, ", "), value);
  return static_cast<size_t>(found - choices.begin());
}

class Parser {
 public:
  explicit Parser(std::span<const std::string> words) : rest_(words) {}

  Options parse() {
    while (!rest_.empty()) {
      word_ = take();
      if (!word_.starts_with('-')) {
        options_.inputs.push_back({kind_of_file(), word_});
      } else if (!(read_own_option() || read_dependency_option() || read_compiler_flag())) {
        refuse("unknown option '{}'{}", word_,
               did_you_mean(
                   word_, {"--arch", "--metadata", "--device-only", "--one-lane", "--save-temps", "--help"}));
      }
    }
    if (options_.goal == Goal::LinkWith && !(options_.inputs.empty() && options_.output.empty()))
      refuse("with --link-with, the files and the output belong in the command");
    if (options_.goal != Goal::Help && options_.goal != Goal::Version && options_.goal != Goal::LinkWith)
      check_inputs();
    return std::move(options_);
  }

 private:
  std::string take() {
    const std::string& word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  // Reads "-Ifoo", "-I foo", "--arch=rv32" or "--arch rv32".
  bool has_value(std::string_view option) {
    const std::string joined = std::string(option) + (option.starts_with("--") ? "=" : "");
    if (word_ != option && !word_.starts_with(joined)) return false;
    if (word_ == option && rest_.empty()) refuse("{} needs a value", option);
    value_ = word_ == option ? take() : word_.substr(joined.size());
    return true;
  }

  InputKind kind_of_file() const {
    if (language_) return *language_;
    const std::string extension = std::filesystem::path(word_).extension();
    if (extension == ".c") return InputKind::C;
    constexpr std::string_view kSources[] = {".hip", ".cu", ".cpp", ".cc", ".cxx", ".c++", ".c"};
    return std::ranges::count(kSources, to_lower(extension)) > 0 ? InputKind::Hip : InputKind::Linker;
  }

  bool read_own_option() {
    if (word_ == "--help" || word_ == "-h") {
      options_.goal = Goal::Help;
    } else if (word_ == "--version") {
      options_.goal = Goal::Version;
    } else if (word_ == "--device-only" || word_ == "--genco") {
      options_.goal = Goal::DeviceOnly;
    } else if (word_ == "-fgpu-rdc" || word_ == "-fno-gpu-rdc") {
      options_.is_relocatable = word_ == "-fgpu-rdc";
    } else if (word_ == "--hip-link") {
      // AMD's compiler must be told that objects have device code. We see that for ourselves.
    } else if (word_ == "--link-with") {
      if (rest_.empty()) refuse("--link-with needs a command");
      options_.goal = Goal::LinkWith;
      while (!rest_.empty()) options_.link_command.push_back(take());
    } else if (word_ == "--one-lane") {
      options_.has_lanes_build = false;
    } else if (word_ == "-v") {
      options_.is_verbose = true;
    } else if (word_ == "--save-temps" || word_ == "-save-temps") {
      options_.saves_temporaries = true;
    } else if (word_ == "-c") {
      if (options_.goal == Goal::Program) options_.goal = Goal::Object;
    } else if (has_value("--arch")) {
      options_.width = 32U << choose("--arch", value_, {"rv32", "rv64"});
    } else if (has_value("--metadata")) {
      options_.route = static_cast<Route>(choose("--metadata", value_, {"plugin", "pass", "dwarf"}));
    } else if (has_value("-o")) {
      options_.output = value_;
    } else if (has_value("-x")) {
      constexpr std::optional<InputKind> kLanguages[] = {InputKind::Hip, InputKind::Hip, InputKind::C, {}};
      language_ = kLanguages[choose("-x", value_, {"hip", "c++", "c", "none"})];
    } else {
      return false;
    }
    return true;
  }

  bool read_dependency_option() {
    if (word_ == "-MD" || word_ == "-MMD" || word_ == "-MP") {
      options_.dependency_flags.push_back(word_);
    } else if (has_value("-MT") || has_value("-MQ")) {
      options_.dependency_flags.push_back(word_.substr(0, 3) + value_);
      options_.names_dependency_target = true;
    } else if (has_value("-MF")) {
      options_.dependency_file = value_;
    } else {
      return false;
    }
    return true;
  }

  void refuse_unsupported() const {
    if (word_.starts_with("-flto")) refuse("{} is not supported", word_);
    if (word_.starts_with("--offload-arch"))
      refuse("{} is for AMD's GPUs; use --arch rv32 or --arch rv64", word_);
  }

  bool read_compiler_flag() {
    refuse_unsupported();
    for (const std::string_view option : kCommonWithValue) {
      if (!has_value(option)) continue;
      options_.common_flags.insert(options_.common_flags.end(), {std::string(option), value_});
      return true;
    }
    if (has_value("-L") || has_value("-l")) {
      options_.inputs.push_back({InputKind::Linker, word_.substr(0, 2) + value_});
    } else if (starts_with_any(word_, kLinkerPrefixes)) {
      options_.inputs.push_back({InputKind::Linker, word_});
    } else if (word_.starts_with("-std=")) {
      options_.standard = word_;
    } else if (starts_with_any(word_, kHostPrefixes)) {
      options_.host_flags.push_back(word_);
    } else if (starts_with_any(word_, kCommonPrefixes)) {
      options_.common_flags.push_back(word_);
    } else {
      return false;
    }
    return true;
  }

  void check_inputs() const {
    size_t files = 0;
    size_t sources = 0;
    for (const Input& input : options_.inputs) {
      if (input.word.starts_with('-')) continue;
      std::error_code error;
      if (!std::filesystem::exists(input.word, error))
        throw Error(ErrorCode::FileNotFound, {input.word}, "no such file");
      if (std::filesystem::equivalent(input.word, options_.output, error))
        refuse("the output would overwrite the input '{}'", input.word);
      if (options_.goal == Goal::DeviceOnly && input.kind != InputKind::Hip && !options_.links())
        refuse("--device-only takes HIP source, but not '{}'", input.word);
      ++files;
      sources += input.kind != InputKind::Linker ? 1 : 0;
    }
    const bool links = options_.links();
    if ((links ? files : sources) == 0) refuse("there is no file to compile; see --help");
    if (!links && sources > 1 && !options_.output.empty())
      refuse("-o names one file, but there are {} sources", sources);
  }

  std::span<const std::string> rest_;
  std::string word_;
  std::string value_;
  std::optional<InputKind> language_;
  Options options_;
};

}  // namespace

Options parse_options(std::span<const std::string> words) {
  return Parser(words).parse();
}

}  // namespace kernspect::hip
