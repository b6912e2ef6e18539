// Makes a function with C's conventions for each row of the tables in dropin/abi, and finds them by name.
#include <algorithm>
#include <span>

#include "dropin/api/allocations.hpp"
#include "dropin/api/array_copies.hpp"
#include "dropin/api/capture_calls.hpp"
#include "dropin/api/context_calls.hpp"
#include "dropin/api/copies.hpp"
#include "dropin/api/devices.hpp"
#include "dropin/api/entry.hpp"
#include "dropin/api/errors.hpp"
#include "dropin/api/graph_calls.hpp"
#include "dropin/api/hooks.hpp"
#include "dropin/api/launches.hpp"
#include "dropin/api/lookups.hpp"
#include "dropin/api/mappings.hpp"
#include "dropin/api/modules.hpp"
#include "dropin/api/node_calls.hpp"
#include "dropin/api/pools.hpp"
#include "dropin/api/registration.hpp"
#include "dropin/api/stream_calls.hpp"
#include "dropin/api/tensor_maps.hpp"
#include "dropin/api/textures.hpp"

namespace kernspect::dropin::api {
namespace {

constexpr bool is_per_thread_form(std::string_view name) {
  return name.ends_with("_ptsz") || name.ends_with("_ptds");
}

struct Row {
  std::string_view name;
  int version;  // as in the tables
  void* entry;
};

// The name of a function, in a form that can be a template's argument.
template <size_t Size>
struct Name {
  std::array<char, Size> text{};

  // NOLINTNEXTLINE(*-avoid-c-arrays,*-explicit-*): it is made from a literal
  constexpr Name(const char (&literal)[Size]) : text(std::to_array(literal)) {}
};

template <Name Called, Interface Of, auto Function>
struct Entry;

template <Name Called, Interface Of, class Result, class... Parameters, Result (*Function)(Parameters...)>
struct Entry<Called, Of, Function> {
  static auto call(Parameters... arguments) {
    constexpr bool kIsPerThread = is_per_thread_form(Called.text.data());
    return enter({Called.text.data(), Of, kIsPerThread, __builtin_return_address(0)}, Function, arguments...);
  }
};

#define FUNCTION(name, version, body) \
  {#name, version, reinterpret_cast<void*>(&Entry<#name, kOf, &(body)>::call)},

template <Interface kOf>
std::span<const Row> rows_of_runtime() {
  static const auto kRows = std::to_array<Row>({
#include "dropin/abi/runtime.def"
  });
  return kRows;
}

std::span<const Row> rows_of_driver() {
  constexpr Interface kOf = Interface::Driver;
  static const auto kRows = std::to_array<Row>({
#include "dropin/abi/driver.def"
  });
  return kRows;
}

#undef FUNCTION

// Returns true if `symbol` is a form of `name`, as "cuMemcpyHtoD_v2_ptds" is of "cuMemcpyHtoD".
bool is_form_of(std::string_view symbol, std::string_view name) {
  return symbol.starts_with(name) && (symbol.size() == name.size() || symbol[name.size()] == '_');
}

void* find_by_name(Interface interface, std::string_view name) {
  if (interface == Interface::Hooks) return find_hook(name);
  const bool is_12 = interface == Interface::Runtime12;
  const std::span<const Row> rows = interface == Interface::Driver ? rows_of_driver()
                                    : is_12                        ? rows_of_runtime<Interface::Runtime12>()
                                                                   : rows_of_runtime<Interface::Runtime13>();
  for (auto row = std::ranges::lower_bound(rows, name, {}, &Row::name);
       row != rows.end() && row->name == name; ++row) {
    if (interface == Interface::Driver || row->version != (is_12 ? 13 : 12)) return row->entry;
  }
  return nullptr;
}

}  // namespace

void* find_driver_function(std::string_view name, int version, bool is_per_thread) {
  const Row* best = nullptr;
  const auto rank = [](const Row& row) { return std::pair(is_per_thread_form(row.name), row.version); };
  for (const Row& row : rows_of_driver()) {
    if (!is_form_of(row.name, name) || row.version > version ||
        (is_per_thread_form(row.name) && !is_per_thread))
      continue;
    if (best == nullptr || rank(row) > rank(*best)) best = &row;
  }
  return best != nullptr ? best->entry : nullptr;
}

}  // namespace kernspect::dropin::api

void* kernspect::dropin::kernspect_find_entry_point(Interface interface, const char* name) {
  return api::find_by_name(interface, name);
}
