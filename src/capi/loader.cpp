#include "capi/handles.hpp"

using namespace kernspect;
using namespace kernspect::capi;

namespace {

template <class Parse>
auto parse_option(const char* name, const char* text, const Parse& parse) {
  const auto value = text != nullptr ? parse(text) : std::nullopt;
  if (text != nullptr && !value)
    throw Error(ErrorCode::InvalidArgument, {}, "'{}' is not a valid `{}`", text, name);
  return value;
}

std::vector<std::string> read_list(const char* const* texts) {
  std::vector<std::string> list;
  for (; texts != nullptr && *texts != nullptr; ++texts) list.emplace_back(*texts);
  return list;
}

Config to_config(const ks_config& given) {
  Config config;
  config.arch = parse_option("arch", given.arch, parse_target);
  config.kind = parse_option("kind", given.kind, parse_image_kind);
  config.max_ptx_version = parse_option("max_ptx_version", given.max_ptx_version, parse_ptx_version);
  if (given.max_registers != 0) config.max_registers = given.max_registers;
  if (given.max_shared != 0) config.max_shared = given.max_shared;
  if (given.has_image != 0) config.image = given.image;
  if (given.file != nullptr) config.file = given.file;
  config.include_folders = read_list(given.include_folders);
  config.definitions = read_list(given.definitions);
  config.validate = given.no_validate == 0;
  config.optimize = given.no_optimize == 0;
  config.read_sidecar = given.no_sidecar == 0;
  config.write_missing_sidecar = given.write_missing_sidecar != 0;
  config.map_files = given.map_files != 0;
  config.threads = given.threads;
  if (given.log != nullptr)
    config.log = [log = given.log, user = given.log_user](const std::string& line) {
      log(line.c_str(), user);
    };
  return config;
}

}  // namespace

const LoaderState& kernspect::capi::state_of(const ks_loader* loader) {
  // Never destroyed: at exit, the driver that its modules need may already be gone.
  static const LoaderState& kShared = *new LoaderState{to_config({})};
  return loader != nullptr ? loader->state : kShared;
}

ks_status ks_loader_create(const ks_config* config, ks_loader** out_loader) {
  return create(out_loader, [&] {
    const ks_config given = read_sized(config);
    const uint64_t bound = given.cache_bytes != 0 ? given.cache_bytes : ModuleCache::kDefaultBytes;
    return new ks_loader{{.config = to_config(given), .cache = std::make_shared<ModuleCache>(bound)}};
  });
}

void ks_loader_release(ks_loader* loader) {
  delete loader;
}

ks_status ks_loader_stats(ks_loader* loader, ks_stats* out_stats) {
  return guard([&] {
    const Statistics files = state_of(loader).statistics->total();
    const CacheStatistics cache = state_of(loader).cache->statistics();
    write_sized(out_stats, {0, files.file_count(), files.kernels, files.valid_kernels, files.invalid_kernels,
                            files.mean_load_ms(), files.mean_validation_ms(), cache.hits, cache.misses,
                            cache.evictions, cache.modules, cache.bytes});
  });
}

ks_status ks_loader_file_count(ks_loader* loader, const char* format, uint64_t* out_count) {
  return guard([&] {
    require(out_count, "out_count") = 0;
    for (const auto& [each, count] : state_of(loader).statistics->total().files) {
      if (to_string(each) == require_text(format, "format")) *out_count = count;
    }
  });
}

ks_status ks_loader_invalidate(ks_loader* loader, const char* path) {
  return guard([&] {
    if (path != nullptr) {
      state_of(loader).cache->invalidate(path);
    } else {
      state_of(loader).cache->clear();
    }
  });
}
