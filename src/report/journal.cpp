#include "report/journal.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <unordered_map>

#include "base/digest.hpp"
#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

constexpr size_t kHeaderBytes = 4096;
static_assert(sizeof(JournalHeader) <= kHeaderBytes);

// The path holds a process's number, which may be given out again once `exec` has ended. These seals mark
// the file as a journal, since no ordinary file can have them.
constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_SEAL;

std::array<uint64_t, 2> identity_of_standard_error() {
  struct stat status{};
  ::fstat(STDERR_FILENO, &status);
  return {status.st_dev, status.st_ino};
}

// Returns a descriptor, or -1 unless `path` leads to a journal.
int open_journal(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0) return -1;
  if (const int seals = ::fcntl(descriptor, F_GET_SEALS); seals > 0 && (seals & kSeals) == kSeals)
    return descriptor;
  ::close(descriptor);
  return -1;
}

// The file is opened for each line, since a program may close all descriptors that it does not know.
void append_line(const std::string& path, const std::string& line) {
  const Descriptor file(open_journal(path));
  if (file.get() >= 0) write_all(file.get(), path, as_bytes(line + "\n"));
}

uint64_t short_key(const std::string& key) {
  return digest_of(key).low;
}

}  // namespace

bool is_under_exec() {
  return std::getenv(kJournalVariable) != nullptr;
}

Journal::Journal(std::string path, int descriptor, bool keeps_descriptor)
    : path_(std::move(path)),
      owned_(keeps_descriptor ? descriptor : -1),
      header_(static_cast<JournalHeader*>(
          ::mmap(nullptr, kHeaderBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0))) {
  if (header_ == MAP_FAILED) fail_on_file(ErrorCode::WriteFailed, path_, "map the journal");
}

Journal::~Journal() {
  ::munmap(header_, kHeaderBytes);
}

std::unique_ptr<Journal> Journal::create(const ExecSettings& settings) {
  const int descriptor = ::memfd_create("kernspect-journal", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor < 0 || ::ftruncate(descriptor, kHeaderBytes) != 0 ||
      ::fcntl(descriptor, F_ADD_SEALS, kSeals) != 0)
    fail_on_file(ErrorCode::WriteFailed, "", "create the journal");
  std::unique_ptr<Journal> journal(
      new Journal(fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor), descriptor, true));
  new (journal->header_) JournalHeader{settings, identity_of_standard_error()};
  return journal;
}

std::unique_ptr<Journal> Journal::inherit() {
  const char* path = std::getenv(kJournalVariable);
  if (path == nullptr) return nullptr;
  const Descriptor file(open_journal(path));
  return std::unique_ptr<Journal>(file.get() >= 0 ? new Journal(path, file.get(), false) : nullptr);
}

bool Journal::shares_standard_error() const {
  return identity_of_standard_error() == header_->standard_error;
}

void Journal::append(const JournalEntry& entry, uint64_t count) const {
  const Json line = {short_key(entry.key), count,      entry.list,     entry.key,
                     entry.text,           entry.json, entry.was_shown};
  append_line(path_, dump(line));
}

void Journal::append_repeat(const std::string& key, uint64_t count) const {
  append_line(path_, fmt::format("[{},{}]", short_key(key), count));
}

void Journal::append_claim(const std::string& key, uint64_t count) const {
  append_line(path_, fmt::format("[{},0,{}]", short_key(key), count));
}

// A line is a key's digest and a count, and then nothing, or a claim, or the entry.
Execution Journal::read() const {
  constexpr size_t kClaimFields = 3;
  const Blob content = read_file(path());
  std::vector<CountedEntry> entries;
  std::unordered_map<uint64_t, size_t> positions;
  for (const std::string_view text : split(content.text().substr(kHeaderBytes), '\n')) {
    // A process that is killed as it writes may leave half a line.
    const Json line = Json::parse(text, nullptr, false);
    if (!line.is_array()) continue;
    if (line.size() > kClaimFields && positions.emplace(line.at(0), entries.size()).second)
      entries.push_back({{line.at(2), line.at(3), line.at(4), line.at(5), line.at(6)}});
    const auto found = positions.find(line.at(0));
    if (found == positions.end()) continue;
    entries[found->second].count += line.at(1).get<uint64_t>();
    if (line.size() == kClaimFields) entries[found->second].claimed += line.at(2).get<uint64_t>();
  }
  const Caveats caveats = header_->caveats | (header_->unfinished != 0 ? bit_of(Caveat::EndedEarly) : 0);
  return {std::move(entries), header_->settings.checks, caveats, header_->launches, header_->architecture};
}

}  // namespace kernspect
