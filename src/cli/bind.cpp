#include "base/file.hpp"
#include "base/text.hpp"
#include "bind/writer.hpp"
#include "cli/common.hpp"

namespace kernspect::cli {
namespace {

binding::Language parse_language(const std::string& text) {
  using enum binding::Language;
  const std::map<std::string, binding::Language> kNames = {{"c", C},           {"cpp", Cpp},   {"c++", Cpp},
                                                           {"csharp", CSharp}, {"c#", CSharp}, {"cs", CSharp},
                                                           {"python", Python}, {"py", Python}};
  const auto found = kNames.find(to_lower(text));
  if (found != kNames.end()) return found->second;
  throw Error(ErrorCode::InvalidArgument, {}, "--lang takes c, cpp, csharp or python, but is '{}'",
              printable(text));
}

std::string write_bindings(const binding::Interface& interface, binding::Language language,
                           const std::string& path) {
  const std::string name = file_name(path);
  const std::string stem = name.substr(0, name.find('.', 1));
  switch (language) {
    case binding::Language::C: return write_c(interface, stem);
    case binding::Language::Cpp: return write_cpp(interface, stem);
    case binding::Language::CSharp: return write_csharp(interface, stem);
    case binding::Language::Python: break;
  }
  return write_python(interface);
}

}  // namespace

ExitCode bind_command(const Options& options) {
  const binding::Language language = parse_language(options.language);
  const bool is_to_stdout = options.output == "-";
  const Binary binary = open_binary_or_source(options, options.file);
  Diagnostics warnings;
  binding::Interface interface = binding::describe_interface(binary, options.kernel, warnings);
  interface.source = file_name(options.file);
  const std::string source =
      write_bindings(interface, language, is_to_stdout ? options.file : options.output);
  for (const Diagnostic& warning : warnings) print_diagnostic(warning);
  if (!is_to_stdout) write_file(options.output, {as_bytes(source)});

  Json document = start_document("bindings", warnings);
  document["path"] = is_to_stdout ? Json() : Json(options.output);
  document["kernel_count"] = interface.kernels.size();
  if (is_to_stdout) document["source"] = source;
  report_statistics(options, binary.statistics(), document);
  if (options.json) {
    print_json(document);
  } else if (is_to_stdout) {
    print(source);
  }
  return kSuccess;
}

}  // namespace kernspect::cli
