#include "value_cache.hpp"

namespace stint::graph {

const KnownValue* ValueCache::step_let(TaskIndex task, std::uint32_t index) const {
  const auto found = step_lets_.find({task, index});
  return found == step_lets_.end() ? nullptr : &found->second;
}

const KnownValue& ValueCache::keep_step_let(TaskIndex task, std::uint32_t index, KnownValue known) {
  return step_lets_[{task, index}] = std::move(known);
}

const KnownValue* ValueCache::part(Digest key) const {
  const auto found = parts_.find(key);
  return found == parts_.end() ? nullptr : &found->second;
}

void ValueCache::clear() { *this = ValueCache(global_lets_.size()); }

void ValueCache::keep_part(Digest key, const KnownValue& known) {
  if (items_ > most_items) {
    parts_.clear();
    items_ = 0;
  }
  items_ += known.value.is(expr::Value::Kind::list) ? known.value.as_list().size() : 1;
  items_ += known.uses.temp_makers.size() + known.uses.other_makers.size();
  parts_[key] = known;
}

}  // namespace stint::graph
