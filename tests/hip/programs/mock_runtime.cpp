// Stands in for the existing Vortex HIP runtime, whose handle is the image's address. It prints each
// registration.
#include <cstddef>
#include <cstdio>
#include <set>

struct Argument {
  size_t offset;
  size_t size;
  size_t alignment;
  int is_pointer;
};

extern "C" int __hipRegisterFunctionWithMetadata(void** handle, const char* name, void* image, size_t size,
                                                 size_t count, const Argument* arguments) {
  static std::set<void*> handles;
  *handle = image;
  unsigned sum = 0;
  for (size_t i = 0; i < size; ++i) sum += static_cast<unsigned char*>(image)[i];
  std::printf("%s %s %zu %u", name, handles.insert(image).second ? "own" : "shared", size, sum);
  for (const Argument* each = arguments; each != arguments + count; ++each)
    std::printf(" {%zu,%zu,%zu,%d}", each->offset, each->size, each->alignment, each->is_pointer);
  std::printf("\n");
  return 0;
}

int main() {}
