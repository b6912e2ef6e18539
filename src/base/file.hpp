// Whole-file input and output.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include "base/blob.hpp"

namespace kernspect {

// Reads `path`, or standard input for "-". With `may_map`, a large file is mapped, so that only the pages in
// use are read. Another program that truncates such a file then ends this one with SIGBUS.
Blob read_file(const std::string& path, bool may_map = false);

// The first bytes of a regular file, up to `most`.
std::string read_start(const std::string& path, size_t most);

// Holds what `fill` writes in a nameless temporary file, and so outside the heap.
Blob spool(const std::string& name, const std::function<void(const std::function<void(Bytes)>& write)>& fill);

bool is_folder(const std::string& path);

// Writes `parts` so that `path` holds either its old content or all of the new, never a part. A pipe, a
// device, and a file that is open as one of our descriptors, such as /dev/stdout, are written where they
// stand.
void write_file(const std::string& path, std::initializer_list<Bytes> parts);

// Throws now what write_file would throw about the place, before work is done whose result would be lost.
void require_writable(const std::string& path);

// Whether both paths lead to one file, which need not exist yet.
bool is_same_file(const std::string& a, const std::string& b);

bool is_standard_output(const std::string& path);

// Creates `path` and its parents, unless they exist.
void make_folder(const std::string& path);

bool file_exists(const std::string& path);

// A path that still means the same after the program has changed its folder.
std::string absolute_path(const std::string& path);

// The last component of `path`.
std::string file_name(const std::string& path);

}  // namespace kernspect
