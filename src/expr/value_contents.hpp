#pragma once

#include <atomic>
#include <cassert>

#include "stint/expr/value.hpp"

// What the copies of a value share.
namespace stint::expr {

struct Absence {
  std::string why;
  std::string hint;
};

/// Text, and what it stands for.
struct Reading {
  std::string written;
  Value value;
};

struct Table::Fields {
  /// Only large tables and sheets need this, so it is allocated separately.
  struct Extra {
    std::vector<std::uint32_t> slots;  ///< An open-addressed index into `fields`, from 1.
    std::optional<Grid> grid;          ///< If there is one, `fields` only names its columns.
  };

  std::size_t slot_of(std::string_view name) const;
  std::size_t position_of(std::string_view name) const;
  const Grid* grid() const { return extra && extra->grid ? &*extra->grid : nullptr; }

  std::vector<Field> fields;
  std::unique_ptr<Extra> extra;
};

enum class ContentType : std::uint8_t { text, list, fields, absence, reading, object };

constexpr ContentType type_of(const std::string* /*unused*/) { return ContentType::text; }
constexpr ContentType type_of(const List* /*unused*/) { return ContentType::list; }
constexpr ContentType type_of(const Table::Fields* /*unused*/) { return ContentType::fields; }
constexpr ContentType type_of(const Absence* /*unused*/) { return ContentType::absence; }
constexpr ContentType type_of(const Reading* /*unused*/) { return ContentType::reading; }
constexpr ContentType type_of(const std::shared_ptr<const Object>* /*unused*/) { return ContentType::object; }

/// Counts the owners of some content. With std::shared_ptr, a sheet would take half as much memory again.
struct Value::Shared {
  template <class Content>
  struct Holder;

  std::atomic<std::uint32_t> owners;
  ContentType type;
};

template <class Content>
struct Value::Shared::Holder : Shared {
  Content content;
};

template <class Content>
Value::Value(Kind kind, Form form, Content content) : state_{kind, form, true} {
  state_.shared = new Shared::Holder<Content>{{1, type_of(&content)}, std::move(content)};
}

template <class Content>
Content& Value::content() const {
  assert(state_.is_shared && state_.shared->type == type_of(static_cast<Content*>(nullptr)));
  return static_cast<Shared::Holder<Content>*>(state_.shared)->content;
}

}  // namespace stint::expr
