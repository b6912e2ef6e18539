#include "exec/lower/call_graph.hpp"

#include <gmock/gmock.h>

#include <random>

namespace kernspect::exec {
namespace {

ptx::Module random_module(std::mt19937& random) {
  ptx::Module module;
  module.functions.resize(2 + random() % 10);
  module.functions[0].is_kernel = true;
  for (uint32_t index = 0; index < module.functions.size(); ++index) {
    ptx::Function& function = module.functions[index];
    for (uint32_t calls = random() % 3; calls > 0; --calls)
      function.used_functions.push_back(1 + random() % (module.functions.size() - 1));
    function.calls_indirectly = random() % 8 == 0;
    if (index != 0 && random() % 5 == 0) module.address_taken_functions.push_back(index);
  }
  return module;
}

// The reference walks the whole graph again for each question.
TEST(CallGraph, AgreesWithPlainReachability) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const ptx::Module module = random_module(random);
    std::vector<uint32_t> seen;
    for (const auto [index, is_recursive] : order_by_calls(module, 0)) {
      std::vector<uint32_t> callees = module.functions[index].used_functions;
      if (module.functions[index].calls_indirectly)
        callees.insert(callees.end(), module.address_taken_functions.begin(),
                       module.address_taken_functions.end());
      bool comes_back = false;
      for (const uint32_t callee : callees) {
        const bool is_in_cycle = std::ranges::count(module.reachable_from(callee), index) != 0;
        ASSERT_TRUE(is_in_cycle || is_recursive || std::ranges::count(seen, callee) == 1)
            << "round " << round;
        comes_back |= is_in_cycle;
      }
      ASSERT_EQ(is_recursive, comes_back) << "round " << round;
      seen.push_back(index);
    }
    std::ranges::sort(seen);
    ASSERT_EQ(seen, module.reachable_from(0));
  }
}

}  // namespace
}  // namespace kernspect::exec
