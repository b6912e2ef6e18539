#include "base/json.hpp"
#include "report/size.hpp"
#include "treemap_page.hpp"  // made from treemap.html

namespace kernspect {
namespace {

// Each distinct text is stored once, and rows hold its number.
class TextTable {
 public:
  size_t number_of(const std::string& text) {
    const auto [entry, is_new] = numbers_.emplace(text, numbers_.size());
    if (is_new) texts_.push_back(text);
    return entry->second;
  }

  const Json& texts() const { return texts_; }

 private:
  std::unordered_map<std::string, size_t> numbers_;
  Json texts_ = Json::array();
};

// No name can then end the script element that holds the data.
std::string escape_for_html(const std::string& json) {
  std::string escaped;
  for (const char c : json) {
    if (c == '<') {
      escaped += "\\u003c";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace

std::string make_treemap_page(const SizeReport& report, const Catalog& catalog) {
  TextTable table;
  const size_t outside = table.number_of(std::string(kOutsideKernels));
  std::unordered_map<size_t, size_t> templates = {{outside, outside}};
  Json rows = Json::array();
  for (const SizePart& part : report.parts) {
    const size_t kernel = part.kernel != nullptr ? table.number_of(part.kernel->display_name()) : outside;
    if (!templates.contains(kernel)) templates[kernel] = table.number_of(template_of(*part.kernel));
    const size_t file = table.number_of(part.image->member.empty() ? catalog.name : part.image->member);
    rows.push_back({file, table.number_of(describe(*part.image)), templates[kernel], kernel,
                    part.bytes.stored, part.bytes.size});
  }
  const Json data = {{"title", catalog.name}, {"texts", table.texts()}, {"rows", std::move(rows)}};
  constexpr std::string_view kMark = "DATA_GOES_HERE";
  std::string page(kTreemapPage);
  return page.replace(page.find(kMark), kMark.size(), escape_for_html(dump(data)));
}

}  // namespace kernspect
