#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stint/base/hash.hpp"

namespace stint::expr {

class Value;
class Table;
class Object;
using List = std::vector<Value>;

/// An immutable value of the expression language. Copies share their contents.
/// It takes 16 bytes, since a data file may hold millions.
class Value {
 public:
  enum class Kind : std::uint8_t { missing, boolean, number, size, duration, text, list, table, object };
  /// What a value is, beyond its kind.
  enum class Form : std::uint8_t {
    plain,
    raw,           ///< Text that goes into a script unquoted.
    unreadable,    ///< Missing because it has two readings, so `??` does not replace it.
    cell,          ///< Untyped text. So is each form below.
    literal,       ///< Its file's format makes it a number or a boolean, so JSON writes it as one.
    only_line,     ///< A file's one line, which is also a list of one.
    local_number,  ///< A number as its sheet writes numbers, such as `1,5`.
  };

  Value() = default;
  Value(const Value& other);
  Value(Value&& other) noexcept : state_(std::exchange(other.state_, {})) {}
  Value& operator=(Value other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~Value() {
    if (state_.is_shared) release();
  }

  /// `why` finishes the message for whoever needs the value, as in "`a.json` has no field `x`".
  static Value missing(std::string why = {}, std::string hint = {});
  /// Stands for `written`, which is an error to use. `reason` is a missing value that says why.
  static Value unreadable(std::string written, Value reason);
  static Value boolean(bool truth);
  static Value number(double amount);
  /// A number that keeps a spelling such as `1.0` or `1e-5`, if JSON would take that spelling.
  static Value number(double amount, std::string_view spelling);
  static Value size(double bytes);
  static Value duration(double seconds);
  static Value text(std::string characters, Form form = Form::plain);
  /// Untyped text, as from a CSV cell: it keeps its spelling, and acts as a number beside a number.
  static Value cell(std::string characters);
  /// A cell that acts as `reading` beside a number. If that is missing with a reason, doing so is an error.
  static Value cell_read_as(std::string characters, Value reading, Form form = Form::cell);
  static Value raw(std::string characters);
  static Value list(List items);
  static Value table(Table fields);
  static Value object(std::shared_ptr<const Object> target);

  Kind kind() const { return state_.kind; }
  Form form() const { return state_.form; }
  bool is(Kind wanted) const { return kind() == wanted; }
  bool is_cell() const { return form() >= Form::cell; }
  bool is_raw() const { return form() == Form::raw; }
  bool is_unreadable() const { return form() == Form::unreadable; }

  // Each of these needs a value of that kind.
  bool as_boolean() const;
  /// A number, a size in bytes or a duration in seconds.
  double amount() const;
  const std::string& as_text() const;
  const List& as_list() const;
  Table as_table() const;
  const Object& as_object() const;
  std::string_view why_missing() const;
  std::string_view hint_for_missing() const;

  /// How text, an unreadable value or a number that keeps its spelling was written. Empty for any other.
  std::string_view spelling() const;
  /// What `cell_read_as` or `unreadable` was given, or null.
  const Value* reading() const;
  /// A scalar's line in its file, for messages. Zero if it is not known.
  std::size_t line() const { return state_.index; }
  Value on_line(std::size_t line) const;

 private:
  friend class Table;
  struct Shared;
  struct State {
    Kind kind = Kind::missing;
    Form form = Form::plain;
    bool is_shared = false;
    std::uint32_t index = 0;  ///< A line, or which row of a sheet a table is.
    union {
      double amount = 0;
      Shared* shared;
    };
  };

  Value(Kind kind, double amount);
  template <class Content>
  Value(Kind kind, Form form, Content content);
  template <class Content>
  Content& content() const;
  void release();

  State state_;
};

/// The rows of a sheet, which share their names.
struct Grid {
  struct Row {
    std::uint32_t end;  ///< In `cells`. A row may have fewer cells than there are names.
    std::uint32_t line;
  };

  std::string file;
  std::vector<Row> rows;
  List cells;
};

/// Named values, in the order in which they were first set. Copies share them until one is changed.
class Table {
 public:
  using Field = std::pair<std::string, Value>;
  using FieldView = std::pair<const std::string&, const Value&>;
  struct Fields;

  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = FieldView;
    using reference = FieldView;
    using pointer = void;
    using difference_type = std::ptrdiff_t;

    FieldView operator*() const;
    Iterator& operator++() {
      ++position;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

    const Fields* fields;
    std::size_t row;
    std::size_t position;
  };

  Table() = default;
  /// A table for each row of the grid, with the names that `header` has.
  static List rows_of(Table header, Grid grid);

  /// Replaces a field of the same name.
  void set(std::string name, Value value);
  const Value* find(std::string_view name) const;
  /// As `find`, or else the one field that differs in case alone, as the headers of sheets often do.
  const Value* find_in_any_case(std::string_view name) const;
  /// For a row of a sheet, the missing value that says where its cell of this name is empty.
  Value empty_cell(std::string_view name) const;
  std::vector<std::string> names() const;
  std::size_t size() const;
  Iterator begin() const { return at(0); }
  Iterator end() const { return at(size()); }

 private:
  friend class Value;
  Iterator at(std::size_t position) const;

  Value self_;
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
/// The texts in a value, at any depth of its lists and tables.
std::vector<std::string> texts_in(const Value& value);
/// For messages: the value as it would be written in an expression, cut short if it is long.
std::string describe(const Value& value);
/// For messages: `a number`, `a list`.
std::string_view describe(Value::Kind kind);
/// Equal for values that are written the same, whatever the order of a table's fields.
Digest digest_of(const Value& value);
/// As `digest_of`, but `1.0` is `1`, and a sheet's `1,5` is `1.5`.
Digest digest_by_amount(const Value& value);

}  // namespace stint::expr
