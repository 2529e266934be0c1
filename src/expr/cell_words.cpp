#include "cell_words.hpp"

#include <algorithm>
#include <initializer_list>

#include "stint/base/text.hpp"

namespace stint::expr {
namespace {

bool text_spells(const Value& value, std::initializer_list<std::string_view> words) {
  constexpr std::size_t longest_word = 10;
  if (!value.is(Value::Kind::text) || value.as_text().size() > longest_word) return false;
  return std::find(words.begin(), words.end(), to_lower(value.as_text())) != words.end();
}

bool spells(const Value& value, std::initializer_list<std::string_view> words) {
  return value.is_cell() && text_spells(value, words);
}

}  // namespace

std::optional<bool> spelled_truth(const Value& value) {
  if (text_spells(value, {"true", "false"})) return text_spells(value, {"true"});
  if (spells(value, {"true", "t", "yes", "y", "on", "1", "wahr", "vrai", "verdadero", "vero", "verdadeiro",
                     "ja", "oui", "si", "sí", "sÍ", "sì", "sÌ", "sim"}))
    return true;
  // Only ASCII is lowered, so an accented letter is here in both cases.
  if (spells(value, {"false", "f", "no", "n", "off", "0", "falsch", "faux", "falso", "nein", "non", "nao",
                     "não", "nÃo"}))
    return false;
  return std::nullopt;
}

bool is_quoted_denial(const Value& value) {
  return !value.is_cell() && text_spells(value, {"false", "no", "off", "0"});
}

bool spells_no_value(const Value& value) {
  return spells(value, {"na", "n/a", "#n/a", "nan", "-nan", "null", "none"});
}

bool spells_infinity(const Value& value) { return spells(value, {"inf", "-inf", "infinity", "-infinity"}); }

}  // namespace stint::expr
