#include "stint/data/toml.hpp"

// Some malformed input, such as `[=a]`, trips an assertion just before toml++ would report it.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>

#include "formats.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/base/utf8.hpp"
#include "toml_text.hpp"

namespace stint::data {
namespace {

/// Turns toml++'s lines and columns, which count characters, into byte offsets.
class Offsets {
 public:
  explicit Offsets(std::string_view text) : size_(text.size()) {
    std::size_t characters = 0;
    for (const char c : text) {
      if (continues_character(c)) {
        extra_bytes_.push_back(characters);
        continue;
      }
      ++characters;
      if (c == '\n') line_starts_.push_back(characters);
    }
  }

  std::size_t of(toml::source_position position) const {
    if (!position) return 0;
    if (position.line > line_starts_.size()) return size_;
    const std::size_t character = line_starts_[position.line - 1] + position.column - 1;
    const auto extra =
        std::upper_bound(extra_bytes_.begin(), extra_bytes_.end(), character) - extra_bytes_.begin();
    return std::min(size_, character + static_cast<std::size_t>(extra));
  }

  Span of(const toml::source_region& region) const {
    return {of(region.begin), std::max(of(region.begin), of(region.end))};
  }

 private:
  std::size_t size_;
  std::vector<std::size_t> line_starts_{0};  ///< In characters.
  /// For each byte that continues a character, how many characters have begun before it.
  std::vector<std::size_t> extra_bytes_;
};

/// Only a workflow keeps source positions, which take more memory than the values. In `cells`, numbers are
/// cells.
enum class Purpose { workflow, data, cells };

class Converter {
 public:
  Converter(const SourceFile& source, Purpose purpose) : source_(source), purpose_(purpose) {}

  TomlNode convert(const toml::node& from, std::size_t depth) const {
    TomlNode node{.kind = TomlNode::Kind::scalar, .span = offsets_.of(from.source())};
    check_depth(source_, text_of(node.span), depth);
    if (const auto* table = from.as_table()) {
      node.kind = TomlNode::Kind::table;
      node.children.reserve(table->size());
      for (const auto& [key, value] : *table) {
        TomlNode& child = node.children.emplace_back(convert(value, depth + 1));
        child.key = key.str();
        child.key_span = key_span(offsets_.of(key.source().begin), child.key);
      }
      std::ranges::sort(node.children, {}, [](const TomlNode& child) { return child.key_span.begin; });
    } else if (const auto* array = from.as_array(); array != nullptr && purpose_ != Purpose::workflow) {
      expr::List items;
      items.reserve(array->size());
      for (const toml::node& item : *array) items.push_back(convert(item, depth + 1).to_value());
      node.scalar = Value::list(std::move(items));
    } else if (array != nullptr) {
      node.kind = TomlNode::Kind::array;
      for (const toml::node& item : *array) node.children.push_back(convert(item, depth + 1));
    } else {
      if (from.is_string()) node.span.end = end_of_string(source_.text, node.span.begin);
      node.scalar = scalar(from, node.span);
    }
    return node;
  }

 private:
  std::string_view text_of(Span span) const {
    return std::string_view(source_.text).substr(span.begin, span.end - span.begin);
  }

  Span key_span(std::size_t begin, std::string_view key) const {
    const bool is_quoted = source_.text[begin] == '"' || source_.text[begin] == '\'';
    return {begin, is_quoted ? end_of_string(source_.text, begin)
                             : std::min(begin + key.size(), source_.text.size())};
  }

  Value scalar(const toml::node& from, Span span) const {
    if (const auto* text = from.as_string()) return Value::text(text->get());
    if (purpose_ == Purpose::cells && parse_number(text_of(span)))
      return Value::cell(std::string(text_of(span)));
    if (const auto* whole = from.as_integer()) return number_spelt(std::to_string(whole->get()));
    if (from.is_floating_point()) {
      std::string spelling(text_of(span).substr(text_of(span).starts_with('+') ? 1 : 0));
      std::erase(spelling, '_');
      return number_spelt(spelling);
    }
    if (const auto* truth = from.as_boolean()) return Value::boolean(truth->get());
    const std::string_view rest = std::string_view(source_.text).substr(span.begin);
    return Value::text(std::string(trim(rest.substr(0, rest.find_first_of(",]}#\n")))));
  }

  const SourceFile& source_;
  Purpose purpose_;
  Offsets offsets_{source_.text};
};

TomlNode parse_for(Purpose purpose, const SourceFile& source) {
  std::string text = source.text;
  blank_code_fence(text);
  screen_toml(source, text);
  // Without a final line end, toml++ gives the last value's end one column early.
  text = with_plain_blanks(text) + '\n';
  try {
    return Converter(source, purpose).convert(toml::parse(text), 0);
  } catch (const toml::parse_error& error) {
    const std::size_t offset = Offsets(source.text).of(error.source().begin);
    throw DiagnosticError(explain_toml_error(source, offset, error.description()));
  }
}

}  // namespace

const TomlNode* TomlNode::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &TomlNode::key);
  return kind != Kind::table || found == children.end() ? nullptr : &*found;
}

Value TomlNode::to_value() const {
  if (kind == Kind::scalar) return scalar;
  if (kind == Kind::array) {
    expr::List items;
    for (const TomlNode& child : children) items.push_back(child.to_value());
    return Value::list(std::move(items));
  }
  expr::Table fields;
  for (const TomlNode& child : children) fields.set(child.key, child.to_value());
  return Value::table(std::move(fields));
}

Value read_toml(const Input& input, bool as_cells) {
  refuse_garbled(input);
  return parse_for(as_cells ? Purpose::cells : Purpose::data, input).to_value();
}

SourceFile decode_toml(std::string_view name, std::string_view bytes) {
  const Input input(name, bytes);
  refuse_garbled(input);
  return {input.name, input.text};
}

TomlNode parse_toml(const SourceFile& source) { return parse_for(Purpose::workflow, source); }

}  // namespace stint::data
