#include "trace.hpp"

#include <fmt/core.h>

#include <utility>

namespace stint::graph {

void Trace::begin_expression() {
  values.clear();
  results_read.clear();
  results_unordered.clear();
  results_absent.clear();
}

void FileUses::add(const FileUses& more) {
  versions += more.versions;
  temp_makers.insert(temp_makers.end(), more.temp_makers.begin(), more.temp_makers.end());
  other_makers.insert(other_makers.end(), more.other_makers.begin(), more.other_makers.end());
  temp_groups.insert(temp_groups.end(), more.temp_groups.begin(), more.temp_groups.end());
  looked_at_disk |= more.looked_at_disk;
}

KnownValue Trace::record(const std::function<expr::Value()>& evaluate) {
  KnownValue known;
  const auto swap = [&] {
    std::swap(uses, known.uses);
    std::swap(used_upstream, known.used_upstream);
  };
  swap();
  try {
    known.value = evaluate();
  } catch (...) {
    swap();
    used_upstream |= known.used_upstream;
    throw;
  }
  swap();
  return known;
}

const expr::Value& Trace::recall(const KnownValue& known) {
  uses.add(known.uses);
  if (known.uses.versions != 0 || !known.uses.temp_makers.empty() || !known.uses.other_makers.empty())
    ++effects;
  used_upstream |= known.used_upstream;
  return known.value;
}

Descent::Descent(Trace& trace, Span use) : depth_(trace.depth) {
  constexpr std::size_t deepest = 100;
  if (depth_ >= deepest) {
    throw expr::ExprError(
        use, fmt::format("this is defined in terms of itself, or of others more than {} deep", deepest),
        "have a task write the value to its result");
  }
  ++depth_;
}

NamingOutputs::NamingOutputs(Trace& trace) : uses_(trace.uses), before_(std::exchange(trace.uses, {})) {}

NamingOutputs::~NamingOutputs() {
  before_.looked_at_disk |= uses_.looked_at_disk;
  uses_ = std::move(before_);
}

}  // namespace stint::graph
