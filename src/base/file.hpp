// Whole-file input and output.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include "base/blob.hpp"

namespace kernspect {

// Reads `path`, or standard input for "-". Large regular files are mapped, so that only the pages
// in use are read.
Blob read_file(const std::string& path);

// Never maps the file, so nothing that happens to it later can raise SIGBUS.
Blob copy_file(const std::string& path);

// Holds what `fill` writes in a nameless temporary file, and so outside the heap.
Blob spool(const std::string& name, const std::function<void(const std::function<void(Bytes)>& write)>& fill);

bool is_folder(const std::string& path);

// Writes `parts` so that `path` holds either its old content or all of the new, never a part.
void write_file(const std::string& path, std::initializer_list<Bytes> parts);

// Creates `path` and its parents, unless they exist.
void make_folder(const std::string& path);

bool file_exists(const std::string& path);

// The last component of `path`.
std::string file_name(const std::string& path);

}  // namespace kernspect
