// Written by hand because JSON libraries refuse or replace text that is not UTF-8, such as some paths.
#include <fmt/core.h>

#include <cmath>

#include "stint/base/units.hpp"
#include "stint/data/read.hpp"

namespace stint::data {
namespace {

using expr::Value;

void write_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    if (c == '\n') {
      out += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

bool reads_back_the_same(const std::string& cell) {
  const auto number = parse_number(cell);
  return number ? format_number(*number) == cell : cell == "true" || cell == "false";
}

void write(std::string& out, const Value& value) {
  std::string_view separator;
  switch (value.kind()) {
    case Value::Kind::missing: out += "null"; return;
    case Value::Kind::boolean: out += value.as_boolean() ? "true" : "false"; return;
    case Value::Kind::number:
    case Value::Kind::size:
    case Value::Kind::duration:
      out += std::isfinite(value.amount()) ? format_number(value.amount()) : "null";
      return;
    case Value::Kind::text:
      if (!value.is_cell() || !reads_back_the_same(value.as_text()))
        return write_string(out, value.as_text());
      out += value.as_text();
      return;
    case Value::Kind::list:
      out += '[';
      for (const Value& item : value.as_list()) {
        out += separator;
        write(out, item);
        separator = ",";
      }
      out += ']';
      return;
    case Value::Kind::table:
      out += '{';
      for (const auto& [name, field] : value.as_table()) {
        out += separator;
        write_string(out, name);
        out += ':';
        write(out, field);
        separator = ",";
      }
      out += '}';
      return;
    case Value::Kind::object: return write(out, value.as_object().contents());
  }
}

}  // namespace

std::string to_json(const Value& value) {
  std::string out;
  write(out, value);
  return out;
}

}  // namespace stint::data
