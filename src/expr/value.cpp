#include "stint/expr/value.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::expr {

struct Value::Absence {
  std::string why;
  std::string hint;
};

struct Value::Text {
  enum class Flavour { plain, cell, raw };
  std::string characters;
  Flavour flavour;
};

Value Value::missing(std::string why, std::string hint) {
  if (why.empty()) return {};
  return Value(std::make_shared<const Absence>(Absence{std::move(why), std::move(hint)}));
}
Value Value::boolean(bool truth) { return Value(Content(std::in_place_type<bool>, truth)); }
Value Value::number(double amount) { return Value(Content(std::in_place_type<double>, amount)); }
Value Value::size(double bytes) { return Value(Size{bytes}); }
Value Value::duration(double seconds) { return Value(Seconds{seconds}); }
Value Value::text(std::string characters) {
  return Value(std::make_shared<const Text>(Text{std::move(characters), Text::Flavour::plain}));
}
Value Value::cell(std::string characters) {
  return Value(std::make_shared<const Text>(Text{std::move(characters), Text::Flavour::cell}));
}
Value Value::raw(std::string characters) {
  return Value(std::make_shared<const Text>(Text{std::move(characters), Text::Flavour::raw}));
}
Value Value::list(List items) { return Value(std::make_shared<const List>(std::move(items))); }
Value Value::table(Table fields) { return Value(std::make_shared<const Table>(std::move(fields))); }
Value Value::object(std::shared_ptr<const Object> target) { return Value(Content(std::move(target))); }

bool Value::is_cell() const {
  const auto* held = std::get_if<std::shared_ptr<const Text>>(&content_);
  return held != nullptr && (*held)->flavour == Text::Flavour::cell;
}

bool Value::is_raw() const {
  const auto* held = std::get_if<std::shared_ptr<const Text>>(&content_);
  return held != nullptr && (*held)->flavour == Text::Flavour::raw;
}

double Value::amount() const {
  if (const auto* held = std::get_if<Size>(&content_)) return held->bytes;
  if (const auto* held = std::get_if<Seconds>(&content_)) return held->seconds;
  return std::get<double>(content_);
}

const std::string& Value::as_text() const {
  return std::get<std::shared_ptr<const Text>>(content_)->characters;
}

std::string_view Value::why_missing() const {
  const auto& absence = std::get<std::shared_ptr<const Absence>>(content_);
  return absence ? std::string_view(absence->why) : std::string_view();
}

std::string_view Value::hint_for_missing() const {
  const auto& absence = std::get<std::shared_ptr<const Absence>>(content_);
  return absence ? std::string_view(absence->hint) : std::string_view();
}

std::size_t Table::slot_of(std::string_view name) const {
  std::size_t slot = std::hash<std::string_view>()(name) % slots_.size();
  while (slots_[slot] != 0 && fields_[slots_[slot] - 1].first != name) slot = (slot + 1) % slots_.size();
  return slot;
}

const Value* Table::find(std::string_view name) const {
  if (!slots_.empty()) {
    const std::uint32_t position = slots_[slot_of(name)];
    return position == 0 ? nullptr : &fields_[position - 1].second;
  }
  for (const Field& field : fields_) {
    if (field.first == name) return &field.second;
  }
  return nullptr;
}

const Value* Table::find_in_any_case(std::string_view name) const {
  const Value* found = find(name);
  if (found != nullptr) return found;
  for (const Field& field : fields_) {
    if (field.first.size() != name.size() || to_lower(field.first) != to_lower(name)) continue;
    if (found != nullptr) return nullptr;
    found = &field.second;
  }
  return found;
}

void Table::set(std::string name, Value value) {
  constexpr std::size_t largest_without_index = 16;
  if (const Value* existing = find(name)) {
    *const_cast<Value*>(existing) = std::move(value);
    return;
  }
  fields_.emplace_back(std::move(name), std::move(value));
  if (fields_.size() <= largest_without_index) return;
  std::size_t first_unindexed = fields_.size() - 1;
  if (slots_.size() < 2 * fields_.size()) {
    slots_.assign(4 * fields_.size(), 0);
    first_unindexed = 0;
  }
  for (std::size_t i = first_unindexed; i < fields_.size(); ++i) {
    slots_[slot_of(fields_[i].first)] = static_cast<std::uint32_t>(i + 1);
  }
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> all;
  for (const Field& field : fields_) all.push_back(field.first);
  return all;
}

std::optional<std::string> scalar_text(const Value& value) {
  const auto round_down = [](double number) { return -round_up(-number); };
  switch (value.kind()) {
    case Value::Kind::boolean: return value.as_boolean() ? "true" : "false";
    case Value::Kind::number: return format_number(value.amount());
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
    case Value::Kind::missing: return "missing";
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

Digest digest_of(const Value& value) {
  Hasher hasher;
  switch (value.kind()) {
    case Value::Kind::missing: return 0;
    case Value::Kind::text: return stint::digest_of(value.as_text());
    case Value::Kind::boolean:
    case Value::Kind::number: return stint::digest_of(*scalar_text(value));
    case Value::Kind::size:
      return hasher.add("size").add(std::bit_cast<std::uint64_t>(value.amount())).digest();
    case Value::Kind::duration:
      return hasher.add("duration").add(std::bit_cast<std::uint64_t>(value.amount())).digest();
    case Value::Kind::list:
      hasher.add("list");
      for (const Value& item : value.as_list()) hasher.add(digest_of(item));
      return hasher.digest();
    case Value::Kind::table: {
      Digest sum = 0;
      for (const auto& [name, field] : value.as_table())
        sum += Hasher().add(name).add(digest_of(field)).digest();
      return hasher.add("table").add(sum).digest();
    }
    case Value::Kind::object: break;
  }
  return hasher.add("object").add(value.as_object().identity()).digest();
}

}  // namespace stint::expr
