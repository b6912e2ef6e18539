// Packages hold files: folders, zips such as Python's wheels, tar files, and single files that gzip or its
// like has compressed. All their files are read into one catalog, and those with no GPU code are passed over.
#pragma once

#include <functional>

#include "formats/catalog.hpp"

namespace kernspect {

// One file of a package. It can be read only while it is being visited.
class Member {
 public:
  virtual ~Member() = default;

  // Returns its first bytes, which are enough to tell its format.
  virtual std::string_view start() = 0;
  virtual Blob content() = 0;

  std::string path;
  std::optional<Zipped> zipped;
};

// A member that is decompressed piece by piece, into a temporary file.
class UnpackedMember : public Member {
 public:
  UnpackedMember(std::string package, CatalogBuilder& out) : package_(std::move(package)), out_(out) {}

  std::string_view start() override;
  Blob content() override;

 protected:
  // Returns how much of `buffer` it filled, which is 0 at the end.
  virtual size_t read(std::span<char> buffer) = 0;

  Place place() const { return {package_ + "/" + path}; }

 private:
  std::string next_piece();

  std::string package_;
  CatalogBuilder& out_;
  std::optional<std::string> start_;
};

using VisitMember = std::function<void(Member&)>;

// Visits every file of a package, and may be called again.
using Walk = std::function<void(const VisitMember&)>;

// `name` is what messages call the package.
void read_package(const Walk& walk, const std::string& name, const Origin& origin, CatalogBuilder& out);

inline constexpr std::string_view kZipMagic = "PK\x03\x04";

void walk_folder(const std::string& path, bool may_map, const VisitMember& visit);
void walk_zip(const ByteReader& in, CatalogBuilder& out, const VisitMember& visit);

// is_packed() and walk_packed() are for tar files, and for all that is compressed as one stream.
bool is_packed(std::string_view start);
void walk_packed(const ByteReader& in, CatalogBuilder& out, const VisitMember& visit);

}  // namespace kernspect
