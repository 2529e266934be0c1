#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stint::graph {

/// One part of a task's id. `/`, `%`, blanks and control characters are percent-encoded.
std::string encode_label(std::string_view label);
std::string decode_label(std::string_view encoded);

/// A task or prefix as the user typed it, in the form that ids have.
std::string normal_selector(std::string_view typed);
/// Whether `selector` is `id`, a prefix of it that ends before a `/`, or a workflow part that holds its step.
bool selects(std::string_view selector, std::string_view id);
bool selects_any(const std::vector<std::string>& selectors, std::string_view id);
std::string_view step_of(std::string_view id);

/// The name under which a file is recorded. It is relative if the file is in `folder`, so that the project
/// can move.
std::string path_key(std::string_view folder, std::string_view path);

}  // namespace stint::graph
