#include "value_texts.hpp"

#include <algorithm>

#include "output_index.hpp"
#include "project_paths.hpp"
#include "recent_files.hpp"
#include "stint/base/units.hpp"
#include "stint/expr/memo.hpp"

namespace stint::graph {
namespace {

using expr::Value;

constexpr std::size_t most_values_kept = 8;

void collect_texts(const Value& value, std::vector<std::string_view>& texts) {
  if (value.is(Value::Kind::text)) {
    texts.emplace_back(value.as_text());
  } else if (value.is(Value::Kind::list)) {
    for (const Value& item : value.as_list()) collect_texts(item, texts);
  } else if (value.is(Value::Kind::table)) {
    for (const auto& field : value.as_table()) collect_texts(field.second, texts);
  }
}

bool is_plain_word(std::string_view text) {
  return text.find_first_of("./") == std::string_view::npos || parse_number(text).has_value();
}

}  // namespace

void ValueTexts::for_each(const Value& value, const Visit& visit) {
  if (value.is(Value::Kind::text)) return visit(value.as_text());
  const auto known = std::find_if(recent_.begin(), recent_.end(), [&](const LargeValue& large) {
    return expr::is_copy_of(large.value, value);
  });
  if (known != recent_.end()) {
    std::rotate(known, known + 1, recent_.end());
  } else {
    std::vector<std::string_view> texts;
    collect_texts(value, texts);
    if (texts.size() < fewest_in_large_value) {
      for (const std::string_view text : texts) visit(text);
      return;
    }
    if (recent_.size() == most_values_kept) recent_.erase(recent_.begin());
    LargeValue& added = recent_.emplace_back(LargeValue{value});
    std::sort(texts.begin(), texts.end());
    texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
    for (const std::string_view text : texts) {
      if (is_plain_word(text)) {
        added.words.emplace(digest_of(text), text);
      } else {
        added.paths.push_back(text);
      }
    }
  }
  LargeValue& large = recent_.back();
  if (!large.words.empty()) find_words_in_use(large);
  for (const std::string_view path : large.paths) visit(path);
  for (const std::string_view word : large.words_in_use) visit(word);
}

void ValueTexts::find_words_in_use(LargeValue& large) {
  const auto note = [&](Digest name) {
    if (const auto word = large.words.find(name); word != large.words.end())
      large.words_in_use.insert(word->second);
  };
  const std::vector<Digest>& outputs = output_index_.top_level_outputs();
  for (; large.outputs_seen < outputs.size(); ++large.outputs_seen) note(outputs[large.outputs_seen]);
  if (large.generation == files_.generation()) return;
  for (const std::string& name : files_.list(project_.root())) note(digest_of(name));
  large.generation = files_.generation();
}

}  // namespace stint::graph
