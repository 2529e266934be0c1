#pragma once

#include "syntax.hpp"

namespace stint::shell {

/// Follows compound commands, to tell which commands a `&` or a function's definition covers.
class BlockFinder {
 public:
  explicit BlockFinder(Syntax& syntax) : syntax_(syntax) { open(); }

  void open() { lists_.push_back({here()}); }
  void close() {
    if (lists_.size() > 1) lists_.pop_back();
  }
  /// The command that was read last is the name of a function.
  void define_function() { lists_.back().is_function = true; }

  /// At a line end, `;` or `&`.
  void end_list(bool in_background) {
    List& list = lists_.back();
    const bool awaits_body = list.is_function && here().command == list.begin.command + 1;
    if (awaits_body) return;
    if (in_background || list.is_function) syntax_.blocks.push_back({list.begin, here(), list.is_function});
    list = {here()};
  }

 private:
  struct List {
    Position begin;
    bool is_function = false;
  };

  Position here() const { return {syntax_.commands.size(), syntax_.redirections.size()}; }

  Syntax& syntax_;
  std::vector<List> lists_;  ///< The outermost first.
};

}  // namespace stint::shell
