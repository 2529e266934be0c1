#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stint/base/hash.hpp"

namespace stint::expr {

class Value;
class Table;
class Object;
using List = std::vector<Value>;

/// An immutable value of the expression language. Copies share their contents.
class Value {
 public:
  enum class Kind { missing, boolean, number, size, duration, text, list, table, object };

  Value() = default;
  /// `why` finishes the message for whoever needs the value, as in "`a.json` has no field `x`".
  static Value missing(std::string why = {}, std::string hint = {});
  static Value boolean(bool truth);
  static Value number(double amount);
  static Value size(double bytes);
  static Value duration(double seconds);
  static Value text(std::string characters);
  /// Untyped text, as from a CSV cell: it keeps its spelling, and acts as a number beside a number.
  static Value cell(std::string characters);
  /// Text that goes into a script unquoted.
  static Value raw(std::string characters);
  static Value list(List items);
  static Value table(Table fields);
  static Value object(std::shared_ptr<const Object> target);

  Kind kind() const { return static_cast<Kind>(content_.index()); }
  bool is(Kind wanted) const { return kind() == wanted; }
  bool is_cell() const;
  bool is_raw() const;

  // Each of these needs a value of that kind.
  bool as_boolean() const { return std::get<bool>(content_); }
  /// A number, a size in bytes or a duration in seconds.
  double amount() const;
  const std::string& as_text() const;
  const List& as_list() const { return *std::get<std::shared_ptr<const List>>(content_); }
  const Table& as_table() const { return *std::get<std::shared_ptr<const Table>>(content_); }
  const Object& as_object() const { return *std::get<std::shared_ptr<const Object>>(content_); }
  std::string_view why_missing() const;
  std::string_view hint_for_missing() const;

 private:
  struct Absence;
  struct Text;
  struct Size {
    double bytes;
  };
  struct Seconds {
    double seconds;
  };
  // In the order of Kind.
  using Content =
      std::variant<std::shared_ptr<const Absence>, bool, double, Size, Seconds, std::shared_ptr<const Text>,
                   std::shared_ptr<const List>, std::shared_ptr<const Table>, std::shared_ptr<const Object>>;

  explicit Value(Content content) : content_(std::move(content)) {}

  Content content_;
};

/// Named values, in the order in which they were first set.
class Table {
 public:
  using Field = std::pair<std::string, Value>;

  /// Replaces a field of the same name.
  void set(std::string name, Value value);
  const Value* find(std::string_view name) const;
  /// As `find`, or else the one field that differs in case alone, as the headers of sheets often do.
  const Value* find_in_any_case(std::string_view name) const;
  std::vector<std::string> names() const;
  std::size_t size() const { return fields_.size(); }
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::size_t slot_of(std::string_view name) const;

  std::vector<Field> fields_;
  /// An open-addressed index into `fields_`, from 1. Small tables, such as CSV rows, have none.
  std::vector<std::uint32_t> slots_;
};

/// Something whose fields are worked out when they are asked for, such as another task.
class Object {
 public:
  virtual ~Object() = default;
  /// A missing value, with the reason, if there is no such field.
  virtual Value field(std::string_view name) const = 0;
  /// Tells it from other objects, and names it in messages.
  virtual std::string identity() const = 0;
  /// Its fields as a table, for json_file().
  virtual Value contents() const = 0;
};

/// The text that a template shows for this value. Nothing for a missing value, list, table or object.
std::optional<std::string> scalar_text(const Value& value);
/// For messages: the value as it would be written in an expression, cut short if it is long.
std::string describe(const Value& value);
/// For messages: `a number`, `a list`.
std::string_view describe(Value::Kind kind);
/// Equal for values that read the same, whatever the order of a table's fields.
Digest digest_of(const Value& value);

}  // namespace stint::expr
