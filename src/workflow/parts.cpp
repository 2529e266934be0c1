// Follows `[use.NAME]` from file to file.
#include "parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "rows.hpp"
#include "setting_reader.hpp"
#include "stages.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/workflow/home.hpp"

namespace stint::workflow {
namespace {

namespace fs = std::filesystem;
using data::TomlNode;
using expr::ExprError;

// A few small files that each use the next twice would otherwise fill the memory.
constexpr std::size_t most_parts = 10'000;
constexpr std::size_t deepest_use = 32;

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return a == b || fs::equivalent(a, b, ignored);
}

/// The path without `..`. Links in it are kept where they can be, since other hosts may know only those.
std::string path_of_file(const std::string& path) {
  std::error_code error;
  std::string plain = normal_path(path);
  if (!fs::is_symlink(path, error) && is_same_file(plain, path)) return plain;
  const fs::path real = fs::canonical(path, error);
  // A pipe, such as /dev/stdin, has no path.
  return error || !fs::is_regular_file(real, error) ? plain : real.string();
}

class PartReader {
 public:
  PartReader(Sources& sources, Findings& findings) : sources_(sources), findings_(findings) {}

  Parts read(const Document& document, const std::string& path) && {
    read_uses(parts_.emplace_back(Part{.document = &document, .path = path_of_file(path)}));
    return std::move(parts_);
  }

 private:
  void read_uses(Part& user) {
    const TomlNode* uses = findings_.table(*user.document, user.document->root, "use");
    if (uses == nullptr) return;
    for (const TomlNode& table : uses->children) {
      if (table.kind != TomlNode::Kind::table) continue;
      const Item item{user.document, &table, table.key};
      refuse_excess(item.key_place());
      Part& part = parts_.emplace_back(Part{.name = table.key,
                                            .prefix = user.prefix + table.key + ".",
                                            .name_span = item.key_place(),
                                            .user = &user});
      user.uses.push_back(&part);
      reporting(findings_, [&] { open(part, item); });
      if (part.document != nullptr) read_uses(part);
    }
  }

  void refuse_excess(Span place) {
    if (parts_.size() <= most_parts && bytes_ <= largest_workflow) return;
    findings_.error(place,
                    fmt::format("a workflow may have at most {} parts, with {} of text in all", most_parts,
                                format_size(largest_workflow)),
                    "give one part a list, and loop over it with `foreach`");
    findings_.stop_on_errors();
  }

  void open(Part& part, const Item& table) {
    table.require_name("a part");
    UseTable use;
    read_rows(use_rows(), {{{table.document, table.node}}, {}, findings_}, use);
    part.given = std::move(use.params);
    if (table.node->find("from") == nullptr) {
      throw ExprError(part.name_span, fmt::format("part `{}` names no workflow file", part.name),
                      "add `from = \"PATH\"`");
    }
    if (use.from.empty()) return;
    try {
      part.path = locate(*part.user, use.from);
      refuse_cycle(part);
      part.document =
          sources_.add_file(part.path, part.prefix.substr(0, part.prefix.size() - 1), use.from_span);
    } catch (const DiagnosticError& error) {
      return findings_.add(error.diagnostics().front());
    } catch (const Error& error) {
      throw ExprError(use.from_span, error.what(), error.hint());
    }
    if (part.document != nullptr) bytes_ += part.document->source.text.size();
  }

  static std::string locate(const Part& user, const std::string& from) {
    std::string path = join_path(parent_of(user.path), expand_home(from));
    if (stamp_of(path).value_or(FileStamp()).is_folder) path = join_path(path, "stint.toml");
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored)) return path_of_file(path);
    throw Error(fmt::format("there is no workflow file `{}`", printable(display_path(normal_path(path)))),
                "`from` starts from the folder of the file that says it");
  }

  static void refuse_cycle(const Part& part) {
    std::vector<std::string> chain{display_path(part.path)};
    for (const Part* user = part.user; user != nullptr; user = user->user) {
      chain.insert(chain.begin(), display_path(user->path));
      if (!is_same_file(user->path, part.path)) continue;
      throw Error("these files use one another in a cycle: " + printable(join(chain, " -> "), 1000),
                  "move what they share into a file of its own");
    }
    if (chain.size() > deepest_use + 1)
      throw Error(fmt::format("parts use one another more than {} deep", deepest_use));
  }

  Sources& sources_;
  Findings& findings_;
  Parts parts_;
  std::size_t bytes_ = 0;
};

}  // namespace

Parts read_parts(Sources& sources, const Document& document, const std::string& path, Findings& findings) {
  return PartReader(sources, findings).read(document, path);
}

void for_each_step_table(const Part& part, Findings& findings,
                         const std::function<void(const Part&, const TomlNode&)>& visit) {
  if (part.document == nullptr) return;
  auto next = part.uses.begin();
  const auto visit_uses_before = [&](std::size_t place) {
    for (; next != part.uses.end() && (*next)->name_span.begin < place; ++next)
      for_each_step_table(**next, findings, visit);
  };
  if (const TomlNode* steps = findings.table(*part.document, part.document->root, "steps")) {
    for (const TomlNode& step : steps->children) {
      visit_uses_before(part.document->place(step.key_span).begin);
      if (step.kind == TomlNode::Kind::table) visit(part, step);
    }
  }
  visit_uses_before(std::string::npos);
}

void add_pools_of_parts(const Parts& parts, Limits& limits, Findings& findings) {
  Limits pools;
  for (const Part& part : parts) {
    const TomlNode* table =
        part.user == nullptr ? nullptr : findings.table(*part.document, part.document->root, "limits");
    if (table == nullptr) continue;
    for (const TomlNode& pool : table->children) {
      if (is_built_in_limit(pool.key)) continue;
      try {
        const auto size = parse_limit(pool.key, text_of(pool.scalar));
        auto& smallest = pools.try_emplace(pool.key, size).first->second;
        smallest = std::min(smallest, size);
      } catch (const Error& error) {
        findings.error(part.document->place(pool.span), error.what(), error.hint());
      }
    }
  }
  limits.merge(pools);
}

std::vector<std::string> step_names_in(const std::string& path) {
  Sources sources;
  Findings findings(sources);
  std::vector<std::string> names;
  const Document* document = sources.add_file(absolute_path(path));
  if (document == nullptr) return names;
  const Parts parts = read_parts(sources, *document, absolute_path(path), findings);
  for_each_step_table(parts.front(), findings, [&](const Part& part, const TomlNode& step) {
    names.push_back(part.prefix + step.key);
  });
  return names;
}

}  // namespace stint::workflow
