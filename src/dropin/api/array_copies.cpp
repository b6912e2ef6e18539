#include "dropin/api/array_copies.hpp"

#include "dropin/api/copies.hpp"
#include "dropin/api/copy_forms.hpp"
#include "dropin/core/gpu.hpp"

namespace kernspect::dropin::api {
namespace {

// An array with a place in it, or else rows in memory.
struct Rows {
  Handle array = nullptr;
  size_t x = 0;
  size_t y = 0;
  std::optional<Address> address = {};
  size_t pitch = 0;

  PitchedPointer base(const Extent3& size) const {
    if (!address) return within_array(array, {x, y, 0}, size);
    require(size.x <= pitch, Status::ErrorInvalidPitchValue);
    return {*address, pitch};
  }
};

RuntimeCopy3D copy_of_rows(const Rows& to, const Rows& from, size_t width, size_t height, CopyKind kind) {
  const Extent3 size = {width, height, 1};
  return {nullptr, {from.x, from.y, 0}, from.base(size), nullptr, {to.x, to.y, 0}, to.base(size), size, kind};
}

// Such a run of bytes goes on from the end of one row to the start of the next.
Address run_in_array(Handle array, size_t x, size_t y, size_t size) {
  const PitchedPointer base = within_array(array, {x, y, 0}, {0, 1, 1});
  const size_t offset = y * base.pitch + x;
  require(size <= base.pitch * base.height - offset);
  return base.address + offset;
}

}  // namespace

void copy_2d_to_array(Handle to, size_t x, size_t y, Address from, size_t pitch, size_t width, size_t height,
                      CopyKind kind) {
  const RuntimeCopy3D copy = copy_of_rows({to, x, y}, {.address = from, .pitch = pitch}, width, height, kind);
  copy_3d(&copy);
}

void copy_2d_to_array_async(Handle to, size_t x, size_t y, Address from, size_t pitch, size_t width,
                            size_t height, CopyKind kind, Handle stream) {
  const RuntimeCopy3D copy = copy_of_rows({to, x, y}, {.address = from, .pitch = pitch}, width, height, kind);
  copy_3d_async(&copy, stream);
}

void copy_2d_from_array(Address to, size_t pitch, Handle from, size_t x, size_t y, size_t width,
                        size_t height, CopyKind kind) {
  const RuntimeCopy3D copy = copy_of_rows({.address = to, .pitch = pitch}, {from, x, y}, width, height, kind);
  copy_3d(&copy);
}

void copy_2d_from_array_async(Address to, size_t pitch, Handle from, size_t x, size_t y, size_t width,
                              size_t height, CopyKind kind, Handle stream) {
  const RuntimeCopy3D copy = copy_of_rows({.address = to, .pitch = pitch}, {from, x, y}, width, height, kind);
  copy_3d_async(&copy, stream);
}

void copy_2d_between_arrays(Handle to, size_t to_x, size_t to_y, Handle from, size_t from_x, size_t from_y,
                            size_t width, size_t height, CopyKind kind) {
  const RuntimeCopy3D copy = copy_of_rows({to, to_x, to_y}, {from, from_x, from_y}, width, height, kind);
  copy_3d(&copy);
}

void copy_to_array(Handle to, size_t x, size_t y, Address from, size_t size, CopyKind kind) {
  copy(run_in_array(to, x, y, size), from, size, kind);
}

void copy_to_array_async(Handle to, size_t x, size_t y, Address from, size_t size, CopyKind kind,
                         Handle stream) {
  copy_async(run_in_array(to, x, y, size), from, size, kind, stream);
}

void copy_from_array(Address to, Handle from, size_t x, size_t y, size_t size, CopyKind kind) {
  copy(to, run_in_array(from, x, y, size), size, kind);
}

void copy_from_array_async(Address to, Handle from, size_t x, size_t y, size_t size, CopyKind kind,
                           Handle stream) {
  copy_async(to, run_in_array(from, x, y, size), size, kind, stream);
}

void copy_between_arrays(Handle to, size_t to_x, size_t to_y, Handle from, size_t from_x, size_t from_y,
                         size_t size, CopyKind kind) {
  copy(run_in_array(to, to_x, to_y, size), run_in_array(from, from_x, from_y, size), size, kind);
}

void driver_copy_to_array(Handle to, size_t x, Address from, size_t size) {
  copy(run_in_array(to, x, 0, size), from, size, CopyKind::Default);
}

void driver_copy_to_array_async(Handle to, size_t x, Address from, size_t size, Handle stream) {
  copy_async(run_in_array(to, x, 0, size), from, size, CopyKind::Default, stream);
}

void driver_copy_from_array(Address to, Handle from, size_t x, size_t size) {
  copy(to, run_in_array(from, x, 0, size), size, CopyKind::Default);
}

void driver_copy_from_array_async(Address to, Handle from, size_t x, size_t size, Handle stream) {
  copy_async(to, run_in_array(from, x, 0, size), size, CopyKind::Default, stream);
}

void driver_copy_between_arrays(Handle to, size_t to_x, Handle from, size_t from_x, size_t size) {
  copy(run_in_array(to, to_x, 0, size), run_in_array(from, from_x, 0, size), size, CopyKind::Default);
}

}  // namespace kernspect::dropin::api
