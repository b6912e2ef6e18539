#include "model/checks.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

constexpr std::array<std::pair<std::string_view, bool CheckOptions::*>, 5> kChecks = {{
    {"bounds", &CheckOptions::bounds},
    {"race", &CheckOptions::race},
    {"init", &CheckOptions::init},
    {"sync", &CheckOptions::sync},
    {"leak", &CheckOptions::leak},
}};

constexpr auto kGaps = std::to_array<std::pair<Caveat, std::string_view>>({
    {Caveat::EndedEarly, "the rest of a launch or a program that ended early"},
    {Caveat::ArrayInDoubt, "the bounds of single arrays where the PTX leaves in doubt which one is meant"},
    {Caveat::ManyAccesses, "races with some accesses to words that very many threads used"},
    {Caveat::TooLarge,
     "races or undefined values in a kernel that was too large, or that synchronised billions of times"},
    {Caveat::ChildLaunches, "races between a kernel and those that it launched, or among those"},
    {Caveat::OrderThroughMemory, "races between kernels that may have synchronised through memory"},
    {Caveat::HostTalksToKernels,
     "races between streams or with the host, from when a kernel first signalled the host or a stream used a "
     "flag"},
    {Caveat::HostThreads, "the order among the host's threads, which count as one"},
    {Caveat::HostSampled,
     "the host's accesses to a page of pinned or managed memory after its first, and those while a kernel "
     "waited or ran long"},
    {Caveat::HostUnseen, "the host's accesses to registered or borrowed memory and to managed variables"},
    {Caveat::PythonPools, "leaks of what Python allocated, since its packages keep memory until they exit"},
});

}  // namespace

void add_checks(CheckOptions& options, std::string_view list) {
  const std::string lower = to_lower(list);
  if (trim(lower).empty()) throw Error(ErrorCode::InvalidArgument, {}, "the list of checks is empty");
  for (const std::string_view part : split(lower, ',')) {
    const std::string_view word = trim(part);
    bool is_known = false;
    for (const auto& [name, member] : kChecks) {
      if (word != name && word != "all") continue;
      options.*member = true;
      is_known = true;
    }
    if (is_known) continue;
    throw Error(ErrorCode::InvalidArgument, {},
                "there is no check '{}'; they are bounds, race, init, sync, leak and all", printable(word));
  }
  options.bounds = true;
}

std::vector<std::string> names_of_checks(const CheckOptions& options, bool are_on) {
  std::vector<std::string> names;
  for (const auto& [name, member] : kChecks) {
    if (options.*member == are_on) names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> describe_gaps(Caveats caveats) {
  std::vector<std::string> gaps;
  for (const auto& [caveat, words] : kGaps) {
    if ((caveats & bit_of(caveat)) != 0) gaps.emplace_back(words);
  }
  return gaps;
}

void LineCounts::add(const LineCounts& other) {
  for (const auto& [name, member] : kLineCounts) this->*member += other.*member;
}

}  // namespace kernspect
