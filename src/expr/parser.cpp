// The three kinds of text that hold expressions: an expression alone, a template and a loop.
#include <fmt/core.h>

#include <algorithm>

#include "grammar.hpp"
#include "stint/base/text.hpp"

namespace stint::expr {
namespace {

constexpr std::string_view hint_for_braces = R"(for a literal `{{`, write `{{ "{{" }}`)";

Span locate_span(Span span, const Locator& locate) {
  return locate ? Span{locate(span.begin), locate(span.end)} : span;
}

/// Moves spans into the file, and ties each comprehension's variable to its uses.
void finish(Node& node, const Locator& locate, std::vector<std::string>& locals) {
  node.span = locate_span(node.span, locate);
  const auto local = std::find(locals.rbegin(), locals.rend(), node.name);
  if (node.kind == Node::Kind::name && local != locals.rend()) {
    node.kind = Node::Kind::local;
    node.binding.index = static_cast<std::uint32_t>(locals.rend() - local - 1);
  }
  const bool binds = node.kind == Node::Kind::comprehension;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    if (binds && i == 1) locals.push_back(node.name);
    finish(node.children[i], locate, locals);
  }
  if (binds) locals.pop_back();
}

void finish(Node& node, const Locator& locate) {
  std::vector<std::string> locals;
  finish(node, locate, locals);
}

template <class Parse>
auto locating_errors(const Locator& locate, Parse parse) {
  try {
    return parse();
  } catch (ExprError& error) {
    error.span = locate_span(error.span, locate);
    throw;
  }
}

/// Reads the hole that opens at `offset`, and moves `offset` past it.
Node read_hole(std::string_view text, std::size_t& offset) {
  const std::string_view inside = text.substr(offset + 2);
  if (!contains(inside, "}}"))
    throw ExprError({offset, offset + 2}, "this `{{` is never closed", std::string(hint_for_braces));
  try {
    Tokens tokens(text, offset + 2);
    Node hole = read_expression(tokens);
    offset = tokens.token().span.begin;
    if (!text.substr(offset).starts_with("}}")) tokens.unexpected("`}}`");
    offset += 2;
    return hole;
  } catch (const ExprError& error) {
    // Docker's `{{.Id}}` and awk's `{{print $1}}` have no space after the braces, unlike a mistyped hole.
    if (inside.starts_with(' ') && !trim(inside).starts_with('.')) throw;
    throw ExprError(error.span, error.what(), fmt::format("{}; or, {}", error.hint(), hint_for_braces));
  }
}

/// Jinja's `{% if %}` would otherwise reach the program as words.
void refuse_statements(std::string_view text, Span literal) {
  text = text.substr(0, literal.end);
  for (std::size_t open = literal.begin; (open = text.find("{%", open)) != std::string_view::npos;
       open += 2) {
    const std::size_t begin = std::min(text.find_first_not_of("- ", open + 2), text.size());
    const std::string_view start = text.substr(begin, 4);
    if (!start.starts_with("if ") && start != "for " && start != "set " && !start.starts_with("raw"))
      continue;
    throw ExprError(
        {open, open + 2}, "a template has no `{% %}` statements",
        R"(write `{{ ['--flag'] if condition else [] }}` or `{{ [f for x in list] }}`; for a literal `{%`, write `{{ "{%" }}`)");
  }
}

/// Whether the hole is only an escape, such as `{{ '{{' }}`.
bool is_escape(const Node& hole) {
  return hole.value.is(Value::Kind::text) && (hole.value.as_text() == "{{" || hole.value.as_text() == "{%");
}

}  // namespace

Node parse_expression(std::string_view text, const Locator& locate) {
  return locating_errors(locate, [&] {
    Tokens tokens(text, 0);
    Node node = read_expression(tokens);
    tokens.expect_end();
    finish(node, locate);
    return node;
  });
}

Template parse_template(std::string_view text, const Locator& locate) {
  return locating_errors(locate, [&] {
    Template result{.span = locate_span({0, text.size()}, locate)};
    std::size_t offset = 0;
    while (offset < text.size()) {
      std::size_t open = std::min(text.find("{{", offset), text.size());
      // In `${{{ x }}}` and `{{{ a }}..{{ b }}}`, the first brace is the shell's.
      while (text.substr(open).starts_with("{{{")) ++open;
      refuse_statements(text, {offset, open});
      result.literals.back() += text.substr(offset, open - offset);
      offset = open;
      if (offset == text.size()) break;
      Node hole = read_hole(text, offset);
      if (is_escape(hole)) {
        result.literals.back() += hole.value.as_text();
        continue;
      }
      finish(hole, locate);
      result.holes.push_back(std::move(hole));
      result.literals.emplace_back();
    }
    return result;
  });
}

Loop parse_loop(std::string_view text, const Locator& locate) {
  return locating_errors(locate, [&] {
    Tokens tokens(text, 0);
    Loop loop{.variable_span = locate_span(tokens.token().span, locate)};
    loop.variable =
        read_loop_variable(tokens, "a loop is written `NAME in LIST`, or `NAME in LIST by LABEL`");
    loop.items = read_expression(tokens);
    if (tokens.accept("by")) loop.label = read_expression(tokens);
    if (tokens.at(",") || tokens.at("for"))
      tokens.unexpected("the end of the loop", R"(several loops are a list: `["a in xs", "b in ys"]`)");
    tokens.expect_end();
    finish(loop.items, locate);
    if (loop.label) finish(*loop.label, locate);
    return loop;
  });
}

}  // namespace stint::expr
