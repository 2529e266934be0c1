#pragma once

#include <string>
#include <string_view>

namespace stint::cli {

/// The JSON Schema of a workflow file.
std::string workflow_schema();

/// Puts a list of keys or flags after each `generated:` comment of a page, in place of the lines up to the
/// next blank one. The page is in Markdown, or else in scdoc's format. Throws Error.
std::string fill_page(std::string_view page, bool is_markdown);

/// Markdown with each link replaced by its text.
std::string without_links(std::string_view markdown);

}  // namespace stint::cli
