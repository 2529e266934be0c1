#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/diagnostic.hpp"
#include "stint/expr/value.hpp"

namespace stint::data {

/// A TOML value with its place in the file. Spans are in bytes of the source's text.
struct TomlNode {
  enum class Kind { scalar, array, table };

  Kind kind = Kind::table;
  expr::Value scalar;  ///< Dates and times are text.
  std::string key;     ///< Empty for the root and for an array's items.
  Span key_span;
  Span span;                       ///< A string's includes its quotes.
  std::vector<TomlNode> children;  ///< In source order.

  /// A table's child, or null.
  const TomlNode* find(std::string_view name) const;
  expr::Value to_value() const;
};

/// UTF-8 with `\n` line ends. Only comments may hold bytes that are not Unicode. Throws DiagnosticError.
SourceFile decode_toml(std::string_view name, std::string_view bytes);
/// The source must be decoded. Throws DiagnosticError.
TomlNode parse_toml(const SourceFile& source);

/// Where in the file a byte of a string's value was written, allowing for quotes and escapes.
std::size_t source_offset(const SourceFile& source, Span string_span, std::size_t offset_in_value);

}  // namespace stint::data
