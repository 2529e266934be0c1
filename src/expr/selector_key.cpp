#include "stint/expr/selector_key.hpp"

namespace stint::expr {

void add_field_to_key(std::string& key, std::string_view field) {
  key += '.';
  for (const char c : field) {
    if (c == '.' || c == '\\') key += '\\';
    key += c;
  }
}

std::vector<std::string> parts_of_key(std::string_view key) {
  std::vector<std::string> parts(1);
  for (std::size_t i = 0; i < key.size(); ++i) {
    if (key[i] == '.') {
      parts.emplace_back();
    } else {
      parts.back() += key.at(key[i] == '\\' ? ++i : i);
    }
  }
  return parts;
}

}  // namespace stint::expr
