// Runs nvcc on one source file, beside whatever the caller goes on doing.
//
// nvcc hands its arguments to a shell, and splits some of them at commas. So only plain words are passed as
// arguments. Folders for headers go through the environment, and any other definition or path goes into a
// file.
#pragma once

#include <sys/types.h>

#include "base/blob.hpp"
#include "loader/config.hpp"

namespace kernspect {

// Only one thread at a time may use this. Destroying it ends a run that is still going.
class NvccRun {
 public:
  // Starts nvcc. `flags` say what to build. Throws if there is no nvcc, or if a path cannot be given to it.
  NvccRun(const std::string& source, const Config& config, const std::vector<std::string>& flags);
  NvccRun(const NvccRun&) = delete;
  NvccRun& operator=(const NvccRun&) = delete;
  ~NvccRun();

  bool is_done();

  // Waits, and returns what nvcc has built. Throws, with the compiler's messages, if it has failed.
  Blob output();

  // Waits, and returns the absolute paths of the files whose change may change the outcome, apart from the
  // system's and the toolkit's headers. After a failure, that includes the places where a missing header was
  // looked for.
  std::vector<std::string> inputs();

  // Returns true if `path` was changed after the run started.
  bool may_have_missed(const std::string& path) const;

 private:
  // A folder that is removed with all that it holds.
  class Scratch {
   public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

   private:
    std::string path_;
  };

  void reap(int options);
  std::string messages() const;

  std::string source_;
  std::vector<std::string> include_folders_;
  Scratch scratch_;
  pid_t child_ = 0;  // 0 once it has ended
  bool has_failed_ = false;
};

}  // namespace kernspect
