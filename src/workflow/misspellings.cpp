// Finds names that are a typo away from a known one.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "stages.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

bool is_separator(char c) { return c == '_' || c == '-' || c == ' '; }

std::string without_separators(std::string name) {
  std::erase_if(name, is_separator);
  return name;
}

/// Whether the character tells related names apart, as in `read1` and `read2`, or `size_x` and
/// `size_y`.
bool is_distinguishing(std::string_view name, std::size_t at) {
  return at < name.size() && (is_digit(name[at]) || ((at == 0 || is_separator(name[at - 1])) &&
                                                     (at + 1 == name.size() || is_separator(name[at + 1]))));
}

/// One letter is added, dropped or changed, or two are swapped.
bool is_one_typo_apart(std::string_view longer, std::string_view shorter) {
  constexpr std::size_t shortest_judged = 4;
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  if (longer.size() < shortest_judged) return false;
  const auto at = static_cast<std::size_t>(
      std::mismatch(shorter.begin(), shorter.end(), longer.begin()).first - shorter.begin());
  if (is_distinguishing(longer, at) || is_distinguishing(shorter, at)) return false;
  // A different first letter usually means another word, as with `cpus` and `gpus`, or `xmax` and `max`.
  const bool starts_word = at == 0 || is_separator(longer[at - 1]);
  if (longer.size() > shorter.size()) return at > 0 && longer.substr(at + 1) == shorter.substr(at);
  if (longer.substr(at + 1) == shorter.substr(at + 1)) return !starts_word;
  return longer[at] == shorter[at + 1] && longer[at + 1] == shorter[at] &&
         longer.substr(at + 2) == shorter.substr(at + 2);
}

}  // namespace

std::string misspelt_name(std::string_view word, const std::vector<std::string>& names) {
  const std::string typed = to_lower(word);
  const auto found = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
    const std::string known = to_lower(name);
    return without_separators(typed) == without_separators(known) || is_one_typo_apart(typed, known);
  });
  return found == names.end() ? "" : *found;
}

void check_variables(Findings& findings) {
  std::vector<std::string> known{"STINT_STATE_DIR", "STINT_SITE_CONFIG"};
  for (const Table& table : tables()) {
    for (const Key& key : table.keys) {
      if (key.flag) known.push_back(variable_of(key.name));
    }
  }
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    const std::string_view name = entry.substr(0, entry.find('='));
    const bool is_set = entry.size() > name.size() + 1;
    if (!is_set || !name.starts_with("STINT") || std::find(known.begin(), known.end(), name) != known.end())
      continue;
    if (const std::string meant = misspelt_name(name, known); !meant.empty()) {
      findings.error({}, fmt::format("the environment variable `{}` means nothing to stint", printable(name)),
                     fmt::format("did you mean `{}`?", meant));
    }
  }
}

}  // namespace stint::workflow
