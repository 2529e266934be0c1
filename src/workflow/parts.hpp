#pragma once

#include <deque>

#include "item.hpp"
#include "stint/workflow/workflow.hpp"

namespace stint::workflow {

/// `[use.NAME]`, as written.
struct UseTable {
  std::string from;
  Span from_span;
  std::vector<Let> params;
};

/// One use of a workflow file. The file that the command line names is the first part, and has no user.
struct Part {
  std::string name;    ///< As its user calls it.
  std::string prefix;  ///< Of its steps' names, as in `tumour.` or `pair.tumour.`.
  Span name_span;
  const Document* document = nullptr;  ///< Null if the file could not be read.
  std::string path;                    ///< Absolute. If the file is a link, this is its target.
  const Part* user = nullptr;
  std::vector<Let> given;  ///< Expressions in its user's file.
  std::vector<const Part*> uses;
};

/// Each part comes after its user.
using Parts = std::deque<Part>;

/// Reads the files that the workflow at `path` uses, and those that they use.
Parts read_parts(Sources& sources, const Document& document, const std::string& path, Findings& findings);

/// Calls `visit` with the table of each step, in the order of the files, with a part's in place of its
/// `[use]`.
void for_each_step_table(const Part& part, Findings& findings,
                         const std::function<void(const Part&, const data::TomlNode&)>& visit);

/// Adds the pools that only parts have in their [limits], each with the smallest size that any gives it.
void add_pools_of_parts(const Parts& parts, Limits& limits, Findings& findings);

}  // namespace stint::workflow
