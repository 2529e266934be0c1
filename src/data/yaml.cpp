#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <unordered_map>

#include "formats.hpp"
#include "stint/base/text.hpp"
#include "stint/base/utf8.hpp"
#include "stint/expr/readings.hpp"

namespace stint::data {
namespace {

constexpr std::string_view standard_tags = "tag:yaml.org,2002:";

std::string_view view(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

/// libyaml's events, one at a time.
class Events {
 public:
  explicit Events(const Input& input) : input_(input), rest_(input.text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(rest_.data()), rest_.size());
  }
  Events(const Events&) = delete;
  ~Events() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  /// The event lasts until the next call.
  const yaml_event_t& next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) refuse();
    return event_;
  }
  const yaml_event_t& current() const { return event_; }
  /// Where the current event starts.
  std::string_view where() { return text_from(event_.start_mark).substr(0, 1); }

 private:
  /// libyaml counts characters, and not bytes.
  std::string_view text_from(const yaml_mark_t& mark) {
    if (mark.index < characters_passed_) {
      rest_ = input_.text;
      characters_passed_ = 0;
    }
    for (; characters_passed_ < mark.index; ++characters_passed_)
      rest_.remove_prefix(first_character(rest_).size());
    return rest_;
  }

  [[noreturn]] void refuse() {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    const std::string_view text = input_.text;
    const std::string_view rest = parser_.error == YAML_READER_ERROR ? text.substr(parser_.problem_offset)
                                                                     : text_from(parser_.problem_mark);
    std::string hint =
        "check the indentation, and put quotes around text that holds `: ` or starts with a symbol";
    if (rest.starts_with('\t')) hint = "indent with spaces, and not with tabs";
    const std::size_t odd_space =
        text.substr(0, text.find('\n', text.size() - rest.size())).rfind(no_break_space);
    if (odd_space != std::string_view::npos)
      hint = fmt::format("line {} has a no-break space; type an ordinary one",
                         diagnose(input_, {odd_space, odd_space}, {}).line);
    fail(input_, rest.substr(0, 1),
         fmt::format("this is not valid YAML: {}{}{}", parser_.problem, parser_.context == nullptr ? "" : " ",
                     parser_.context == nullptr ? "" : parser_.context),
         hint);
  }

  const Input& input_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::string_view rest_;
  std::size_t characters_passed_ = 0;
};

/// Refuses a file with too many values in a fraction of the time that making them would take.
void check_size(const Input& input) {
  Events events(input);
  std::vector<std::size_t> weights{0};  // Counted in halves, since a key and its value make one value.
  for (std::size_t halves = 0, cost = 0; events.next().type != YAML_STREAM_END_EVENT;) {
    const yaml_event_type_t type = events.current().type;
    if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT) {
      weights.pop_back();
      continue;
    }
    halves += weights.back();
    if (weights.back() == 1) cost += key_cost / 2;
    if (type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT) cost += list_cost;
    if (type == YAML_SEQUENCE_START_EVENT) weights.push_back(2);
    if (type == YAML_MAPPING_START_EVENT) weights.push_back(1);
    check_count(input, events.where(), halves / 2, cost);
    check_depth(input, events.where(), weights.size() - 1);
  }
}

class YamlReader {
 public:
  explicit YamlReader(Input& input) : input_(input), events_(input) {}

  /// Several documents give a list.
  Value read() {
    expr::List documents;
    events_.next();
    while (events_.next().type != YAML_STREAM_END_EVENT) {
      if (!documents.empty()) input_.count(events_.where(), 1);
      events_.next();
      documents.push_back(node({}, 0));
      events_.next();
    }
    // Ignore the empty document after a `---` at the end of the file.
    if (documents.size() > 1 && documents.back().is(Value::Kind::missing)) documents.pop_back();
    if (documents.size() > 1) return Value::list(std::move(documents));
    return documents.empty() ? Value() : documents[0];
  }

 private:
  /// A value with an anchor, and what each alias of it adds towards the limits.
  struct Anchored {
    Value value;
    std::size_t values;
    std::size_t bytes;
    std::size_t height;
  };

  /// The value that starts with the current event.
  Value node(const std::string& key, std::size_t depth) {
    const yaml_event_t& event = events_.current();
    if (event.type == YAML_ALIAS_EVENT) return alias(depth);
    const bool is_scalar = event.type == YAML_SCALAR_EVENT;
    const bool is_list = event.type == YAML_SEQUENCE_START_EVENT;
    const auto& data = event.data;
    const std::string anchor(view(is_scalar ? data.scalar.anchor
                                  : is_list ? data.sequence_start.anchor
                                            : data.mapping_start.anchor));
    const std::string_view tag = standard_tag(view(is_scalar ? data.scalar.tag
                                                   : is_list ? data.sequence_start.tag
                                                             : data.mapping_start.tag));

    const std::size_t values_before = input_.counted();
    const std::size_t bytes_before = bytes_;
    const std::size_t deepest_before = std::exchange(deepest_, is_scalar ? depth : depth + 1);
    check_depth(input_, events_.where(), deepest_);
    Value value = is_scalar ? scalar(key, tag) : is_list ? list(depth + 1) : table(depth + 1);
    if (!anchor.empty())
      anchors_[anchor] = {value, input_.counted() - values_before, bytes_ - bytes_before, deepest_ - depth};
    deepest_ = std::max(deepest_, deepest_before);
    return value;
  }

  Value alias(std::size_t depth) {
    const std::string name(view(events_.current().data.alias.anchor));
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      fail(input_, events_.where(),
           fmt::format("no value above this line has the anchor `&{}`", printable(name, 60)),
           "put quotes around text that starts with `*`");
    }
    const Anchored& anchored = found->second;
    deepest_ = std::max(deepest_, depth + anchored.height);
    check_depth(input_, events_.where(), deepest_);
    input_.count(events_.where(), anchored.values, anchored.bytes);
    bytes_ += anchored.bytes;
    return anchored.value;
  }

  /// The tag without its prefix, as `str` for `!!str`.
  std::string_view standard_tag(std::string_view tag) {
    if (tag.empty() || tag == "!") return tag.empty() ? "" : "str";
    const std::string_view name = tag.starts_with(standard_tags) ? tag.substr(standard_tags.size()) : "";
    if (is_one_of(name, {"str", "int", "float", "bool", "null", "timestamp", "seq", "map"})) return name;
    fail(input_, events_.where(),
         fmt::format("stint does not know the tag `{}`",
                     printable(name.empty() ? std::string(tag) : fmt::format("!!{}", name))),
         "remove the tag, or put quotes around text that starts with `!`");
  }

  /// The characters of the current event, which is a scalar.
  std::string_view characters() {
    const auto& scalar = events_.current().data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    // YAML does not count a no-break space as a blank, so one would silently change the structure.
    if (scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (text.starts_with(no_break_space) || contains(text, ":\u00a0") || text.starts_with("-\u00a0")))
      fail(input_, events_.where(), "this text has a no-break space where YAML needs an ordinary one",
           "type the space again");
    bytes_ += text.size();
    return text;
  }

  Value scalar(const std::string& key, std::string_view tag) {
    const std::string_view text = characters();
    const bool is_plain = events_.current().data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (tag == "str" || (tag.empty() && !is_plain))
      return input_.scalar(events_.where(), text, Value::Form::plain);
    if (tag == "null" || is_one_of(text, {"", "~", "null", "Null", "NULL"})) return input_.null(key);
    // `1e5` is as likely a name, and YAML 1.1 takes it for one.
    const bool may_be_name = tag.empty() && text.find_first_of("eE") != std::string_view::npos &&
                             text.find_first_of(".+-") == std::string_view::npos;
    const bool is_literal =
        (expr::is_json_number(text) && !may_be_name) || is_one_of(text, {"True", "TRUE", "False", "FALSE"});
    return input_.scalar(events_.where(), text, is_literal ? Value::Form::literal : Value::Form::cell);
  }

  Value list(std::size_t depth) {
    input_.spend(events_.where(), list_cost);
    expr::List items;
    while (events_.next().type != YAML_SEQUENCE_END_EVENT) {
      input_.count(events_.where(), 1);
      items.push_back(node({}, depth));
    }
    return Value::list(std::move(items));
  }

  /// A key is taken as it is spelt, even if that is `null`.
  std::string key(std::size_t depth) {
    const std::string_view where = events_.where();
    if (events_.current().type == YAML_SCALAR_EVENT) {
      std::string text(characters());
      const auto& data = events_.current().data.scalar;
      if (data.anchor != nullptr || data.tag != nullptr) node(text, depth);
      return text;
    }
    const Value value = node({}, depth);
    if (value.is(Value::Kind::text)) return value.as_text();
    fail(input_, where, "a key must be text, and not a list or a table",
         "put quotes around text that starts with `{` or `[`");
  }

  Value table(std::size_t depth) {
    input_.spend(events_.where(), list_cost);
    expr::Table own;
    std::optional<expr::Table> merged;
    while (events_.next().type != YAML_MAPPING_END_EVENT) {
      const std::string_view where = events_.where();
      const bool is_plain = events_.current().type == YAML_SCALAR_EVENT &&
                            events_.current().data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      std::string name = key(depth);
      events_.next();
      Value value = node(name, depth);
      const bool is_merge = is_plain && name == "<<";
      if (is_merge ? merged.has_value() : own.find(name) != nullptr) {
        fail(input_, where, fmt::format("`{}` is given twice", printable(name)),
             "keep one of them, or write a list");
      } else if (is_merge) {
        merged = merge(value, where);
      } else {
        input_.add_field(own, where, std::move(name), std::move(value));
      }
    }
    if (!merged) return Value::table(std::move(own));
    for (const auto& [name, value] : own) merged->set(name, value);
    return Value::table(std::move(*merged));
  }

  /// Of several tables, the first that has a key gives its value.
  expr::Table merge(const Value& tables, std::string_view where) {
    expr::Table all;
    for (const Value& one : tables.is(Value::Kind::list) ? tables.as_list() : expr::List{tables}) {
      if (!one.is(Value::Kind::table))
        fail(input_, where, fmt::format("`<<` merges tables, but got {}", describe(one)));
      // Unlike an alias, a merge makes a copy, so a small file could otherwise take much memory.
      input_.spend(where, one.as_table().size() * key_cost);
      if (all.size() == 0) all = one.as_table();
      for (const auto& [name, value] : one.as_table()) {
        if (all.find(name) == nullptr) all.set(name, value);
      }
    }
    return all;
  }

  Input& input_;
  Events events_;
  std::unordered_map<std::string, Anchored> anchors_;
  std::size_t bytes_ = 0;    ///< Of text so far, with each alias written out.
  std::size_t deepest_ = 0;  ///< Within the value that is being read.
};

}  // namespace

Value read_yaml(Input& input) {
  if (input.text.size() > most_values) check_size(input);
  return YamlReader(input).read();
}

}  // namespace stint::data
