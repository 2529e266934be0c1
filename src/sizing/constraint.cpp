#include "constraint.hpp"

#include <algorithm>
#include <charconv>

#include "stint/base/text.hpp"

namespace stint::sizing {
namespace {

constexpr int deepest_nesting = 16;

bool take(std::string_view& text, std::string_view token) {
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

}  // namespace

std::optional<Constraint> Constraint::parse(std::string_view text) {
  Constraint constraint;
  text = trim(text);
  if (!text.empty() && (!constraint.parse_group(text, "", 0) || !text.empty())) return std::nullopt;
  return constraint;
}

std::optional<std::size_t> Constraint::parse_group(std::string_view& text, std::string_view closer,
                                                   int depth) {
  if (depth > deepest_nesting) return std::nullopt;
  Term group;
  bool after_or = false;
  bool only_ors = true;
  while (true) {
    const auto part = parse_operand(text, depth);
    if (!part) return std::nullopt;
    terms_[*part].after_or = after_or;
    group.parts.push_back(*part);
    after_or = take(text, "|");
    if (!after_or && !take(text, "&") && !take(text, ",")) break;
    only_ors = only_ors && after_or;
  }
  if (!take(text, closer)) return std::nullopt;
  if (closer == "]" && only_ors && group.parts.size() > 1) {
    if (variants_ > 1) return std::nullopt;  // Slurm allows one.
    group.is_choice = true;
    variants_ = group.parts.size();
  }
  terms_.push_back(std::move(group));
  return terms_.size() - 1;
}

std::optional<std::size_t> Constraint::parse_operand(std::string_view& text, int depth) {
  std::optional<std::size_t> term;
  if (take(text, "(")) {
    term = parse_group(text, ")", depth + 1);
  } else if (take(text, "[")) {
    term = parse_group(text, "]", depth + 1);
  } else if (const auto name = text.substr(0, text.find_first_of("&|,*()[] ")); !name.empty()) {
    text.remove_prefix(name.size());
    term = terms_.size();
    terms_.push_back({.feature = std::string(name)});
  }
  if (!term || !take(text, "*")) return term;
  unsigned nodes = 0;
  const char* stop = std::from_chars(text.data(), text.data() + text.size(), nodes).ptr;
  if (nodes == 0) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(stop - text.data()));
  terms_[*term].is_counted = true;
  quotas_.push_back({*term, nodes});
  return term;
}

bool Constraint::admits(const Features& features, std::size_t variant) const {
  return terms_.empty() || holds(terms_.back(), features, variant);
}

bool Constraint::holds(const Term& term, const Features& features, std::size_t variant) const {
  if (term.parts.empty()) return std::find(features.begin(), features.end(), term.feature) != features.end();
  if (term.is_choice) return holds(terms_[term.parts[variant]], features, variant);
  bool truth = true;
  for (const std::size_t position : term.parts) {
    const Term& part = terms_[position];
    const bool here = part.is_counted || holds(part, features, variant);
    truth = part.after_or ? truth || here : truth && here;
  }
  return truth;
}

}  // namespace stint::sizing
