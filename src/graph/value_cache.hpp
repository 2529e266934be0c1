#pragma once

#include <map>
#include <unordered_map>

#include "stint/expr/memo.hpp"
#include "trace.hpp"

namespace stint::graph {

/// Keeps values that are the same for many tasks, so that each is worked out once.
class ValueCache {
 public:
  /// Above this many list items in all, the parts are dropped and collected anew.
  static constexpr std::size_t most_items = 2'000'000;

  explicit ValueCache(std::size_t global_lets) : global_lets_(global_lets) {}

  /// An entry of [let]. Empty until it has been worked out.
  std::optional<KnownValue>& global_let(std::uint32_t index) { return global_lets_[index]; }

  /// A `let` of a finished task. Null unless it was kept.
  const KnownValue* step_let(TaskIndex task, std::uint32_t index) const;
  const KnownValue& keep_step_let(TaskIndex task, std::uint32_t index, KnownValue known);

  /// A part of an expression, by a digest of the part and of the loop values that it uses. Null unless it was
  /// kept.
  const KnownValue* part(Digest key) const;
  void keep_part(Digest key, const KnownValue& known);

  expr::Memo& memo() { return memo_; }
  /// Forgets every value. Call it if a result that they may rest on has changed.
  void clear();

 private:
  std::vector<std::optional<KnownValue>> global_lets_;
  std::map<std::pair<TaskIndex, std::uint32_t>, KnownValue> step_lets_;
  std::unordered_map<Digest, KnownValue> parts_;
  std::size_t items_ = 0;
  expr::Memo memo_;
};

}  // namespace stint::graph
