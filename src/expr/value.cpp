#include "stint/expr/value.hpp"

#include <fmt/core.h>

#include <bit>
#include <cassert>
#include <cmath>

#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/expr/readings.hpp"
#include "value_contents.hpp"

namespace stint::expr {
namespace {

Digest digest_with(const Value& value, bool by_amount) {
  Hasher hasher;
  switch (value.kind()) {
    case Value::Kind::missing: return value.is_unreadable() ? stint::digest_of(value.spelling()) : 0;
    case Value::Kind::text:
      if (by_amount && value.form() == Value::Form::local_number) return digest_of(*value.reading());
      return stint::digest_of(value.as_text());
    case Value::Kind::boolean: return stint::digest_of(*scalar_text(value));
    case Value::Kind::number:
      return stint::digest_of(by_amount ? format_number(value.amount()) : *scalar_text(value));
    case Value::Kind::size:
      return hasher.add("size").add(std::bit_cast<std::uint64_t>(value.amount())).digest();
    case Value::Kind::duration:
      return hasher.add("duration").add(std::bit_cast<std::uint64_t>(value.amount())).digest();
    case Value::Kind::list:
      hasher.add("list");
      for (const Value& item : value.as_list()) hasher.add(digest_with(item, by_amount));
      return hasher.digest();
    case Value::Kind::table: {
      Digest sum = 0;
      for (const auto& [name, field] : value.as_table())
        sum += Hasher().add(name).add(digest_with(field, by_amount)).digest();
      return hasher.add("table").add(sum).digest();
    }
    case Value::Kind::object: break;
  }
  return hasher.add("object").add(value.as_object().identity()).digest();
}

}  // namespace

static_assert(sizeof(Value) == 16);

Value::Value(Kind kind, double amount) {
  state_.kind = kind;
  state_.amount = amount;
}

Value::Value(const Value& other) : state_(other.state_) {
  if (state_.is_shared) state_.shared->owners.fetch_add(1, std::memory_order_relaxed);
}

void Value::release() {
  Shared* shared = state_.shared;
  if (shared->owners.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  switch (shared->type) {
    case ContentType::text: delete static_cast<Shared::Holder<std::string>*>(shared); break;
    case ContentType::list: delete static_cast<Shared::Holder<List>*>(shared); break;
    case ContentType::fields: delete static_cast<Shared::Holder<Table::Fields>*>(shared); break;
    case ContentType::absence: delete static_cast<Shared::Holder<Absence>*>(shared); break;
    case ContentType::reading: delete static_cast<Shared::Holder<Reading>*>(shared); break;
    case ContentType::object: delete static_cast<Shared::Holder<std::shared_ptr<const Object>>*>(shared);
  }
}

Value Value::missing(std::string why, std::string hint) {
  if (why.empty()) return {};
  return {Kind::missing, Form::plain, Absence{std::move(why), std::move(hint)}};
}
Value Value::unreadable(std::string written, Value reason) {
  return {Kind::missing, Form::unreadable, Reading{std::move(written), std::move(reason)}};
}
Value Value::boolean(bool truth) { return {Kind::boolean, truth ? 1.0 : 0.0}; }
Value Value::number(double amount) { return {Kind::number, amount}; }
Value Value::number(double amount, std::string_view spelling) {
  const bool is_kept = is_json_number(spelling) && spelling.find_first_of(".eE") != std::string_view::npos &&
                       parse_number(spelling) == amount && format_number(amount) != spelling;
  return is_kept ? Value(Kind::number, Form::plain, std::string(spelling)) : number(amount);
}
Value Value::size(double bytes) { return {Kind::size, bytes}; }
Value Value::duration(double seconds) { return {Kind::duration, seconds}; }
Value Value::text(std::string characters, Form form) { return {Kind::text, form, std::move(characters)}; }
Value Value::cell(std::string characters) { return text(std::move(characters), Form::cell); }
Value Value::cell_read_as(std::string characters, Value reading, Form form) {
  return {Kind::text, form, Reading{std::move(characters), std::move(reading)}};
}
Value Value::raw(std::string characters) { return text(std::move(characters), Form::raw); }
Value Value::list(List items) {
  static const Value empty(Kind::list, Form::plain, List());
  return items.empty() ? empty : Value(Kind::list, Form::plain, std::move(items));
}
Value Value::table(Table fields) {
  fields.self_.state_.kind = Kind::table;
  return std::move(fields.self_);
}
Value Value::object(std::shared_ptr<const Object> target) {
  return {Kind::object, Form::plain, std::move(target)};
}

bool Value::as_boolean() const {
  assert(is(Kind::boolean));
  return state_.amount != 0;
}

double Value::amount() const {
  assert(is(Kind::number) || is(Kind::size) || is(Kind::duration));
  return state_.is_shared ? *parse_number(content<std::string>()) : state_.amount;
}

const std::string& Value::as_text() const {
  return reading() != nullptr ? content<Reading>().written : content<std::string>();
}

const List& Value::as_list() const { return content<List>(); }
const Object& Value::as_object() const { return *content<std::shared_ptr<const Object>>(); }

Table Value::as_table() const {
  assert(is(Kind::table));
  Table fields;
  fields.self_ = *this;
  return fields;
}

std::string_view Value::why_missing() const {
  if (is_unreadable()) return reading()->why_missing();
  return state_.is_shared ? content<Absence>().why : std::string_view();
}

std::string_view Value::hint_for_missing() const {
  if (is_unreadable()) return reading()->hint_for_missing();
  return state_.is_shared ? content<Absence>().hint : std::string_view();
}

std::string_view Value::spelling() const {
  const bool has_text = is(Kind::text) || is_unreadable() || (is(Kind::number) && state_.is_shared);
  return has_text ? as_text() : std::string_view();
}

const Value* Value::reading() const {
  const bool has_reading = state_.is_shared && state_.shared->type == ContentType::reading;
  return has_reading ? &content<Reading>().value : nullptr;
}

Value Value::on_line(std::size_t line) const {
  assert(!is(Kind::table));
  Value placed = *this;
  placed.state_.index = static_cast<std::uint32_t>(line);
  return placed;
}

std::vector<std::string> texts_in(const Value& value) {
  if (value.is(Value::Kind::text)) return {std::string(value.as_text())};
  std::vector<std::string> texts;
  const auto add = [&](const Value& inner) {
    for (std::string& text : texts_in(inner)) texts.push_back(std::move(text));
  };
  if (value.is(Value::Kind::list)) {
    for (const Value& item : value.as_list()) add(item);
  } else if (value.is(Value::Kind::table)) {
    for (const auto& field : value.as_table()) add(field.second);
  }
  return texts;
}

std::optional<std::string> scalar_text(const Value& value) {
  const auto round_down = [](double number) { return -round_up(-number); };
  switch (value.kind()) {
    case Value::Kind::boolean: return value.as_boolean() ? "true" : "false";
    case Value::Kind::number:
      return value.spelling().empty() ? format_number(value.amount()) : std::string(value.spelling());
    case Value::Kind::size: return format_number(round_down(value.amount() / bytes_per_mib)) + "M";
    case Value::Kind::duration: return format_number(round_down(value.amount()));
    case Value::Kind::text: return value.as_text();
    case Value::Kind::missing:
    case Value::Kind::list:
    case Value::Kind::table:
    case Value::Kind::object: break;
  }
  return std::nullopt;
}

std::string describe(const Value& value) {
  constexpr std::size_t longest = 80;
  std::string inside;
  const auto fits = [&inside](const std::string& part) {
    if (!inside.empty()) inside += ", ";
    const bool has_room = inside.size() < longest;
    inside += has_room ? part : "...";
    return has_room;
  };
  switch (value.kind()) {
    case Value::Kind::missing: return value.is_unreadable() ? "unreadable" : "missing";
    case Value::Kind::boolean:
    case Value::Kind::number: return *scalar_text(value);
    case Value::Kind::size: return format_size(value.amount());
    case Value::Kind::duration: return format_duration(Duration(value.amount()));
    case Value::Kind::text:
      if (value.is_cell() && parse_number(value.as_text())) return printable(value.as_text(), longest);
      return fmt::format("\"{}\"", printable(value.as_text(), longest));
    case Value::Kind::list:
      for (const Value& item : value.as_list()) {
        if (!fits(describe(item))) break;
      }
      return fmt::format("[{}]", inside);
    case Value::Kind::table:
      for (const auto& [name, field] : value.as_table()) {
        if (!fits(fmt::format("{} = {}", printable(name, longest), describe(field)))) break;
      }
      return fmt::format("{{{}}}", inside);
    case Value::Kind::object: break;
  }
  return fmt::format("`{}`", value.as_object().identity());
}

std::string_view describe(Value::Kind kind) {
  switch (kind) {
    case Value::Kind::missing: return "a missing value";
    case Value::Kind::boolean: return "a boolean";
    case Value::Kind::number: return "a number";
    case Value::Kind::size: return "a size";
    case Value::Kind::duration: return "a duration";
    case Value::Kind::text: return "text";
    case Value::Kind::list: return "a list";
    case Value::Kind::table:
    case Value::Kind::object: break;
  }
  return "a table";
}

Digest digest_of(const Value& value) { return digest_with(value, false); }
Digest digest_by_amount(const Value& value) { return digest_with(value, true); }

}  // namespace stint::expr
