#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "stint/base/text.hpp"
#include "value_contents.hpp"

namespace stint::expr {

namespace {

/// Names that differ only in case have the same first slot, so one probe finds them all.
std::size_t first_slot(std::string_view name, std::size_t slots) {
  const bool is_lower =
      std::none_of(name.begin(), name.end(), [](unsigned char c) { return std::isupper(c) != 0; });
  return (is_lower ? stint::digest_of(name) : stint::digest_of(to_lower(name))) % slots;
}

}  // namespace

std::size_t Table::Fields::slot_of(std::string_view name) const {
  const std::vector<std::uint32_t>& slots = extra->slots;
  std::size_t slot = first_slot(name, slots.size());
  while (slots[slot] != 0 && fields[slots[slot] - 1].first != name) slot = (slot + 1) % slots.size();
  return slot;
}

/// The number of fields if there is no such name.
std::size_t Table::Fields::position_of(std::string_view name) const {
  if (extra && !extra->slots.empty()) {
    const std::uint32_t entry = extra->slots[slot_of(name)];
    return entry == 0 ? fields.size() : entry - 1;
  }
  std::size_t position = 0;
  while (position < fields.size() && fields[position].first != name) ++position;
  return position;
}

Table::FieldView Table::Iterator::operator*() const {
  const Field& field = fields->fields[position];
  if (const Grid* grid = fields->grid()) {
    const std::size_t cell = (row == 0 ? 0 : grid->rows[row - 1].end) + position;
    if (cell < grid->rows[row].end) return {field.first, grid->cells[cell]};
  }
  return {field.first, field.second};
}

List Table::rows_of(Table header, Grid grid) {
  List rows(grid.rows.size(), Value::table(header));
  if (header.size() == 0) return rows;
  auto& own = header.self_.content<Fields>();
  if (!own.extra) own.extra = std::make_unique<Fields::Extra>();
  own.extra->grid = std::move(grid);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].state_.index = static_cast<std::uint32_t>(i);
  return rows;
}

Table::Iterator Table::at(std::size_t position) const {
  return {self_.state_.is_shared ? &self_.content<Fields>() : nullptr, self_.state_.index, position};
}

std::size_t Table::size() const { return self_.state_.is_shared ? self_.content<Fields>().fields.size() : 0; }

const Value* Table::find(std::string_view name) const {
  if (size() == 0) return nullptr;
  const std::size_t position = self_.content<Fields>().position_of(name);
  return position == size() ? nullptr : &(*at(position)).second;
}

const Value* Table::find_in_any_case(std::string_view name) const {
  const Value* found = find(name);
  if (found != nullptr || size() == 0) return found;
  const auto& own = self_.content<Fields>();
  std::size_t matches = 0;
  const auto compare = [&](std::size_t position) {
    const std::string& other = own.fields[position].first;
    if (other.size() != name.size() || to_lower(other) != to_lower(name)) return;
    ++matches;
    found = &(*at(position)).second;
  };
  if (own.extra && !own.extra->slots.empty()) {
    const std::vector<std::uint32_t>& slots = own.extra->slots;
    for (std::size_t slot = first_slot(name, slots.size()); slots[slot] != 0;
         slot = (slot + 1) % slots.size())
      compare(slots[slot] - 1);
  } else {
    for (std::size_t position = 0; position < size(); ++position) compare(position);
  }
  return matches == 1 ? found : nullptr;
}

Value Table::empty_cell(std::string_view name) const {
  const Grid* grid = self_.content<Fields>().grid();
  if (grid == nullptr) return {};
  return Value::missing(fmt::format("column `{}` is empty on line {} of `{}`", printable(name, 60),
                                    grid->rows[self_.state_.index].line, grid->file));
}

void Table::set(std::string name, Value value) {
  constexpr std::size_t largest_without_index = 16;
  if (size() == 0 || self_.state_.shared->owners > 1 || self_.content<Fields>().grid() != nullptr) {
    self_ = Value(Value::Kind::table, Value::Form::plain, Fields{{begin(), end()}});
  }
  auto& own = self_.content<Fields>();
  if (const std::size_t position = own.position_of(name); position < own.fields.size()) {
    own.fields[position].second = std::move(value);
  } else {
    own.fields.emplace_back(std::move(name), std::move(value));
  }
  if (own.fields.size() <= largest_without_index) return;
  if (!own.extra) own.extra = std::make_unique<Fields::Extra>();
  std::vector<std::uint32_t>& slots = own.extra->slots;
  std::size_t first_unindexed = own.fields.size() - 1;
  if (slots.size() < 2 * own.fields.size()) {
    slots.assign(3 * own.fields.size(), 0);
    first_unindexed = 0;
  }
  for (std::size_t i = first_unindexed; i < own.fields.size(); ++i)
    slots[own.slot_of(own.fields[i].first)] = static_cast<std::uint32_t>(i + 1);
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> all;
  for (const auto& field : *this) all.push_back(field.first);
  return all;
}

}  // namespace stint::expr
