// The private half of the Python package: the C++ API, with arguments as Python has them. _native.pyi lists
// it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <kernspect/kernspect.hpp>

namespace kernspect {

namespace nb = nanobind;

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

// Names and messages come from users' files, so they need not be UTF-8.
inline nb::str to_python_text(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

// Devices, buffers, streams, events and kernels.
void bind_running(nb::module_& module);

}  // namespace kernspect
