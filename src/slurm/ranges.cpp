#include "ranges.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "words.hpp"

namespace stint::slurm {
namespace {

constexpr std::size_t longest_host_name = 255;

/// Appends the numbers in `7`, `1-3` or `10-20:5`.
bool append_range(std::string_view text, std::size_t most, std::vector<int>& numbers) {
  const std::string_view span = before(text, ':');
  const auto first = parse_digits(before(span, '-'));
  const auto last = contains(span, "-") ? parse_digits(after(span, '-')) : first;
  const auto step = contains(text, ":") ? parse_digits(after(text, ':')) : 1;
  if (!first || !last || !step || *step == 0 || *last < *first) return false;
  if (numbers.size() + static_cast<std::size_t>((*last - *first) / *step) >= most) return false;
  for (std::int64_t number = *first; number <= *last; number += *step) {
    numbers.push_back(static_cast<int>(number));
  }
  return true;
}

/// Appends `stem` followed by each expansion of `pattern`.
bool append_hosts(const std::string& stem, std::string_view pattern, std::size_t most,
                  std::vector<std::string>& hosts) {
  const std::string prefix = stem + std::string(before(pattern, '[').substr(0, longest_host_name + 1));
  if (prefix.size() > longest_host_name || hosts.size() >= most) return false;
  if (!contains(pattern, "[")) {
    hosts.push_back(prefix);
    return true;
  }
  const std::string_view rest = after(pattern, '[');
  if (!contains(rest, "]")) return false;
  for (const std::string_view range : split(before(rest, ']'), ',')) {
    std::vector<int> numbers;
    if (!append_range(range, most, numbers)) return false;
    const std::size_t width = before(range, '-').size();
    for (const int number : numbers) {
      if (!append_hosts(fmt::format("{}{:0{}}", prefix, number, width), after(rest, ']'), most, hosts)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

std::optional<std::vector<int>> parse_elements(std::string_view text, std::size_t most) {
  std::vector<int> elements;
  for (const std::string_view range : split(before(text, '%'), ',')) {
    if (!append_range(range, most, elements)) return std::nullopt;
  }
  return elements;
}

std::vector<std::string> element_ranges(const std::vector<int>& elements) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < elements.size(); first = ++last) {
    while (last + 1 < elements.size() && elements[last + 1] - 1 == elements[last]) ++last;
    ranges.push_back(first == last ? std::to_string(elements[first])
                                   : fmt::format("{}-{}", elements[first], elements[last]));
  }
  return ranges;
}

std::optional<std::vector<std::string>> parse_hostlist(std::string_view text, std::size_t most) {
  std::vector<std::string> hosts;
  for (const std::string_view pattern : split_list(text)) {
    if (!pattern.empty() && !append_hosts({}, pattern, most, hosts)) return std::nullopt;
  }
  return hosts;
}

std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t begin = 0;
  bool inside = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == '(') inside = true;
    if (text[i] == ']' || text[i] == ')') inside = false;
    if (text[i] != ',' || inside) continue;
    items.push_back(text.substr(begin, i - begin));
    begin = i + 1;
  }
  items.push_back(text.substr(begin));
  return items;
}

}  // namespace stint::slurm
