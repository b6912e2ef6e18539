#include <CLI/CLI.hpp>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/completion.hpp"
#include "cli/options.hpp"

namespace kernspect::cli {
namespace {

// CLI11 takes `-.5` and `-inf` for options, so they pass through it behind this mark.
constexpr char kValueMark = '\x01';

std::optional<Dim3> parse_dims(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ',');
  std::array<uint32_t, 3> axes = {1, 1, 1};
  if (parts.empty() || parts.size() > axes.size()) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::optional<uint64_t> value = parse_unsigned(trim(parts[i]));
    if (!value || *value > UINT32_MAX) return std::nullopt;
    axes[i] = static_cast<uint32_t>(*value);
  }
  return Dim3{axes[0], axes[1], axes[2]};
}

std::optional<uint32_t> parse_count(std::string_view text) {
  const std::optional<uint64_t> value = parse_unsigned(text);
  return value && *value <= UINT32_MAX ? std::optional(static_cast<uint32_t>(*value)) : std::nullopt;
}

std::optional<uint32_t> parse_positive(std::string_view text) {
  return parse_count(text) == 0U ? std::nullopt : parse_count(text);
}

std::optional<double> parse_seconds(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return *end == '\0' && value > 0 ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_tolerance(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' && value >= 0 && std::isfinite(value) ? std::optional(value)
                                                                             : std::nullopt;
}

struct ValueHelp {
  const char* placeholder;
  const char* expected;
  const char* description;
};

// `parse` gives nothing for a bad value.
template <class Target, class Parse>
CLI::Option* add_value(CLI::App& app, const std::string& flag, Target& target, Parse parse, ValueHelp help) {
  const auto set = [=, &target](const std::string& text) {
    const auto value = parse(text);
    if (!value)
      throw Error(ErrorCode::InvalidArgument, {}, "{} must be {}, but is '{}'", flag, help.expected,
                  printable(text));
    target = *value;
  };
  return app.add_option_function<std::string>(flag, set, help.description)->type_name(help.placeholder);
}

CLI::Option* add_threads(CLI::App& app, unsigned& threads) {
  return add_value(app, "--threads", threads, parse_positive,
                   {"N", "a number above 0", "Host threads to use; by default, one on each core"});
}

void add_engine(CLI::App& app, Engine& engine) {
  add_value(app, "--engine", engine, parse_engine,
            {"E", "auto, interpreter or jit", "For the CPU device: auto, interpreter or jit"});
}

void add_timeout(CLI::App& app, double& seconds) {
  add_value(app, "--timeout", seconds, parse_seconds,
            {"S", "a number of seconds above 0", "Stop a launch after S seconds"});
}

void add_report_options(CLI::App& app, ReportOptions& report) {
  const auto add_lists = [&report](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) add_checks(report.checks, list);
  };
  const std::vector<CLI::Option*> added = {
      app.add_option_function<std::vector<std::string>>(
             "--check", add_lists, "Look for race, init, sync, leak or bounds, or for all")
          ->allow_extra_args(false)
          ->type_name("LIST"),
      add_value(app, "--seed", report.checks.seed, parse_unsigned,
                {"N", "a whole number", "Run in another legal order, with noise in new memory"}),
      app.add_flag("--profile", report.checks.profile,
                   "Count instructions, divergence, sectors and bank conflicts for each line"),
      app.add_option("--report", report.path, "Write the findings as JSON, or as .html or .sarif")
          ->type_name("FILE"),
      app.add_option("--suppress", report.suppressions, "Leave out the findings that FILE lists")
          ->type_name("FILE"),
  };
  for (CLI::Option* option : added) option->group("Checks");
}

void add_loader_options(CLI::App& app, Options& options) {
  Config& config = options.config;
  const std::vector<CLI::Option*> added = {
      add_value(app, "--arch", config.arch, parse_target,
                {"A", "an architecture such as sm_90a, gfx90a or rv32",
                 "Only images for A; for bare PTX, the GPU to lay parameters out for"}),
      add_value(app, "--kind", config.kind, parse_image_kind,
                {"K", "ptx, cubin, ltoir, amdgpu or riscv",
                 "Only images of kind K: ptx, cubin, ltoir, amdgpu or riscv"}),
      add_value(app, "--image", config.image, parse_count,
                {"N", "an index", "Only image N, as `list --images` numbers them"}),
      app.add_option("--file", config.file, "Only the files of a wheel or folder that match")
          ->type_name("GLOB"),
      add_value(app, "--max-registers", config.max_registers, parse_count,
                {"N", "a whole number", "A kernel with more registers is invalid"}),
      add_value(app, "--max-shared", config.max_shared, parse_unsigned,
                {"BYTES", "a number of bytes", "A kernel with more shared memory is invalid"}),
      add_value(app, "--max-ptx-version", config.max_ptx_version, parse_ptx_version,
                {"V", "a version such as 8.4", "Refuse newer PTX"}),
      add_threads(app, config.threads),
      app.add_option_function<std::string>("--limit", set_limits,
                                           "Change limits on input: image-bytes=64M,images=100")
          ->type_name("NAME=N")
          ->trigger_on_parse(),
      app.add_flag_callback(
          "--no-validate", [&config] { config.validate = false; }, "Do not validate PTX or check limits"),
      app.add_flag_callback(
          "--no-optimize", [&config] { config.optimize = false; }, "Run the code exactly as it is written"),
      app.add_flag_callback(
          "--no-sidecar", [&config] { config.read_sidecar = false; }, "Ignore the JSON beside FILE"),
      app.add_flag("--write-sidecar", config.write_missing_sidecar, "Write a sidecar if there is none"),
      app.add_flag("-v,--verbose", options.verbose, "Say what is being read and chosen"),
      app.add_flag("--stats", options.stats, "Print the loader's statistics"),
  };
  for (CLI::Option* option : added) option->group("Loader");
}

void add_compiler_options(CLI::App& app, Config& config) {
  app.add_option("-I", config.include_folders, "For a .cu file, a folder of headers")
      ->allow_extra_args(false)
      ->type_name("DIR");
  app.add_option("-D", config.definitions, "For a .cu file, a macro")
      ->allow_extra_args(false)
      ->type_name("NAME[=VALUE]");
}

void add_result_options(CLI::App& app, RunOptions& run) {
  const auto add_list = [&app](const char* flag, std::vector<std::string>& list, const char* form,
                               const char* help) {
    return app.add_option(flag, list, help)->allow_extra_args(false)->type_name(form);
  };
  add_list("--set", run.settings, "VARIABLE=VALUE", "Set a __device__ or __constant__ variable first");
  add_list("--save", run.saves, "PARAM=FILE",
           "Write a buffer or a variable afterwards, as .npy or as raw bytes");
  CLI::Option* expect = add_list("--expect", run.expectations, "PARAM=FILE",
                                 "Fail unless a buffer or a variable then matches FILE");
  add_value(app, "--rtol", run.relative_tolerance, parse_tolerance,
            {"R", "a number from 0 up", "For --expect, allow a difference of R times the expected value"})
      ->needs(expect);
  add_value(app, "--atol", run.absolute_tolerance, parse_tolerance,
            {"A", "a number from 0 up", "For --expect, allow a difference of A as well"})
      ->needs(expect);
}

class CommandLine {
 public:
  explicit CommandLine(Options& options)
      : app_("Tells each GPU kernel's exact signature, and launches it with every argument checked.",
             "kernspect"),
        options_(options) {
    app_.set_version_flag("--version", "kernspect " KERNSPECT_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Examples:\n"
        "  kernspect inspect saxpy.o\n"
        "  kernspect run saxpy.o saxpy --grid 4 --block 256 1024 2.5 x.npy y.npy --save 3=out.npy\n"
        "  kernspect exec ./app\n\n"
        "The exit code is 0 for success, 1 when the answer is no, and 2 for bad usage or unreadable input.");
    add_reading_commands();
    add_describing_commands();
    add_run_command();
    add_exec_command();
    add_release_commands();
    add_vortex_commands();
    add_completion_command();
  }

  Grammar grammar() const {
    Grammar grammar;
    for (const CLI::App* command : app_.get_subcommands({})) {
      Syntax& syntax = grammar[command->get_name()];
      for (const CLI::Option* option : command->get_options()) {
        if (option->get_positional()) syntax.positionals.push_back(option->get_name(true));
        for (const std::string& name : option->get_lnames())
          syntax.takes_value["--" + name] = option->get_expected_min() > 0;
        for (const std::string& name : option->get_snames())
          syntax.takes_value["-" + name] = option->get_expected_min() > 0;
      }
    }
    return grammar;
  }

  void parse(std::span<char*> words) {
    if (words.empty()) throw Error(ErrorCode::InvalidArgument, {}, "a command is needed\n\n{}", app_.help());
    check_command_name(words.front());
    if (words.front() == std::string_view("exec")) words = take_program(words);
    std::vector<std::string> reversed(words.rbegin(), words.rend());
    for (std::string& word : reversed) {
      if (word.starts_with("-.") || to_lower(word).starts_with("-inf") || to_lower(word) == "-nan")
        word.insert(0, 1, kValueMark);
    }
    try {
      app_.parse(reversed);
    } catch (const CLI::Success& request) {
      options_.command = nullptr;
      app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw Error(ErrorCode::InvalidArgument, {}, "{}; see kernspect {} --help", printable(error.what()),
                  printable(words.front()));
    }
    for (std::string& argument : options_.run.arguments) std::erase(argument, kValueMark);
  }

 private:
  void check_command_name(const std::string& word) {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
    if (word == "-h" || word == "--help" || word == "--version" || std::ranges::count(names, word) > 0)
      return;
    const std::string hint = did_you_mean(word, names);
    throw Error(ErrorCode::InvalidArgument, {}, "'{}' is not a command{}", printable(word),
                hint.empty() ? "; they are " + join(names, ", ") : hint);
  }

  CLI::App& add(const std::string& name, Command command, const std::string& description,
                const std::string& examples) {
    CLI::App& app = *app_.add_subcommand(name, description);
    app.add_option("FILE", options_.file, "GPU code, or a host binary, archive, wheel or folder; - for stdin")
        ->required()
        ->type_name("");
    app.add_flag("--json", options_.json, "Report as JSON");
    add_loader_options(app, options_);
    app.footer("Examples:\n" + examples);
    app.callback([this, command] { options_.command = command; });
    return app;
  }

  CLI::Option* add_kernel(CLI::App& app) {
    return app.add_option("KERNEL", options_.kernel, "A symbol, a C++ name, a base name or a glob")
        ->type_name("");
  }

  void add_reading_commands() {
    add("list", list_command, "Show a quick table of kernels, or of images",
        "  kernspect list libcublas.so --arch sm_90\n  kernspect list libcufft.so --images")
        .add_flag("--images", options_.images, "List images, from their headers alone");
    add_kernel(
        add("inspect", inspect_command, "Show signatures, resources and pointer directions",
            "  kernspect inspect saxpy.ptx\n  kernspect inspect libcublas.so '*gemv*' --arch sm_80 --json"));
    CLI::App& extract =
        add("extract", extract_command, "Write images out, decompressed",
            "  kernspect extract app -o images\n  kernspect extract app saxpy --kind ptx -o ptx");
    add_kernel(extract);
    extract.add_option("-o,--output", options_.output, "The folder to write to")
        ->required()
        ->type_name("DIR");
    add("check", check_command, "Validate PTX and its sidecar",
        "  kernspect check saxpy.ptx\n  kernspect check app --max-registers 64");
  }

  void add_describing_commands() {
    CLI::App& sidecar = add("sidecar", sidecar_command, "Write or refresh the JSON beside FILE",
                            "  kernspect sidecar saxpy.ptx\n  kernspect sidecar step.ptx --types step.cu");
    sidecar.add_option("--types", options_.other_file, "Take names and fields from a debug build or source")
        ->type_name("OTHER");
    add_compiler_options(sidecar, options_.config);
    CLI::App& bind = add("bind", bind_command, "Write typed structs, and a launch function for each kernel",
                         "  kernspect bind step.ptx --lang cpp -o step.hpp");
    add_kernel(bind);
    bind.add_option("--lang", options_.language, "c, cpp, csharp or python")->required()->type_name("L");
    bind.add_option("-o,--output", options_.output, "The file to write")->required()->type_name("OUT");
    add_compiler_options(bind, options_.config);
  }

  void add_release_commands() {
    CLI::App& compat = add("compat", compat_command, "Say whether it will run on a GPU, and if not, why",
                           "  kernspect compat app --gpu sm_87 --driver 12.4\n  kernspect compat lib.whl "
                           "'*gemm*' --gpu 'H100,RTX 4090'");
    add_kernel(compat);
    compat.add_option("--gpu", options_.gpus, "sm_90, 9.0, H100, gfx90a or a list; by default, all")
        ->allow_extra_args(false)
        ->type_name("GPU");
    compat.add_option("--driver", options_.driver, "The CUDA version that nvidia-smi shows")->type_name("V");
    compat.add_flag("--all", options_.shows_all, "List every file of a large package");
    CLI::App& size = add("size", size_command, "Show where the bytes go",
                         "  kernspect size libcublas.so --html size.html");
    size.add_option("--html", options_.output, "Also write a treemap page")->type_name("FILE");
    add_value(size, "--top", options_.top, parse_positive,
              {"N", "a number above 0", "Rows in each table; by default 10, and fewer for a package"});
    size.add_flag("--all", options_.shows_all, "Show every row of every table");
    CLI::App& diff = add("diff", diff_command, "Show what changed, and fail if a caller would break",
                         "  kernspect diff old.so new.so\n  kernspect diff saved-inspection.json new.so");
    diff.add_flag("--all", options_.shows_all, "List each change, however many there are");
    diff.add_option("NEW", options_.other_file, "The newer version. Either may be a saved `inspect --json`")
        ->required()
        ->type_name("");
  }

  void add_vortex_commands() {
    CLI::App& stub =
        add("stub", stub_command, "Write C++ that embeds a Vortex image and registers its kernels",
            "  kernspect stub kernel.elf -o kernel_stub.cpp");
    add_kernel(stub);
    stub.add_option("-o,--output", options_.output, "The file to write; by default, standard output")
        ->type_name("OUT");
    CLI::App& vxbin = add("vxbin", vxbin_command, "Make a Vortex image from a RISC-V ELF file",
                          "  kernspect vxbin kernel.elf -o kernel.vxbin --metadata");
    add_kernel(vxbin);
    vxbin.add_option("-o,--output", options_.output, "The file to write")->required()->type_name("OUT");
    vxbin.add_flag("--metadata", options_.embeds_metadata, "Embed the kernels' parameters");
  }

  void add_completion_command() {
    CLI::App& app =
        *app_.add_subcommand("completion", "Print the script with which a shell completes commands");
    app.add_option("SHELL", options_.shell, "bash, zsh or fish")->required()->type_name("");
    app.footer(
        "Examples:\n  kernspect completion bash > ~/.local/share/bash-completion/completions/kernspect");
    app.callback([this] { options_.command = completion_command; });
  }

  void add_run_command() {
    CLI::App& app =
        add("run", run_command, "Launch a kernel, with every argument checked",
            "  kernspect run saxpy.o saxpy --grid 4 --block 256 1024 2.5 x.npy y.npy --save 3=out.npy\n"
            "  kernspect run add.ptx add A=a.npy B=b.npy --save C=c.npy    # with a sidecar\n\n"
            "Arguments, by position or as NAME=VALUE:\n"
            "  1024  -1  2.5      a scalar, converted to the parameter's type\n"
            "  f32:2.5  u64:7     a scalar of a stated type\n"
            "  hex:0100ffff       the bytes of a by-value parameter\n"
            "  x.npy  x.bin  @f   a buffer from a file, which is never changed\n"
            "  f32[64,16]         a zeroed buffer\n"
            "  f32[64]:random     a buffer filled from --seed\n"
            "  null               a null pointer\n"
            "  {x.npy, n=1024}    a struct or an array, by position or by field\n"
            "  {+0=x.npy, +8=u32:1024}  the same by byte offset, where the fields are unknown");
    RunOptions& run = options_.run;
    add_kernel(app)->required();
    app.add_option("ARG", run.arguments, "The kernel's arguments")->type_name("");
    add_value(app, "--grid", run.request.grid, parse_dims,
              {"X[,Y[,Z]]", "one to three whole numbers", "Blocks in the grid"});
    add_value(app, "--block", run.request.block, parse_dims,
              {"X[,Y[,Z]]", "one to three whole numbers", "Threads in a block"});
    add_value(app, "--shared", run.request.dynamic_shared, parse_unsigned,
              {"BYTES", "a number of bytes", "Dynamic shared memory"});
    add_value(app, "--cluster", run.request.cluster, parse_dims,
              {"X[,Y[,Z]]", "one to three whole numbers", "Blocks in a cluster"});
    app.add_flag("--cooperative", run.request.is_cooperative,
                 "Make all blocks resident at once, for grid.sync()");
    app.add_flag("--watch", run.watch, "Run again whenever FILE, its sidecar or a header changes");
    app.add_option("--device", run.device, "auto, cpu, cuda or cuda:N; auto takes a GPU if there is one")
        ->type_name("D");
    app.add_option("--gpu", run.gpu, "Run on the CPU as this GPU would: sm_90, 9.0 or H100")
        ->type_name("GPU");
    add_engine(app, run.engine);
    add_compiler_options(app, options_.config);
    add_result_options(app, run);
    add_value(app, "--repeat", run.repeat, parse_positive,
              {"N", "a number above 0", "Time N launches, after one to warm up"});
    add_timeout(app, run.timeout_seconds);
    add_report_options(app, options_.report);
  }

  void add_exec_command() {
    CLI::App& app =
        *app_.add_subcommand("exec", "Run a whole CUDA program with no GPU, with every access checked");
    ExecOptions& exec = options_.exec;
    app.add_option("PROGRAM", "The program and its arguments")->expected(0, -1)->type_name("");
    app.add_option("--gpu", exec.gpu,
                   "The GPU to be: sm_90, 9.0 or H100; by default sm_80, or the oldest that will do")
        ->type_name("GPU");
    add_engine(app, exec.settings.engine);
    add_timeout(app, exec.settings.timeout_seconds);
    add_threads(app, exec.settings.threads);
    add_report_options(app, options_.report);
    app.footer(
        "Examples:\n  kernspect exec ./app --size 1024\n  kernspect exec --check all --report findings.html "
        "ctest\n\n"
        "The exit code is the program's own, but 1 where that is 0 and there was a finding, or GPU code that "
        "could not run.");
    app.callback([this] {
      if (options_.exec.command.empty()) throw CLI::RequiredError("PROGRAM");
      options_.command = exec_command;
    });
  }

  // All from the program's name on is the program's own, even if it looks like an option of ours.
  std::span<char*> take_program(std::span<char*> words) {
    const Syntax syntax = grammar().at("exec");
    size_t next = 1;
    while (next < words.size() && words[next][0] == '-' && words[next] != std::string_view("--")) {
      const auto option = syntax.takes_value.find(words[next]);
      next += option != syntax.takes_value.end() && option->second ? 2 : 1;
    }
    next = std::min(next, words.size());
    const bool has_separator = next < words.size() && words[next] == std::string_view("--");
    options_.exec.command.assign(words.begin() + static_cast<ptrdiff_t>(next) + (has_separator ? 1 : 0),
                                 words.end());
    return words.first(next);
  }

  CLI::App app_;
  Options& options_;
};

}  // namespace

void parse_command_line(std::span<char*> words, Options& options) {
  CommandLine line(options);
  if (!words.empty() && words.front() == kCompleteCommand)
    return print_completions(line.grammar(), {words.begin() + 1, words.end()});
  line.parse(words);
}

}  // namespace kernspect::cli
