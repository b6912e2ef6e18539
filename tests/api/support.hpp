#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <kernspect/kernspect.hpp>
#include <thread>

namespace kernspect::test {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

inline std::string in_root(const std::string& path) {
  return KERNSPECT_ROOT "/" + path;
}

// The tests of the CUDA device run some of these again, on a double of the driver.
inline std::string tested_device() {
  const char* name = std::getenv("KERNSPECT_TEST_DEVICE");
  return name != nullptr ? name : "cpu";
}

inline std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

inline std::string module_of(const std::string& text, const std::string& target = "sm_75") {
  return ".version 8.0\n.target " + target + "\n.address_size 64\n" + text;
}

// A kernel `fill` whose threads each store `value` in their own element.
inline std::string fill_module(int value, const std::string& more_parameters = "") {
  return module_of(".visible .entry fill(.param .u64 out" + more_parameters + R"() {
    .reg .b32 %t; .reg .b64 %p;
    ld.param.u64 %p, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %p, %t, 4, %p;
    st.global.u32 [%p], )" +
                   std::to_string(value) + ";\nret;\n}\n");
}

// The status's name and the message, or "ok".
template <class Work>
std::string failure_of(const Work& work) {
  try {
    work();
    return "ok";
  } catch (const Error& error) {
    return std::string(ks_status_name(error.status())) + ": " + error.what();
  }
}

// Waits for the next report, however slow the machine is.
inline std::string next_report(const Watcher& watcher) {
  std::string report;
  for (const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(60);
       report.empty() && std::chrono::steady_clock::now() < end;) {
    watcher.poll([&](const ks_reload& reload) { report += reload.message; });
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return report;
}

// Waits for the stream in a way that the checker cannot see. Work that it takes for a race then does not
// really overlap, which ThreadSanitizer would report.
inline void wait_unseen(const Device& device, const Stream& stream) {
  const std::string text = module_of(R"(
    .extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
    .global .align 1 .b8 dot[2] = {46, 0};
    .visible .entry ring() {
      .reg .b64 %f; .param .b64 format; .param .b64 values; .param .b32 result;
      cvta.global.u64 %f, dot; st.param.b64 [format], %f; st.param.b64 [values], 0;
      call (result), vprintf, (format, values); ret; })");
  static std::atomic<uint32_t> rings = 0;
  const uint32_t before = rings;
  const auto ring = [](const char*, size_t, void*) { ++rings; };
  Binary(bytes_of(text))
      .load(device, "ring")
      .launch({.grid = 1, .block = 1, .stream = &stream, .print = ring});
  while (rings == before) std::this_thread::yield();
}

// What a kernel stores through its only parameter.
inline uint32_t stored_by(const Kernel& kernel) {
  uint32_t value = 0;
  kernel.launch({1, 1}, std::span(&value, 1));
  return value;
}

class Folder {
 public:
  Folder() : path_((std::filesystem::temp_directory_path() / "kernspect-test-XXXXXX").string()) {
    if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string path(const std::string& name = "") const { return name.empty() ? path_ : path_ + "/" + name; }

  std::string write(const std::string& name, const std::string& content) const {
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

 private:
  std::string path_;
};

}  // namespace kernspect::test
