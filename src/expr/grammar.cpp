#include "grammar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "functions.hpp"
#include "habits.hpp"
#include "stint/base/text.hpp"
#include "stint/expr/selector_key.hpp"

namespace stint::expr {
namespace {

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
Node make(Node::Kind kind, Span span, Children... children) {
  Node node{.kind = kind, .span = span};
  (adopt(node, std::move(children)), ...);
  return node;
}

/// Recursive descent, with Python's precedence.
class Grammar {
 public:
  explicit Grammar(Tokens& tokens) : in_(tokens) {}

  Node expression() {
    const Nesting nesting(*this);
    const std::size_t begin = in_.token().span.begin;
    Node value = disjunction();
    if (!in_.accept("if")) return value;
    Node condition = disjunction();
    in_.expect("else",
               "a choice is written `a if condition else b`, and a filter `[x for x in list if condition]`");
    Node otherwise = expression();
    return make(Node::Kind::conditional, in_.since(begin), std::move(condition), std::move(value),
                std::move(otherwise));
  }

 private:
  class Nesting {
   public:
    explicit Nesting(Grammar& grammar) : depth_(grammar.depth_) {
      if (depth_++ > deepest_expression) refuse_depth(grammar.in_.token().span);
    }
    Nesting(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    std::size_t& depth_;
  };

  std::optional<Operator> accept_operator(Operator first, Operator last) {
    for (auto op = static_cast<std::size_t>(first); op <= static_cast<std::size_t>(last); ++op) {
      if (in_.accept(operator_symbols.at(op))) return static_cast<Operator>(op);
    }
    return std::nullopt;
  }

  Node binary(Operator op, std::size_t begin, Node left, Node right) const {
    Node node = make(Node::Kind::binary, in_.since(begin), std::move(left), std::move(right));
    node.op = op;
    return node;
  }

  Node chain(std::string_view word, Node::Kind kind, Node (Grammar::*operand)()) {
    const std::size_t begin = in_.token().span.begin;
    Node left = (this->*operand)();
    while (in_.accept(word)) {
      Node right = (this->*operand)();
      left = make(kind, in_.since(begin), std::move(left), std::move(right));
    }
    return left;
  }

  Node chain(Operator first, Operator last, Node (Grammar::*operand)()) {
    const std::size_t begin = in_.token().span.begin;
    Node left = (this->*operand)();
    while (const auto op = accept_operator(first, last)) {
      Node right = (this->*operand)();
      left = binary(*op, begin, std::move(left), std::move(right));
    }
    return left;
  }

  Node prefixed(Node::Kind kind, Node (Grammar::*operand)()) {
    const Nesting nesting(*this);
    const std::size_t begin = in_.advance().span.begin;
    Node inner = (this->*operand)();
    return make(kind, in_.since(begin), std::move(inner));
  }

  Node disjunction() { return chain("or", Node::Kind::logical_or, &Grammar::conjunction); }
  Node conjunction() { return chain("and", Node::Kind::logical_and, &Grammar::negation); }
  Node negation() {
    return in_.at("not") ? prefixed(Node::Kind::logical_not, &Grammar::negation) : comparison();
  }

  std::optional<Operator> accept_comparison() {
    if (!in_.accept("not")) return accept_operator(Operator::equal, Operator::in);
    in_.expect("in", "write `a not in b`");
    return Operator::not_in;
  }

  Node comparison() {
    const std::size_t begin = in_.token().span.begin;
    Node left = sum();
    const auto op = accept_comparison();
    if (!op) return left;
    Node right = sum();
    const Span next = in_.token().span;
    if (accept_comparison())
      throw ExprError(next, "comparisons cannot be chained", "write `a < b and b < c`");
    return binary(*op, begin, std::move(left), std::move(right));
  }

  Node sum() { return chain(Operator::add, Operator::subtract, &Grammar::product); }
  Node product() { return chain(Operator::multiply, Operator::remainder, &Grammar::signed_power); }

  Node signed_power() {
    if (in_.at("-")) return prefixed(Node::Kind::negate, &Grammar::signed_power);
    const std::size_t begin = in_.token().span.begin;
    Node base = fallback();
    if (!in_.accept("**")) return base;
    const Nesting nesting(*this);
    Node exponent = signed_power();
    return binary(Operator::power, begin, std::move(base), std::move(exponent));
  }

  Node fallback() {
    const std::size_t begin = in_.token().span.begin;
    Node left = path();
    if (!in_.accept("??")) return left;
    const Nesting nesting(*this);
    Node right = in_.at("-") ? prefixed(Node::Kind::negate, &Grammar::fallback) : fallback();
    return make(Node::Kind::coalesce, in_.since(begin), std::move(left), std::move(right));
  }

  Node path() {
    const std::size_t begin = in_.token().span.begin;
    Node target = primary();
    while (true) {
      if (in_.accept(".")) {
        const Token field = field_after_dot();
        if (in_.at("(")) throw ExprError(field.span, "values have no methods", hint_for_method(field.text));
        target = make(Node::Kind::field, in_.since(begin), std::move(target));
        target.name = field.text;
      } else if (in_.accept("[")) {
        auto step = dotted_name(target);
        target = step && at_selector() ? selector(std::move(*step)) : subscript(std::move(target));
        in_.expect("]");
        target.span = in_.since(begin);
      } else {
        return target;
      }
    }
  }

  Token field_after_dot() {
    if (in_.token().kind == Token::Kind::word) return in_.advance();
    in_.unexpected(
        "the name of a field",
        in_.token().value.is(Value::Kind::text)
            ? fmt::format("a name in quotes takes brackets and no dot: `[{}]`", printable(in_.token().text))
            : "");
  }

  /// Whether `]` or `a.b['c'] =` comes next.
  bool at_selector() const {
    if (in_.token().kind != Token::Kind::word) return in_.at("]");
    Tokens ahead = in_;
    ahead.advance();
    while (ahead.at(".") || ahead.at("[")) {
      const bool has_brackets = ahead.advance().text == "[";
      ahead.advance();
      if (has_brackets && !ahead.accept("]")) return false;
    }
    return ahead.at("=");
  }

  std::string selector_key(std::string_view hint) {
    std::string key = in_.expect_name(hint);
    while (true) {
      if (in_.accept(".")) {
        add_field_to_key(key, field_after_dot().text);
      } else if (in_.accept("[")) {
        if (!in_.token().value.is(Value::Kind::text)) {
          in_.unexpected("the name of a field, in quotes",
                         "to match on anything else, write `[t for t in step[] if condition]`");
        }
        add_field_to_key(key, in_.advance().value.as_text());
        in_.expect("]");
      } else {
        return key;
      }
    }
  }

  Node selector(std::string name) {
    const std::string hint = "a selector is written `step[variable = value, ...]`";
    Node step{.kind = Node::Kind::select, .name = std::move(name)};
    while (!in_.at("]")) {
      step.keys.push_back(selector_key(hint));
      in_.expect("=", hint);
      adopt(step, expression());
      if (!in_.accept(",")) break;
    }
    return step;
  }

  Node subscript(Node target) {
    const Node unbounded = literal(Value::boolean(false), in_.token().span);
    Node first = in_.at(":") ? unbounded : expression();
    if (!in_.accept(":")) return make(Node::Kind::index, {}, std::move(target), std::move(first));
    Node last = in_.at("]") || in_.at(":") ? unbounded : expression();
    Node slice = make(Node::Kind::slice, {}, std::move(target), std::move(first), std::move(last));
    if (in_.accept(":") && !in_.at("]")) adopt(slice, expression());
    return slice;
  }

  Node primary() {
    const std::size_t begin = in_.token().span.begin;
    if (in_.token().kind == Token::Kind::literal) {
      Token token = in_.advance();
      return literal(std::move(token.value), token.span);
    }
    if (in_.accept("true") || in_.accept("True")) return literal(Value::boolean(true), in_.since(begin));
    if (in_.accept("false") || in_.accept("False")) return literal(Value::boolean(false), in_.since(begin));
    if (in_.accept("(")) return parenthesised(begin);
    if (in_.accept("[")) return items(begin, "]");
    if (in_.accept("{")) return table(begin);
    if (in_.token().kind != Token::Kind::word || is_keyword(in_.token().text)) in_.unexpected("a value");
    const Token word = in_.advance();
    if (in_.accept("(")) return call(word);
    if (word.text == "f" && in_.token().value.is(Value::Kind::text)) {
      throw ExprError({begin, in_.token().span.end}, "there are no f-strings",
                      std::string(hint_for_formatting));
    }
    return {.kind = Node::Kind::name, .span = word.span, .name = std::string(word.text)};
  }

  /// What Python calls a tuple is a list.
  Node parenthesised(std::size_t begin) {
    Node first = expression();
    if (in_.accept(",")) return items(begin, ")", make(Node::Kind::list, {}, std::move(first)));
    if (in_.at("for")) first = comprehension(std::move(first));
    in_.expect(")");
    return first;
  }

  /// A list or a comprehension, up to and with `closer`.
  Node items(std::size_t begin, std::string_view closer, Node list = {.kind = Node::Kind::list}) {
    while (!in_.at(closer)) {
      Node item = expression();
      if (list.children.empty() && in_.at("for")) {
        list = comprehension(std::move(item));
        break;
      }
      adopt(list, std::move(item));
      if (!in_.accept(",")) break;
    }
    const bool names_argument = closer == ")" && in_.at("=");
    in_.expect(closer, names_argument ? "arguments have no names, as in `sorted(list, 'field')` or "
                                        "`read(path, {header: false})`; `==` compares"
                                      : "");
    list.span = in_.since(begin);
    return list;
  }

  Node comprehension(Node item) {
    const Nesting nesting(*this);
    const std::size_t begin = in_.advance().span.begin;
    std::string variable = read_loop_variable(in_, "write `[f for x in list if condition]`");
    Node list = disjunction();
    Node condition = in_.accept("if") ? disjunction() : literal(Value::boolean(true), list.span);
    const bool has_inner_loop = in_.at("for");
    if (has_inner_loop) item = comprehension(std::move(item));
    Node node = make(Node::Kind::comprehension, in_.since(begin), std::move(list), std::move(condition),
                     std::move(item));
    node.name = std::move(variable);
    if (has_inner_loop) node.op = Operator::add;
    return node;
  }

  Node table(std::size_t begin) {
    Node node{.kind = Node::Kind::table};
    while (!in_.at("}")) {
      const bool quoted = in_.token().value.is(Value::Kind::text);
      if (!quoted && in_.token().kind != Token::Kind::word) in_.unexpected("the name of a field");
      const Token key = in_.advance();
      if (!in_.accept("=")) in_.expect(":", "a table is written `{a = 1}` or `{\"a\": 1}`");
      node.keys.push_back(quoted ? key.value.as_text() : std::string(key.text));
      adopt(node, expression());
      if (!in_.accept(",")) break;
    }
    in_.expect("}");
    node.span = in_.since(begin);
    return node;
  }

  Node call(const Token& word) {
    const Function* function = find_function(word.text);
    if (function == nullptr) {
      throw ExprError(word.span, fmt::format("there is no function `{}`", word.text),
                      hint_for_function(word.text));
    }
    Node node = items(word.span.begin, ")");
    if (node.kind == Node::Kind::comprehension) node = make(Node::Kind::list, node.span, Node(node));
    node.kind = Node::Kind::call;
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

  Tokens& in_;
  std::size_t depth_ = 0;
};

}  // namespace

Node literal(Value value, Span span) { return {.span = span, .value = std::move(value)}; }

std::optional<std::string> dotted_name(const Node& node) {
  if (node.kind == Node::Kind::name) return node.name;
  auto name = node.kind == Node::Kind::field ? dotted_name(node.children[0]) : std::nullopt;
  if (name) (*name += '.') += node.name;
  return name;
}

bool is_keyword(std::string_view word) {
  static constexpr std::array<std::string_view, 11> keywords{"and", "or",   "not",   "in",   "if",   "else",
                                                             "for", "true", "false", "True", "False"};
  return std::find(keywords.begin(), keywords.end(), word) != keywords.end();
}

std::string_view symbol_of(Operator op) { return operator_symbols.at(static_cast<std::size_t>(op)); }

Node read_expression(Tokens& tokens) { return Grammar(tokens).expression(); }

std::string read_loop_variable(Tokens& tokens, std::string_view hint) {
  std::string variable = tokens.expect_name(tokens.at("(") ? hint_for_pairs : hint);
  tokens.expect("in", tokens.at(",") ? hint_for_pairs : hint);
  return variable;
}

}  // namespace stint::expr
