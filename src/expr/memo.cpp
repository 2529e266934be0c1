#include "stint/expr/memo.hpp"

#include <algorithm>
#include <bit>

namespace stint::expr {

bool is_copy_of(const Value& first, const Value& second) {
  using Kind = Value::Kind;
  if (first.kind() != second.kind() || first.form() != second.form()) return false;
  switch (first.kind()) {
    case Kind::boolean: return first.as_boolean() == second.as_boolean();
    case Kind::number:
    case Kind::size:
    case Kind::duration:
      return std::bit_cast<std::uint64_t>(first.amount()) == std::bit_cast<std::uint64_t>(second.amount()) &&
             first.spelling() == second.spelling();
    case Kind::text: return &first.as_text() == &second.as_text();
    case Kind::list: return &first.as_list() == &second.as_list();
    case Kind::table: return first.as_table().begin() == second.as_table().begin();
    case Kind::object: return &first.as_object() == &second.as_object();
    case Kind::missing: break;
  }
  return false;
}

bool Memo::Entry::has(std::span<const Value> given) const {
  return std::equal(operands.begin(), operands.end(), given.begin(), given.end(), is_copy_of);
}

}  // namespace stint::expr
