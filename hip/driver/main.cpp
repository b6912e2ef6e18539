// kernspect-hipcc. docs/hip.md describes it.
#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "hip/driver/program_link.hpp"
#include "hip/driver/source_build.hpp"

namespace kernspect::hip {
namespace {

namespace fs = std::filesystem;

class Build {
 public:
  explicit Build(const Options& options) : options_(options), tools_(options, temporaries_) {}

  void run() {
    if (options_.goal == Goal::LinkWith)
      return link_program(options_.link_command, path_for("device-link"), options_, tools_);
    Words linked;
    for (const Input& input : options_.inputs) {
      if (input.kind == InputKind::Linker) {
        linked.push_back(input.word);
        continue;
      }
      const SourceBuild build = plan(input);
      build_source(build, options_, tools_);
      linked.push_back(build.output);
    }
    if (options_.goal == Goal::Program) {
      link(linked);
    } else if (options_.links()) {
      link_module(linked, program(), path_for("device-link"), options_, tools_);
    }
  }

 private:
  std::string program() const {
    if (options_.goal == Goal::LinkWith) return output_of(options_.link_command);
    if (!options_.output.empty()) return options_.output;
    if (options_.goal != Goal::DeviceOnly) return "a.out";
    const auto first = std::ranges::find_if(options_.inputs,
                                            [](const Input& input) { return !input.word.starts_with('-'); });
    return fs::path(first->word).stem().string() + ".elf";
  }

  // Sources in different folders may have one name.
  std::string stem_for(const std::string& name) {
    const auto earlier = std::ranges::count(names_, name);
    names_.push_back(name);
    const std::string unique =
        fmt::format("{}{}-rv{}", name, earlier == 0 ? "" : fmt::format(".{}", earlier), options_.width);
    return path_for(unique);
  }

  std::string path_for(const std::string& temporary) const {
    if (!options_.saves_temporaries) return temporaries_.path_of(temporary);
    return fs::absolute(program()).replace_filename(temporary);
  }

  SourceBuild plan(const Input& source) {
    const std::string name = fs::path(source.word).stem();
    SourceBuild build{.source = source, .stem = stem_for(name)};
    if (options_.links()) {
      build.output = build.stem + ".o";
      build.target = program();
    } else {
      const std::string fallback = name + (options_.goal == Goal::Object ? ".o" : ".elf");
      build.target = build.output = options_.output.empty() ? fallback : options_.output;
    }
    const fs::path beside = options_.output.empty() ? name + ".d" : options_.output;
    build.dependency_file = options_.dependency_file.empty()
                                ? fs::path(beside).replace_extension(".d").string()
                                : options_.dependency_file;
    return build;
  }

  // -Xlinker, unlike -Wl, does not split a path at its commas.
  void link(const Words& inputs) const {
    const Words runtime = {"-L",     tools_.resource(), "-lkernspect-hip", "-Xlinker",
                           "-rpath", "-Xlinker",        tools_.resource()};
    link_program(Words{kClang} + options_.host_flags + inputs + runtime + Words{"-o", program()},
                 path_for("device-link"), options_, tools_);
  }

  const Options& options_;
  TemporaryFolder temporaries_;
  Toolchain tools_;
  Words names_;
};

int run(const Words& words) {
  try {
    const Options options = parse_options(words);
    if (options.goal == Goal::Help) {
      fmt::print("{}", kUsage);
    } else if (options.goal == Goal::Version) {
      fmt::print("kernspect-hipcc {}\n", KERNSPECT_VERSION);
    } else {
      outlive_interruptions();
      Build(options).run();
    }
    return 0;
  } catch (const ToolFailed&) {
    return 1;
  } catch (const Error& error) {
    fmt::print(stderr, "kernspect-hipcc: {}\n", printable_lines(error.what()));
    return error.code() == ErrorCode::InvalidArgument || error.code() == ErrorCode::FileNotFound ? 2 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "kernspect-hipcc: error: {}\n", printable(error.what()));
    return 1;
  }
}

}  // namespace
}  // namespace kernspect::hip

int main(int count, char** words) {
  return kernspect::hip::run({words + 1, words + count});
}
