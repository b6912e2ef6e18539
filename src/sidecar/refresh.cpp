#include "sidecar/refresh.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "model/field_changes.hpp"
#include "sidecar/describe.hpp"
#include "sidecar/dialect.hpp"
#include "sidecar/field_json.hpp"
#include "sidecar/merge.hpp"
#include "sidecar/sidecar_file.hpp"

namespace kernspect {
namespace {

bool has_value(const Json& object, const std::string& key) {
  return object.contains(key) && !object[key].is_null();
}

SidecarKernel parse_entry(const Json& entry) {
  Sidecar sidecar = parse_sidecar(Blob::from_string(entry.dump()), "");
  return sidecar.kernels.empty() ? SidecarKernel{} : std::move(sidecar.kernels.front());
}

bool has_tree(const Json& parameter) {
  return parameter.contains("kind") && parameter.contains("cpp_type");
}

Stated<Field> stated_tree(const Json& parameter) {
  return (*parse_entry({{"parameters", Json::array({parameter})}}).parameters).front().layout;
}

void copy_or_erase(Json& entry, const Json& fresh, const char* key) {
  if (fresh.contains(key)) {
    entry[key] = fresh[key];
  } else {
    entry.erase(key);
  }
}

// Rewrites a value as the schema spells it, so that "In" becomes "in", and "float" becomes "f32".
template <class Parse>
void respell(Json& entry, const std::string& key, const Parse& parse) {
  if (has_value(entry, key)) entry[key] = text_or_null(parse(entry[key].get<std::string>()));
}

// Returns true if the value of `key` in a parameter's entry does not contradict the code.
bool agrees(const Json& entry, const std::string& key, const Parameter& parameter, const Kernel& kernel) {
  Json alone = {{key, entry[key]}};
  if (key == "type" && has_value(entry, "is_pointer") && parameter.is_pointer.is(entry["is_pointer"] == true))
    alone["is_pointer"] = entry["is_pointer"];
  const SidecarKernel stated = parse_entry({{"parameters", Json::array({alone})}});
  Parameter copy = parameter;
  return first_error(merge_parameter((*stated.parameters).front(), copy, kernel, "")) == nullptr;
}

// Leaves out the inferred facts that would refuse launches if they were declared.
Kernel without_guesses(Kernel kernel) {
  const auto forget = []<class T>(Fact<T>& fact) {
    if (fact && fact.source() == Source::Inferred) fact = {};
  };
  for (Parameter& parameter : kernel.parameters) {
    forget(parameter.element_type);
    forget(parameter.alignment);
    forget(parameter.semantic);
  }
  return kernel;
}

class Refresher {
 public:
  // With `is_stale`, the types in the old file are of other code, so none of them may stay.
  Refresher(const std::vector<Kernel>& kernels, const DescribedCode& code, bool is_stale)
      : kernels_(kernels), code_(code), is_stale_(is_stale) {}

  Json refresh(Json old) {
    old.erase(kDescribedCodeKey);
    Json document = refresh_kernels(old);
    if (!code_.digests.empty() || !code_.variables.empty())
      document[kDescribedCodeKey] = describe_as_json(code_);
    if (code_.digests.empty() && !code_.variables.empty()) document[kDescribedCodeKey].erase("digests");
    return document;
  }

  std::vector<std::string> take_changes() { return std::move(changes_); }

 private:
  Json refresh_kernels(const Json& old) {
    Json document = {{"document", "sidecar"}, {"format", kSidecarFormat}};
    const bool is_list = has_value(old, "kernels");
    Json entries = is_list ? old["kernels"] : Json::array();
    if (is_list) document.update(old);
    if (!is_list && !old.empty()) entries.push_back(old);
    for (Json& entry : entries) translate(entry);
    refresh_entries(entries, document);
    if (!is_list && entries.size() == 1) {
      document.update(entries.front());
      return document;
    }
    for (Json& entry : entries) {
      entry.erase("document");
      entry.erase("format");
    }
    if (!is_list && !old.empty()) changes_.emplace_back("moved the entry into a \"kernels\" list");
    document["kernels"] = std::move(entries);
    return document;
  }

  void translate(Json& entry) {
    for (const auto& [theirs, ours] : kRenamedKeys) {
      if (!entry.contains(theirs)) continue;
      Json value = entry[theirs];
      entry.erase(theirs);
      entry[ours] = std::move(value);
      changes_.push_back(fmt::format("renamed \"{}\" to \"{}\"", theirs, ours));
    }
    if (!has_value(entry, "parameters")) return;
    for (Json& parameter : entry["parameters"]) translate(parameter);
  }

  void refresh_entries(Json& entries, Json& document) {
    // One entry and one kernel are each other's, even after a rename.
    if (entries.size() == 1 && kernels_.size() == 1) return refresh_kernel(entries.front(), kernels_.front());
    Json kept = Json::array();
    const KernelsByName by_name(kernels_);
    std::vector<bool> has_own_entry(kernels_.size());
    std::vector<bool> is_shared(kernels_.size());
    for (Json& entry : entries) {
      const std::string name = has_value(entry, "name") ? entry["name"].get<std::string>() : "";
      const std::span<const size_t> meant = by_name.find(name);
      if (meant.empty()) {
        changes_.push_back(
            fmt::format("moved '{}', which the code lacks, to \"removed_kernels\"", printable(name)));
        document["removed_kernels"].push_back(entry);
        continue;
      }
      // An entry for all of a template's instances can only hold what they share.
      if (meant.size() == 1) {
        refresh_kernel(entry, kernels_[meant[0]]);
        has_own_entry[meant[0]] = true;
      } else {
        for (const size_t index : meant) is_shared[index] = true;
      }
      kept.push_back(entry);
    }
    // Types need an entry for each instance. Those come first, so that what a person wrote for all of them
    // wins.
    Json instances = Json::array();
    for (size_t i = 0; i < kernels_.size(); ++i) {
      if (has_own_entry[i]) continue;
      if (!is_shared[i]) {
        kept.push_back(describe_for_sidecar(kernels_[i]));
      } else if (!code_.digests.empty()) {
        instances.push_back(describe_for_sidecar(kernels_[i]));
      }
    }
    instances.insert(instances.end(), kept.begin(), kept.end());
    entries = std::move(instances);
  }

  void correct(Json& entry, const std::string& key, const Json& fresh, std::string_view owner) {
    const Json value = fresh.value(key, Json());
    changes_.push_back(
        fmt::format("{}: \"{}\" was {}, and is now {}", owner, key, entry[key].dump(), value.dump()));
    entry[key] = value;
  }

  // Copies those of `keys` that `entry` lacks and the code knows. So what a person left out stays out, unless
  // it is known.
  static void add_missing(Json& entry, const Json& fresh, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (!entry.contains(key) && has_value(fresh, key)) entry[key] = fresh[key];
    }
  }

  void refresh_kernel(Json& entry, const Kernel& kernel) {
    const Json fresh = describe_for_sidecar(kernel);
    const size_t changes_before = changes_.size();
    if (has_value(entry, "name") && !names_kernel(entry["name"].get<std::string>(), kernel))
      correct(entry, "name", fresh, kernel.name);
    for (const char* key : {"ptx_version", "target_sm", "target_arch", "max_threads", "req_threads", "block",
                            "shared_memory_static", "uses_dynamic_shared", "blocks_per_program"}) {
      if (!has_value(entry, key)) continue;
      Kernel copy = kernel;
      if (!merge_sidecar(parse_entry({{key, entry[key]}}), copy, "").empty())
        correct(entry, key, fresh, kernel.name);
    }
    add_missing(entry, fresh,
                {"name", "ptx_version", "target_sm", "target_arch", "max_threads", "req_threads",
                 "shared_memory_static", "uses_dynamic_shared", "shared_memory_dynamic"});
    // Only an entry that is marked as unreviewed may hold guesses. In any other they would pass for declared.
    is_unreviewed_ = entry.value("generated", Json()) == true && entry.value("needs_review", Json()) == true;
    if (kernel.has_signature)
      refresh_parameters(
          entry, (is_unreviewed_ ? fresh : describe_for_sidecar(without_guesses(kernel)))["parameters"],
          kernel);
    if (changes_.size() > changes_before) entry["needs_review"] = true;
  }

  // Returns the old entry of each parameter, or null. Names in the code are the surest guide, and failing
  // those, a parameter keeps its index.
  static std::vector<const Json*> pair_parameters(const Json& old, const Kernel& kernel) {
    std::vector<const Json*> paired(kernel.parameters.size());
    std::vector<size_t> unnamed;
    for (size_t position = 0; position < old.size(); ++position) {
      const auto has_name = [&](const Parameter& parameter) {
        return parameter.name && old[position].value("name", Json()) == *parameter.name;
      };
      const auto named = std::ranges::find_if(kernel.parameters, has_name);
      if (named != kernel.parameters.end() && paired[named->index] == nullptr) {
        paired[named->index] = &old[position];
      } else {
        unnamed.push_back(position);
      }
    }
    for (const size_t position : unnamed) {
      const size_t index =
          has_value(old[position], "index") ? old[position]["index"].get<size_t>() : position;
      if (index < paired.size() && paired[index] == nullptr) paired[index] = &old[position];
    }
    return paired;
  }

  void refresh_parameters(Json& entry, const Json& fresh, const Kernel& kernel) {
    const Json old = has_value(entry, "parameters") ? entry["parameters"] : Json::array();
    const std::vector<const Json*> paired = pair_parameters(old, kernel);
    Json list = Json::array();
    for (const Parameter& parameter : kernel.parameters) {
      if (is_filled_by_runtime(kernel, parameter)) continue;
      const Json* before = paired[parameter.index];
      list.push_back(before != nullptr ? refresh_parameter(*before, fresh[parameter.index], parameter, kernel)
                                       : fresh[parameter.index]);
      if (before == nullptr && !old.empty() && !parameter.is_hidden) {
        changes_.push_back(fmt::format("{}: parameter {} is new; check that the others kept their places",
                                       kernel.name, parameter.index));
      }
    }
    for (const Json& before : old) {
      if (std::ranges::count(paired, &before) > 0) continue;
      changes_.push_back(fmt::format("{}: moved {}, which the code lacks, to \"removed_parameters\"",
                                     kernel.name, before.value("name", Json("a parameter")).dump()));
      entry["removed_parameters"].push_back(before);
    }
    entry["parameters"] = std::move(list);
  }

  // A field tree is the compiler's work, so one that is out of date is replaced whole.
  void refresh_tree(Json& entry, const Json& fresh, const Parameter& parameter, const std::string& owner) {
    if (!parameter.layout) return;
    const Stated<Field> stated = stated_tree(entry);
    if (stated && have_same_layout(*stated, *parameter.layout)) return;
    if (stated) changes_.push_back(fmt::format("{}: its fields have changed", owner));
    for (const char* key : kTreeKeys) copy_or_erase(entry, fresh, key);
  }

  // Beside NVIDIA's and AMD's code, the names within a tree matter too, and so does the parameter's own.
  void refresh_types(Json& entry, const Json& fresh, const Parameter& parameter, const std::string& owner) {
    const std::string name = has_value(entry, "name") ? entry["name"].get<std::string>() : "";
    const bool is_named_in_source = parameter.name && parameter.name.source() == Source::Dwarf;
    // Nobody has vouched for such an entry, so all that it says may be only of the old code.
    const bool is_outdated = is_stale_ && is_unreviewed_;
    if (name.empty() || name == fmt::format("param_{}", parameter.index)) {
      if (is_named_in_source) entry["name"] = fresh["name"];
    } else if (is_outdated && (is_named_in_source || has_tree(entry)) && name != name_of(parameter)) {
      correct(entry, "name", fresh, owner);
    }
    for (const char* key : {"alignment", "direction"}) {
      if (is_outdated) copy_or_erase(entry, fresh, key);
    }
    if (!parameter.layout && !(has_tree(entry) && is_stale_)) return;
    if (has_tree(entry)) report_tree(entry, parameter, owner);
    refresh_root(entry, fresh, owner);
    for (const char* key : kTreeKeys) copy_or_erase(entry, fresh, key);
  }

  // Updates the keys that the root of a tree shares with its parameter. A person may have said more there
  // than the types do, such as the element type of a pointer, and that is kept.
  void refresh_root(Json& entry, const Json& fresh, const std::string& owner) {
    const bool had_scalar_target = has_value(entry, "element") && entry["element"].contains("type");
    const bool may_add_element = has_tree(entry) ? !had_scalar_target : !is_unreviewed_;
    for (const char* key : {"size", "is_pointer", "type", "element_type"}) {
      const bool is_theirs =
          key == std::string_view("element_type") && may_add_element && !has_value(fresh, key);
      if (has_value(entry, key) && is_theirs) continue;
      if (has_value(entry, key) && entry[key] != fresh.value(key, Json())) correct(entry, key, fresh, owner);
      copy_or_erase(entry, fresh, key);
    }
  }

  void report_tree(const Json& entry, const Parameter& parameter, const std::string& owner) {
    const Stated<Field> stated = stated_tree(entry);
    if (!parameter.layout)
      return changes_.push_back(fmt::format("{}: its fields are no longer known", owner));
    for (const FieldChange& change : compare_fields(*stated, *parameter.layout, name_of(parameter)))
      changes_.push_back(fmt::format("{}: {}", owner, change.message));
  }

  Json refresh_parameter(Json entry, const Json& fresh, const Parameter& parameter, const Kernel& kernel) {
    const std::string owner = fmt::format("{}, parameter {}", kernel.name, parameter.index);
    // Types that were written for this very code say more than the code alone does.
    if (has_tree(entry) && !parameter.layout && !is_stale_ && !code_.digests.empty()) return entry;
    if (kernel.kind == ImageKind::Riscv) {
      refresh_tree(entry, fresh, parameter, owner);
    } else {
      refresh_types(entry, fresh, parameter, owner);
    }
    if (has_value(entry, "index") && entry["index"] != parameter.index) correct(entry, "index", fresh, owner);
    for (const char* key :
         {"size", "offset", "value_alignment", "ptx_type", "is_pointer", "type", "element_type", "direction",
          "semantic", "shape_rule", "stride_rule", "tensor_map"}) {
      if (has_value(entry, key) && !agrees(entry, key, parameter, kernel)) correct(entry, key, fresh, owner);
    }
    respell(entry, "direction", parse_direction);
    respell(entry, "element_type", parse_scalar_type);
    const bool is_typed = has_value(entry, "type");
    add_missing(entry, fresh,
                {"index", "name", "ptx_type", "size", "alignment", "direction", "hidden", "scratch_bytes"});
    if (!is_typed) add_missing(entry, fresh, {"is_pointer", "element_type"});
    return entry;
  }

  const std::vector<Kernel>& kernels_;
  const DescribedCode& code_;
  bool is_stale_;
  bool is_unreviewed_ = false;  // the entry that is being refreshed
  std::vector<std::string> changes_;
};

// Ours goes to NAME.json, unless someone else has that name.
std::string choose_path(const std::string& binary) {
  const SidecarPaths paths = sidecar_paths(binary);
  if (file_exists(paths.own)) return paths.own;
  const bool is_taken = file_exists(paths.shared) &&
                        SidecarFile(read_file(paths.shared), paths.shared).owner() != SidecarOwner::Ours;
  return is_taken ? paths.own : paths.shared;
}

std::string unused_backup_path(const std::string& path) {
  std::string backup = path + ".bak";
  for (int number = 2; file_exists(backup); ++number) backup = fmt::format("{}.bak{}", path, number);
  return backup;
}

}  // namespace

RefreshResult refresh_sidecar(const std::string& binary, const std::vector<Kernel>& kernels,
                              DescribedCode code,
                              const std::function<std::set<std::string>()>& list_digests) {
  RefreshResult result{.path = choose_path(binary)};
  if (!file_exists(result.path)) {
    write_file(result.path,
               {as_bytes(format_json(Refresher(kernels, code, false).refresh(Json::object())) + "\n")});
    result.action = RefreshResult::Action::Created;
    return result;
  }

  const Blob content = read_file(result.path);
  const SidecarFile old_file(content, result.path);
  const Sidecar old = old_file.read_all();
  if (const Diagnostic* error = first_error(old.diagnostics)) throw Error(*error);
  if (old.owner != SidecarOwner::Ours)
    throw Error(ErrorCode::WriteFailed, {result.path}, "this is not a sidecar, so it is left alone");
  const DescribedCode& before = old_file.described_code();
  const bool is_stale = !before.digests.empty() && before.digests != list_digests();
  if (is_stale && code.digests.empty()) throw Error(stale_sidecar(before, file_name(binary)));
  // The types of a library may come from several sources, one after the other.
  if (!is_stale) {
    code.digests.insert(before.digests.begin(), before.digests.end());
    code.variables.insert(before.variables.begin(), before.variables.end());
  }
  Refresher refresher(kernels, code, is_stale);
  const JsonFile file(content, result.path);
  const std::string text = file.rewritten(refresher.refresh(file.root()));
  if (text == decode_text(content, result.path).text()) return result;

  result.changes = refresher.take_changes();
  if (!result.changes.empty()) {
    result.backup = unused_backup_path(result.path);
    write_file(result.backup, {content.bytes()});
  }
  write_file(result.path, {as_bytes(text)});
  result.action = RefreshResult::Action::Updated;
  return result;
}

}  // namespace kernspect
