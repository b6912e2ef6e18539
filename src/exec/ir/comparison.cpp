#include "exec/ir/comparison.hpp"

namespace kernspect::exec {
namespace {

constexpr auto kOperators = std::to_array<std::pair<Modifier, uint32_t>>({
    {Modifier::Eq, kEqual},
    {Modifier::Ne, kLess | kGreater},
    {Modifier::Lt, kLess},
    {Modifier::Le, kLess | kEqual},
    {Modifier::Gt, kGreater},
    {Modifier::Ge, kGreater | kEqual},
    {Modifier::Lo, kLess},
    {Modifier::Ls, kLess | kEqual},
    {Modifier::Hi, kGreater},
    {Modifier::Hs, kGreater | kEqual},
    {Modifier::Equ, kEqual | kUnordered},
    {Modifier::Neu, kLess | kGreater | kUnordered},
    {Modifier::Ltu, kLess | kUnordered},
    {Modifier::Leu, kLess | kEqual | kUnordered},
    {Modifier::Gtu, kGreater | kUnordered},
    {Modifier::Geu, kGreater | kEqual | kUnordered},
    {Modifier::Num, kLess | kEqual | kGreater},
    {Modifier::Nan, kUnordered},
});

}  // namespace

uint32_t take_comparison(Form& form) {
  for (const auto& [modifier, outcomes] : kOperators) {
    if (form.take(modifier)) return outcomes;
  }
  throw Unsupported{"it has no comparison operator"};
}

}  // namespace kernspect::exec
