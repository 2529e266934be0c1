#pragma once

#include <string>
#include <string_view>
#include <vector>

// A key of a selector is a variable and its fields, joined by dots. A dot within a name is escaped.
namespace stint::expr {

void add_field_to_key(std::string& key, std::string_view field);
/// The variable, and then each field.
std::vector<std::string> parts_of_key(std::string_view key);

}  // namespace stint::expr
