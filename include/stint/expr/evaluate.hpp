#pragma once

#include <optional>
#include <span>
#include <string>

#include "stint/expr/syntax.hpp"

namespace stint::expr {

/// Thrown by a Scope: a value is not known yet. The scope remembers what it waits for.
struct Pending {};
/// Thrown by a Scope: a value comes from a task that was skipped. `??` recovers from it.
struct Skipped {
  std::string task;
};

/// The functions that need more than their arguments.
enum class HostFunction : std::uint8_t { none, glob, size, exists, read, json_file, list_file, learn };

class Arguments;
class Memo;

struct Function {
  std::string_view name;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  Value (*apply)(const Arguments&);  ///< Null for a host function.
  HostFunction host = HostFunction::none;
};

/// A call's arguments. The accessors throw an ExprError that points at the one that is wrong.
class Arguments {
 public:
  Arguments(const Node& call, std::span<const Value> values) : call_(call), values_(values) {}

  const Node& call() const { return call_; }
  std::size_t size() const { return values_.size(); }
  const Value& operator[](std::size_t position) const { return values_[position]; }
  const Node& node(std::size_t position) const { return call_.children[position]; }

  const List& list(std::size_t position) const;
  std::string text(std::size_t position) const;
  /// A number, size or duration.
  Value quantity(std::size_t position) const;
  double number(std::size_t position) const;
  /// The text of a scalar, or of each item of a list, however deeply nested.
  std::vector<std::string> texts(std::size_t position) const;
  [[noreturn]] void refuse(std::size_t position, std::string_view wanted) const;

 private:
  const Node& call_;
  std::span<const Value> values_;
  mutable List only_lines_;  ///< Owns the one-item lists that `list` makes of a file's only line.
};

/// What one expression has cost so far.
struct Effort {
  std::size_t steps = 0;
  std::size_t waits = 0;  ///< Items of comprehensions that were not known yet.
};

/// Gives names their meaning.
class Scope {
 public:
  virtual ~Scope() = default;
  virtual Value lookup(const Node& name) = 0;
  /// `values` holds one value for each of the selector's keys.
  virtual Value select(const Node& selector, std::span<const Value> values) = 0;
  virtual Value call(HostFunction function, const Arguments& arguments) = 0;
  /// Is told the value of each name, with its fields and indexes, for use in messages.
  virtual void note(const Node& /*path*/, const Value& /*value*/) {}
  /// The value of a call, field or comprehension, if the scope keeps it from one evaluation to the next.
  /// Working it out must count toward `effort`.
  virtual std::optional<Value> shared(const Node& /*part*/, bool /*is_in_comprehension*/,
                                      Effort& /*effort*/) {
    return std::nullopt;
  }
  /// Where results on long lists are kept from one evaluation to the next. Null if they are not kept.
  virtual Memo* memo() { return nullptr; }
  /// A count that rises whenever evaluating does something that a kept result would leave out, such as noting
  /// that a file was used. A result is kept only if working it out left the count alone.
  virtual std::size_t effects() const { return 0; }
  /// Whether a name has the same value in every scope that has this memo.
  virtual bool is_constant(const Node& /*name*/) const { return false; }
};

inline constexpr std::size_t longest_list = 5'000'000;
inline constexpr std::size_t longest_text = std::size_t{256} << 20U;

/// The result may be a missing value. Throws ExprError, and lets Pending and Skipped through.
Value evaluate(const Node& expression, Scope& scope);
/// For a part of an expression that is being evaluated.
Value evaluate(const Node& part, Scope& scope, Effort& effort);
/// As evaluate, but a missing value is an error.
Value evaluate_present(const Node& expression, Scope& scope);
bool evaluate_truth(const Node& expression, Scope& scope);
std::string render(const Template& text, Scope& scope);
/// A template that is one hole holding a list gives each item. Any other gives its text, as a text value.
Value render_items(const Template& text, Scope& scope);

/// Throws the error for needing this value, if it is missing.
void require_present(const Value& value, Span span);
/// Appends the text of a scalar, or of each item of a nested list.
void append_texts(const Value& value, Span span, std::vector<std::string>& texts);
/// A number, size or duration: the value itself, a numeric cell, or text with a unit such as "4G".
std::optional<Value> as_quantity(const Value& value);
Value field_of(const Value& target, std::string_view name, Span span);

}  // namespace stint::expr
