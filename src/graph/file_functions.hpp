#pragma once

#include "engine.hpp"

// What the functions that look at files share.
namespace stint::graph {

/// The task whose `temp` output this path is or lies in, if there is one.
std::vector<TaskIndex> temp_maker_of(Engine& engine, const std::string& path);

/// What `look` says of the `temp` outputs of `makers`. A small answer is kept, so that a run with nothing to
/// do need not remake them just to ask again.
std::optional<std::string> look_at(Engine& engine, const std::vector<TaskIndex>& makers,
                                   std::string_view question,
                                   const std::function<std::optional<std::string>()>& look);

/// A missing value that says so.
expr::Value no_such_file(const std::string& path);

/// `read()`.
expr::Value read_function(Engine& engine, const expr::Arguments& arguments);

}  // namespace stint::graph
