#include "entry.hpp"

#include <fmt/core.h>

#include <charconv>
#include <map>

#include "stint/base/files.hpp"
#include "stint/base/text.hpp"

// An index is six fields for each item, each ending in NUL, and then a digest of those and the entry's name.
namespace stint::cache {
namespace {

constexpr std::size_t fields_per_item = 6;

std::string checksum_of(std::string_view fields, std::string_view name) {
  return LongHasher().add(name).add(fields).digest().text();
}

template <class Number>
bool read_number(std::string_view text, Number& number) {
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
}

bool is_plain(const std::string& name) {
  return name.empty() ||
         (name == normal_path(name) && !name.starts_with('/') && name != "." && !is_within(name, ".."));
}

}  // namespace

bool stays_inside(std::string_view name, std::string_view target) {
  // After a name, `..` may start from wherever another link leads.
  std::string_view rest = target;
  while (rest.starts_with("../")) rest.remove_prefix(3);
  if (name.empty() || target.starts_with('/') || contains(fmt::format("/{}/", rest), "/../")) return false;
  return !is_within(normal_path(join_path(parent_of(name), target)), "..");
}

std::string encode_index(const std::vector<Item>& items, std::string_view name) {
  std::string fields;
  for (const Item& item : items) {
    fields += fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}", '\0', static_cast<char>(item.kind),
                          item.output, item.name, item.mode, item.digest.text(), item.target);
  }
  return fields + checksum_of(fields, name);
}

std::optional<std::vector<Item>> decode_index(std::string_view bytes, std::string_view name,
                                              std::size_t outputs) {
  const std::vector<std::string_view> fields = split(bytes, '\0');
  if (fields.size() % fields_per_item != 1 ||
      fields.back() != checksum_of(bytes.substr(0, bytes.size() - fields.back().size()), name))
    return std::nullopt;

  std::vector<Item> items;
  std::map<std::pair<std::size_t, std::string>, Item::Kind> kinds;
  std::size_t outputs_found = 0;
  for (auto field = fields.begin(); field + 1 != fields.end(); field += fields_per_item) {
    const auto digest = LongDigest::parse(field[4]);
    if (!is_one_of(field[0], {"d", "f", "l", "r"}) || !digest) return std::nullopt;
    Item& item = items.emplace_back(Item{.kind = static_cast<Item::Kind>(field[0][0]),
                                         .name = std::string(field[2]),
                                         .digest = *digest,
                                         .target = std::string(field[5])});
    if (item.kind == Item::Kind::result) continue;
    if (!read_number(field[1], item.output) || !read_number(field[3], item.mode) || item.output >= outputs ||
        !is_plain(item.name) || !kinds.emplace(std::pair(item.output, item.name), item.kind).second ||
        (item.kind == Item::Kind::link && !stays_inside(item.name, item.target)))
      return std::nullopt;
    outputs_found += item.name.empty() ? 1 : 0;
    if (item.name.empty()) continue;
    // So nothing is written through a link.
    const auto above =
        kinds.find({item.output, contains(item.name, "/") ? std::string(parent_of(item.name)) : ""});
    if (above == kinds.end() || above->second != Item::Kind::folder) return std::nullopt;
  }
  return outputs_found == outputs ? std::optional(std::move(items)) : std::nullopt;
}

}  // namespace stint::cache
