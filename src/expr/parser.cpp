#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "functions.hpp"
#include "lexer.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"

namespace stint::expr {
namespace {

using Kind = Node::Kind;

// In the order of Operator.
constexpr std::array<std::string_view, 15> operator_symbols{
    "+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "in", "not in"};

[[noreturn]] void refuse_depth(Span span) {
  throw ExprError(span, fmt::format("this expression nests more than {} deep", deepest_expression),
                  "split it up with `let`");
}

void adopt(Node& parent, Node child) {
  parent.height = std::max<std::uint16_t>(parent.height, child.height + 1);
  if (parent.height > deepest_expression) refuse_depth(child.span);
  parent.children.push_back(std::move(child));
}

template <class... Children>
Node make(Kind kind, Span span, Children... children) {
  Node node{.kind = kind, .span = span};
  (adopt(node, std::move(children)), ...);
  return node;
}

/// Recursive descent, with Python's precedence. Spans are in the parsed text until `finish`.
class Parser {
 public:
  Parser(std::string_view text, std::size_t offset) : lexer_(text, offset), token_(lexer_.next()) {}

  Node expression() {
    const Nesting nesting(*this);
    const std::size_t begin = token_.span.begin;
    Node value = disjunction();
    if (!accept("if")) return value;
    Node condition = disjunction();
    expect("else", "a choice is written `a if condition else b`");
    Node otherwise = expression();
    return make(Kind::conditional, since(begin), std::move(condition), std::move(value),
                std::move(otherwise));
  }

  const Token& token() const { return token_; }
  bool at(std::string_view text) const { return token_.kind != Token::Kind::literal && token_.text == text; }

  bool accept(std::string_view text) {
    if (!at(text)) return false;
    advance();
    return true;
  }

  void expect(std::string_view text, std::string hint) {
    if (!accept(text)) unexpected(fmt::format("`{}`", text), std::move(hint));
  }

  std::string name(std::string hint) {
    if (token_.kind != Token::Kind::word || is_keyword(token_.text)) unexpected("a name", std::move(hint));
    return std::string(advance().text);
  }

  void expect_end() {
    if (token_.kind != Token::Kind::end) unexpected("an operator", "");
  }

  [[noreturn]] void unexpected(std::string_view wanted, std::string hint) const {
    if (at("=")) hint = "to compare, write `==`";
    if (at("{") && hint.empty()) hint = "this key takes an expression, which needs no `{{ }}`";
    if (hint.empty() && (size_unit(token_.text) || duration_unit(token_.text)))
      hint = "write a unit with no space, as in `4G`";
    if (hint.empty()) hint = "expressions look like Python's: `a.b * 2`, `x if c else y`, `'text'`";
    throw ExprError(token_.span,
                    token_.kind == Token::Kind::end
                        ? fmt::format("expected {}, but the expression ends here", wanted)
                        : fmt::format("expected {}, but found `{}`", wanted, printable(token_.text, 40)),
                    std::move(hint));
  }

 private:
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : depth_(parser.depth_) {
      if (++depth_ > deepest_expression) refuse_depth(parser.token_.span);
    }
    Nesting(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    std::size_t& depth_;
  };

  Token advance() {
    previous_end_ = token_.span.end;
    return std::exchange(token_, lexer_.next());
  }
  Span since(std::size_t begin) const { return {begin, previous_end_}; }

  std::optional<Operator> accept_operator(Operator first, Operator last) {
    for (auto op = static_cast<std::size_t>(first); op <= static_cast<std::size_t>(last); ++op) {
      if (accept(operator_symbols.at(op))) return static_cast<Operator>(op);
    }
    return std::nullopt;
  }

  Node binary(Operator op, std::size_t begin, Node left, Node right) const {
    Node node = make(Kind::binary, since(begin), std::move(left), std::move(right));
    node.op = op;
    return node;
  }

  Node chain(std::string_view word, Kind kind, Node (Parser::*operand)()) {
    const std::size_t begin = token_.span.begin;
    Node left = (this->*operand)();
    while (accept(word)) {
      Node right = (this->*operand)();
      left = make(kind, since(begin), std::move(left), std::move(right));
    }
    return left;
  }

  Node chain(Operator first, Operator last, Node (Parser::*operand)()) {
    const std::size_t begin = token_.span.begin;
    Node left = (this->*operand)();
    while (const auto op = accept_operator(first, last)) {
      Node right = (this->*operand)();
      left = binary(*op, begin, std::move(left), std::move(right));
    }
    return left;
  }

  Node prefixed(Kind kind, Node (Parser::*operand)()) {
    const Nesting nesting(*this);
    const std::size_t begin = advance().span.begin;
    Node inner = (this->*operand)();
    return make(kind, since(begin), std::move(inner));
  }

  Node disjunction() { return chain("or", Kind::logical_or, &Parser::conjunction); }
  Node conjunction() { return chain("and", Kind::logical_and, &Parser::negation); }
  Node negation() { return at("not") ? prefixed(Kind::logical_not, &Parser::negation) : comparison(); }

  std::optional<Operator> accept_comparison() {
    if (!accept("not")) return accept_operator(Operator::equal, Operator::in);
    expect("in", "write `a not in b`");
    return Operator::not_in;
  }

  Node comparison() {
    const std::size_t begin = token_.span.begin;
    Node left = sum();
    const auto op = accept_comparison();
    if (!op) return left;
    Node right = sum();
    const Span next = token_.span;
    if (accept_comparison())
      throw ExprError(next, "comparisons cannot be chained", "write `a < b and b < c`");
    return binary(*op, begin, std::move(left), std::move(right));
  }

  Node sum() { return chain(Operator::add, Operator::subtract, &Parser::product); }
  Node product() { return chain(Operator::multiply, Operator::remainder, &Parser::signed_power); }

  Node signed_power() {
    if (at("-")) return prefixed(Kind::negate, &Parser::signed_power);
    const std::size_t begin = token_.span.begin;
    Node base = fallback();
    if (!accept("**")) return base;
    const Nesting nesting(*this);
    Node exponent = signed_power();
    return binary(Operator::power, begin, std::move(base), std::move(exponent));
  }

  Node fallback() {
    const Nesting nesting(*this);
    const std::size_t begin = token_.span.begin;
    Node left = path();
    if (!accept("??")) return left;
    Node right = at("-") ? prefixed(Kind::negate, &Parser::fallback) : fallback();
    return make(Kind::coalesce, since(begin), std::move(left), std::move(right));
  }

  Node path() {
    const std::size_t begin = token_.span.begin;
    Node target = primary();
    while (true) {
      if (accept(".")) {
        if (token_.kind != Token::Kind::word)
          unexpected("the name of a field", "write `a.b`, or `a[\"b c\"]`");
        const Token field = advance();
        if (at("(")) {
          throw ExprError(field.span, "values have no methods",
                          fmt::format("write `{}(value, ...)`", field.text));
        }
        target = make(Kind::field, since(begin), std::move(target));
        target.name = field.text;
      } else if (accept("[")) {
        target = target.kind == Kind::name && at_selector() ? selector(std::move(target))
                                                            : subscript(std::move(target));
        expect("]", "");
        target.span = since(begin);
      } else {
        return target;
      }
    }
  }

  /// Whether `]` or `a.b =` comes next.
  bool at_selector() const {
    if (token_.kind != Token::Kind::word) return at("]");
    Lexer ahead = lexer_;
    Token next = ahead.next();
    while (next.text == "." && ahead.next().kind == Token::Kind::word) next = ahead.next();
    return next.text == "=";
  }

  Node selector(Node step) {
    const std::string hint = "a selector is written `step[variable = value, ...]`";
    step.kind = Kind::select;
    while (!at("]")) {
      std::string key = name(hint);
      while (accept(".")) key += "." + std::string(advance().text);
      expect("=", hint);
      step.keys.push_back(std::move(key));
      adopt(step, expression());
      if (!accept(",")) break;
    }
    return step;
  }

  Node subscript(Node target) {
    const Node unbounded = literal(Value::boolean(false), token_.span);
    Node first = at(":") ? unbounded : expression();
    if (!accept(":")) return make(Kind::index, {}, std::move(target), std::move(first));
    Node last = at("]") ? unbounded : expression();
    return make(Kind::slice, {}, std::move(target), std::move(first), std::move(last));
  }

  Node primary() {
    const std::size_t begin = token_.span.begin;
    if (token_.kind == Token::Kind::literal) {
      Token token = advance();
      return literal(std::move(token.value), token.span);
    }
    if (accept("true") || accept("True")) return literal(Value::boolean(true), since(begin));
    if (accept("false") || accept("False")) return literal(Value::boolean(false), since(begin));
    if (accept("(")) {
      Node inner = expression();
      expect(")", "");
      return inner;
    }
    if (accept("[")) return items(begin, "]");
    if (accept("{")) return table(begin);
    if (token_.kind != Token::Kind::word || is_keyword(token_.text)) unexpected("a value", "");
    const Token word = advance();
    if (accept("(")) return call(word);
    return {.kind = Kind::name, .span = word.span, .name = std::string(word.text)};
  }

  /// A list or a comprehension, up to and with `closer`.
  Node items(std::size_t begin, std::string_view closer) {
    Node list{.kind = Kind::list};
    while (!at(closer)) {
      Node item = expression();
      if (list.children.empty() && at("for")) {
        list = comprehension(std::move(item));
        break;
      }
      adopt(list, std::move(item));
      if (!accept(",")) break;
    }
    expect(closer, "");
    list.span = since(begin);
    return list;
  }

  Node comprehension(Node item) {
    const Nesting nesting(*this);
    const std::string hint = "write `[f for x in list if condition]`";
    const std::size_t begin = advance().span.begin;
    std::string variable = name(hint);
    expect("in", hint);
    Node list = disjunction();
    Node condition = accept("if") ? disjunction() : literal(Value::boolean(true), list.span);
    const bool has_inner_loop = at("for");
    if (has_inner_loop) item = comprehension(std::move(item));
    Node node =
        make(Kind::comprehension, since(begin), std::move(list), std::move(condition), std::move(item));
    node.name = std::move(variable);
    if (has_inner_loop) node.op = Operator::add;
    return node;
  }

  Node table(std::size_t begin) {
    Node node{.kind = Kind::table};
    while (!at("}")) {
      const bool quoted = token_.value.is(Value::Kind::text);
      if (!quoted && token_.kind != Token::Kind::word) unexpected("the name of a field", "");
      const Token key = advance();
      if (!accept("=")) expect(":", "a table is written `{a = 1}` or `{\"a\": 1}`");
      node.keys.push_back(quoted ? key.value.as_text() : std::string(key.text));
      adopt(node, expression());
      if (!accept(",")) break;
    }
    expect("}", "");
    node.span = since(begin);
    return node;
  }

  Node call(const Token& word) {
    const Function* function = find_function(word.text);
    if (function == nullptr) {
      throw ExprError(word.span, fmt::format("there is no function `{}`", word.text),
                      suggest(word.text, function_names(), "the functions include"));
    }
    Node node = items(word.span.begin, ")");
    if (node.kind == Kind::comprehension) node = make(Kind::list, node.span, Node(node));
    node.kind = Kind::call;
    node.function = function;
    const std::size_t given = node.children.size();
    if (given < function->fewest_arguments || given > function->most_arguments) {
      const bool too_few = given < function->fewest_arguments;
      throw ExprError(node.span, fmt::format("`{}` cannot take {}", word.text, count_of(given, "argument")),
                      fmt::format("it takes {} {}", too_few ? "at least" : "at most",
                                  too_few ? function->fewest_arguments : function->most_arguments));
    }
    return node;
  }

  Lexer lexer_;
  Token token_;
  std::size_t previous_end_ = 0;
  std::size_t depth_ = 0;
};

Span locate_span(Span span, const Locator& locate) {
  return locate ? Span{locate(span.begin), locate(span.end)} : span;
}

/// Moves spans into the file, and ties each comprehension's variable to its uses.
void finish(Node& node, const Locator& locate, std::vector<std::string>& locals) {
  node.span = locate_span(node.span, locate);
  const auto local = std::find(locals.rbegin(), locals.rend(), node.name);
  if (node.kind == Kind::name && local != locals.rend()) {
    node.kind = Kind::local;
    node.binding.index = static_cast<std::uint32_t>(locals.rend() - local - 1);
  }
  const bool binds = node.kind == Kind::comprehension;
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

}  // namespace

Node literal(Value value, Span span) { return {.span = span, .value = std::move(value)}; }

bool is_keyword(std::string_view word) {
  static constexpr std::array<std::string_view, 11> keywords{"and", "or",   "not",   "in",   "if",   "else",
                                                             "for", "true", "false", "True", "False"};
  return std::find(keywords.begin(), keywords.end(), word) != keywords.end();
}

std::string_view symbol_of(Operator op) { return operator_symbols.at(static_cast<std::size_t>(op)); }

Node parse_expression(std::string_view text, const Locator& locate) {
  return locating_errors(locate, [&] {
    Parser parser(text, 0);
    Node node = parser.expression();
    parser.expect_end();
    finish(node, locate);
    return node;
  });
}

Template parse_template(std::string_view text, const Locator& locate) {
  return locating_errors(locate, [&] {
    Template result{.span = locate_span({0, text.size()}, locate)};
    std::size_t offset = 0;
    for (std::size_t open = 0; (open = text.find("{{", offset)) != std::string_view::npos;) {
      // In `${{{ x }}}` and `{{{ a }}..{{ b }}}`, the first brace is the shell's.
      while (text.substr(open).starts_with("{{{")) ++open;
      const std::string hint = "for a literal `{{`, write `{{ \"{{\" }}`";
      if (text.find("}}", open) == std::string_view::npos)
        throw ExprError({open, open + 2}, "this `{{` is never closed", hint);
      result.literals.back() += text.substr(offset, open - offset);
      Parser parser(text, open + 2);
      Node hole = parser.expression();
      offset = parser.token().span.begin;
      if (!text.substr(offset).starts_with("}}")) parser.unexpected("`}}`", hint);
      offset += 2;
      if (hole.value.is(Value::Kind::text) && hole.value.as_text() == "{{") {
        result.literals.back() += "{{";
        continue;
      }
      finish(hole, locate);
      result.holes.push_back(std::move(hole));
      result.literals.emplace_back();
    }
    result.literals.back() += text.substr(offset);
    return result;
  });
}

Loop parse_loop(std::string_view text, const Locator& locate) {
  return locating_errors(locate, [&] {
    const std::string hint = "a loop is written `NAME in LIST`, or `NAME in LIST by LABEL`";
    Parser parser(text, 0);
    Loop loop{.variable_span = locate_span(parser.token().span, locate)};
    loop.variable = parser.name(hint);
    parser.expect("in", hint);
    loop.items = parser.expression();
    if (parser.accept("by")) loop.label = parser.expression();
    parser.expect_end();
    finish(loop.items, locate);
    if (loop.label) finish(*loop.label, locate);
    return loop;
  });
}

}  // namespace stint::expr
