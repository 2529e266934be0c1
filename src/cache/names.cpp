#include "names.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "stint/base/files.hpp"
#include "stint/base/text.hpp"

namespace stint::cache {
namespace {

constexpr std::array<std::string_view, 4> kind_names{"entry", "draft", "lease", "used"};

}  // namespace

std::string Name::text() const {
  return fmt::format("{}.{}{}{}", key.text(), kind_names.at(static_cast<std::size_t>(kind)),
                     rest.empty() ? "" : ".", rest);
}

std::optional<Name> Name::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  const auto key = LongDigest::parse(parts.front());
  const auto* kind = std::find(kind_names.begin(), kind_names.end(), parts.size() > 1 ? parts[1] : "");
  if (!key || kind == kind_names.end()) return std::nullopt;
  const std::string_view rest = text.substr(std::min(text.size(), parts[0].size() + parts[1].size() + 2));
  if (rest.find_first_not_of("0123456789abcdef.") != std::string_view::npos) return std::nullopt;
  return Name{*key, static_cast<Kind>(kind - kind_names.begin()), std::string(rest)};
}

bool remove_entry(const std::string& path) noexcept try {
  const Descriptor folder = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  // Without its index it is no entry, so a reader never finds it half gone.
  ::unlinkat(folder.get(), std::string(index_name).c_str(), 0);
  for (const std::string& name : list_folder(path)) {
    if (std::all_of(name.begin(), name.end(), is_digit)) ::unlinkat(folder.get(), name.c_str(), 0);
  }
  return ::rmdir(path.c_str()) == 0;
} catch (const std::exception&) {
  return false;
}

}  // namespace stint::cache
