#include "formats/package.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/detect.hpp"

namespace kernspect {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPieceBytes = size_t{1} << 16;

// If `path` could be a sidecar, returns the path of its binary without the extension.
std::optional<std::string> owner_of(std::string_view path) {
  const std::string lower = to_lower(path);
  for (const std::string_view ending : {".kernspect.json", ".json", ".ttir"}) {
    if (lower.ends_with(ending)) return std::string(path.substr(0, path.size() - ending.size()));
  }
  return std::nullopt;
}

class PackageReader {
 public:
  PackageReader(const std::string& name, const Origin& origin, CatalogBuilder& out)
      : name_(name), inner_(one_level_down(origin, {name})), out_(out) {
    const CatalogFile& container = origin.file->facts;
    if (container.is_in_package) prefix_ = container.name + "/";
    if (!origin.member.empty()) prefix_ += origin.member + "/";
  }

  // A sidecar may come before its binary, and a package may have countless other JSON files. So the sidecars
  // are taken in a second walk, which most packages do not need.
  void read(const Walk& walk) {
    walk([this](Member& member) { read_member(member); });
    if (std::ranges::none_of(stems_, [this](const std::string& stem) { return owners_.contains(stem); }))
      return;
    walk([this](Member& member) {
      if (stems_.contains(owner_of(member.path).value_or("/")))
        out_.catalog().companions.emplace(prefix_ + member.path, member.content());
    });
  }

 private:
  void read_member(Member& member) {
    if (std::optional<std::string> owner = owner_of(member.path)) owners_.insert(std::move(*owner));
    OpenFile file{{.name = prefix_ + member.path, .is_in_package = true, .zipped = member.zipped}};
    const Origin origin{.file = &file, .depth = inner_.depth};
    const std::string name = fmt::format("{}{}", name_.ends_with('/') ? name_ : name_ + "/", member.path);
    try {
      if (!may_have_images(member.start())) return;
      file.facts.content = member.content();
      out_.begin_fatbin();
      read_any(ByteReader(file.facts.content.bytes(), name), origin, out_);
    } catch (const Error& error) {
      out_.add_error(error, origin);
    }
    if (file.index) stems_.insert(fs::path(member.path).replace_extension());
  }

  std::string name_;
  Origin inner_;
  CatalogBuilder& out_;
  std::string prefix_;
  std::set<std::string> stems_;   // of the files that have GPU code
  std::set<std::string> owners_;  // of the files that could be sidecars
};

class FolderMember : public Member {
 public:
  FolderMember(fs::path file, bool may_map) : file_(std::move(file)), may_map_(may_map) {}

  std::string_view start() override { return start_ = read_start(file_, kPieceBytes); }
  Blob content() override { return read_file(file_, may_map_); }

 private:
  fs::path file_;
  bool may_map_;
  std::string start_;
};

// Returns the files under a folder in order of their names, with links last. A link counts only if it leads
// to a file that is not there under another name.
std::vector<fs::path> files_under(const std::string& folder) {
  std::vector<std::pair<bool, fs::path>> found;
  std::vector<fs::path> files;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      std::error_code dangling;
      if (entry.is_regular_file(dangling)) found.emplace_back(entry.is_symlink(), entry.path());
    }
    std::ranges::sort(found);
    std::set<fs::path> seen;
    for (const auto& [is_link, path] : found) {
      // Several binaries may share one sidecar through links.
      if (seen.insert(fs::canonical(path)).second || owner_of(path.native())) files.push_back(path);
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(ErrorCode::FileUnreadable, {folder}, "cannot list it: {}", error.code().message());
  }
  return files;
}

}  // namespace

std::string UnpackedMember::next_piece() {
  std::string piece(kPieceBytes, '\0');
  size_t size = 0;
  for (size_t more = 1; more != 0 && size < piece.size(); size += more)
    more = read(std::span(piece).subspan(size));
  out_.count_unpacked(size, place());
  piece.resize(size);
  return piece;
}

std::string_view UnpackedMember::start() {
  if (!start_) start_ = next_piece();
  return *start_;
}

Blob UnpackedMember::content() {
  // A process can have only so many mappings, and a cache may have many thousands of small kernels.
  if (start().size() < kPieceBytes) return Blob::from_string(std::string(start()));
  return spool(place().file, [this](const std::function<void(Bytes)>& write) {
    for (std::string piece(start()); !piece.empty(); piece = next_piece()) write(as_bytes(piece));
  });
}

void read_package(const Walk& walk, const std::string& name, const Origin& origin, CatalogBuilder& out) {
  PackageReader(name, origin, out).read(walk);
}

void walk_folder(const std::string& path, bool may_map, const VisitMember& visit) {
  for (const fs::path& file : files_under(path)) {
    FolderMember member(file, may_map);
    member.path = file.lexically_relative(path);
    visit(member);
  }
}

}  // namespace kernspect
