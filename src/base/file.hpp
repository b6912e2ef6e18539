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

// Returns the first `most` bytes of a regular file, or all of a shorter one.
std::string read_start(const std::string& path, size_t most);

// Calls `fill`, and returns all that it has passed to `write`. The bytes are kept in a nameless temporary
// file, so a large member of an archive takes no room on the heap. `name` is for messages.
Blob spool(const std::string& name, const std::function<void(const std::function<void(Bytes)>& write)>& fill);

bool is_folder(const std::string& path);

// Writes `parts` so that `path` holds either its old content or all of the new, never a part. A pipe, a
// device, and a file that is open as one of our descriptors, such as /dev/stdout, are written where they
// stand.
void write_file(const std::string& path, std::initializer_list<Bytes> parts);

// Throws if write_file() would refuse `path`. Call it before long work whose result would otherwise be lost.
void require_writable(const std::string& path);

// Returns true if both paths lead to one file, which need not exist yet.
bool is_same_file(const std::string& a, const std::string& b);

bool is_standard_output(const std::string& path);

// Creates `path` and its parents, unless they exist.
void make_folder(const std::string& path);

bool file_exists(const std::string& path);

// Returns a path that still means the same after the program has changed its working folder.
std::string absolute_path(const std::string& path);

// Returns the last component of `path`.
std::string file_name(const std::string& path);

}  // namespace kernspect
