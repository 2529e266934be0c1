#pragma once

#include "engine.hpp"

// What the paths that a workflow writes stand for.
namespace stint::graph {

/// A path, or a list or table of them, with each leading `~` replaced by the home folder.
expr::Value expand_home(const expr::Value& paths, Span span);
std::string expand_home(std::string path, Span span);
/// The path, or the list of them, that an entry of `inputs` or `outputs` gives.
expr::Value render_paths(const expr::Template& text, expr::Scope& scope);

/// Whether a folder may be absent only because the tasks before `user` that would make it had nothing to do.
bool is_left_unmade(Engine& engine, TaskIndex user, const std::string& folder);

/// Whether an error at this place is about a file of the step, and not about an expression within its path.
bool is_about_files(const workflow::Step& step, Span place);

}  // namespace stint::graph
