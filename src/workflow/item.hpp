#pragma once

#include <functional>

#include "stint/workflow/keys.hpp"
#include "stint/workflow/settings.hpp"

namespace stint::workflow {

/// The value of a key, or a part of it. The methods that convert it throw ExprError.
struct Item {
  const Document* document;  ///< Null for a flag, a variable or a default, whose text is taken literally.
  const data::TomlNode* node;
  std::string_view key;
  Findings* findings;
  bool is_inherited = false;  ///< It comes from [defaults].

  Span place() const { return document == nullptr ? Span() : document->place(node->span); }
  Span key_place() const { return document == nullptr ? Span() : document->place(node->key_span); }
  bool is_table() const { return node->kind == data::TomlNode::Kind::table; }
  bool is_array() const { return node->kind == data::TomlNode::Kind::array; }
  bool is_text() const { return node->scalar.is(expr::Value::Kind::text); }

  std::vector<Item> children() const;
  /// An array's items, or else itself.
  std::vector<Item> each() const { return is_array() ? children() : std::vector{*this}; }

  const std::string& text() const;
  bool boolean() const;
  int whole_number(int least, std::string hint = "write it as in `3`") const;
  expr::Node expression() const;
  /// An expression, or a literal such as `4G`.
  expr::Node amount(expr::Value::Kind kind) const;
  expr::Template as_template() const;
  std::vector<expr::Template> templates() const;

  /// Throws unless the key can be used as a name in expressions.
  void require_name(std::string_view of_what) const;
  [[noreturn]] void refuse(std::string_view wanted, std::string hint) const;
};

/// A table in some file.
struct KeyTable {
  const Document* document;
  const data::TomlNode* table;
  bool is_from_outside = false;  ///< It is another file's [defaults], for a step of a part.
};

/// The places that can give a key its value. In order: the first table, a flag or a variable, the other
/// tables, and the key's default.
struct KeyValues {
  const std::vector<KeyTable>& tables;
  const Flags& flags;
  Findings& findings;

  /// Calls `use` with the first value of the key, or of each entry if it is a merged table. Reports what
  /// `use` throws.
  void read(const Key& key, const std::function<void(const Item&)>& use) const;
};

}  // namespace stint::workflow
