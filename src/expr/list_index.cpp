#include "list_index.hpp"

#include <algorithm>
#include <bit>

#include "stint/expr/evaluate.hpp"

// This follows `equal` in operators.cpp. Two texts are equal by their spelling, a number and anything else by
// their amounts, and two tables by their digests.
namespace stint::expr {
namespace {

using Kind = Value::Kind;

/// The cell has two readings as a number, as `3.400` has beside decimal commas.
bool is_ambiguous(const Value& value) {
  return value.reading() != nullptr && !value.reading()->is(Kind::number);
}

/// `kind` is that of the key, so that a text is not found by the amount of another text.
Digest digest_of_amount(Kind kind, const Value& quantity) {
  const double amount = quantity.amount() == 0 ? 0 : quantity.amount();  // -0 equals 0.
  return Hasher().add(static_cast<std::uint64_t>(kind)).add(std::bit_cast<std::uint64_t>(amount)).digest();
}

}  // namespace

bool ListIndex::add(const Value& key, std::uint32_t position) {
  if (!first_) first_ = position;
  has_numbers_ |= key.is(Kind::number);
  has_tables_ |= key.is(Kind::table);
  if (key.is(Kind::table)) {
    entries_.emplace_back(digest_by_amount(key), position);
    return true;
  }
  if (!key.is(Kind::number) && !key.is(Kind::text)) return false;
  if (key.is(Kind::text)) entries_.emplace_back(stint::digest_of(key.as_text()), position);
  if (is_ambiguous(key)) {
    has_ambiguous_cells_ = true;
  } else if (const auto quantity = as_quantity(key)) {
    entries_.emplace_back(digest_of_amount(key.kind(), *quantity), position);
  }
  return true;
}

void ListIndex::finish() { std::sort(entries_.begin(), entries_.end()); }

std::optional<std::vector<std::uint32_t>> ListIndex::candidates(const Value& value) const {
  std::vector<Digest> wanted;
  if (value.is(Kind::table) && !has_ambiguous_cells_) {
    wanted = {digest_by_amount(value)};
  } else if (value.is(Kind::number) && !has_ambiguous_cells_) {
    wanted = {digest_of_amount(Kind::number, value), digest_of_amount(Kind::text, value)};
  } else if (value.is(Kind::text) && !(is_ambiguous(value) && (has_numbers_ || has_tables_))) {
    wanted = {stint::digest_of(value.as_text())};
    if (const auto quantity = has_numbers_ ? as_quantity(value) : std::nullopt)
      wanted.push_back(digest_of_amount(Kind::number, *quantity));
  } else {
    return std::nullopt;
  }
  std::vector<std::uint32_t> positions;
  for (const Digest digest : wanted) {
    for (auto entry = std::lower_bound(entries_.begin(), entries_.end(), std::pair(digest, std::uint32_t{0}));
         entry != entries_.end() && entry->first == digest; ++entry)
      positions.push_back(entry->second);
  }
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

}  // namespace stint::expr
