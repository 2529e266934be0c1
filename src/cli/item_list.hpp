#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stint/expr/value.hpp"
#include "stint/protocol/layout.hpp"

namespace stint::cli {

/// What `stint each` runs in place of a workflow file: one step, which loops over `params.items`.
struct ItemList {
  /// Of the step, and of the run unless `--name` gives another.
  static constexpr const char* name = "each";

  std::string title;
  std::string workflow;              ///< As TOML.
  std::vector<std::string> columns;  ///< The fields of an item.
  std::vector<std::string> cells;    ///< Item by item. They need not be UTF-8.

  expr::Table params() const;

  /// In the state folder, for the commands that come later.
  static std::string path_in(const protocol::Layout& layout) { return layout.root() + "/list"; }
  void save(const protocol::Layout& layout) const;
  /// Nothing if that run is a workflow file's.
  static std::optional<ItemList> load(const protocol::Layout& layout);
};

}  // namespace stint::cli
