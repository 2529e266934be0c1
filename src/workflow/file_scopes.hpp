#pragma once

#include <map>
#include <set>

#include "parts.hpp"

namespace stint::workflow {

struct FileScope;

/// What a name stands for.
struct Definition {
  Meaning meaning = Meaning::unbound;  ///< It stays so for a part.
  std::uint32_t index = 0;
  const FileScope* part = nullptr;

  /// As in "a step".
  std::string_view describe() const;
};
using Names = std::map<std::string, Definition, std::less<>>;

/// The names that the expressions in one part's file see, besides those of their step.
struct FileScope {
  struct Parameter {
    std::uint32_t let = 0;              ///< Its place in Workflow::lets.
    const expr::Node* given = nullptr;  ///< As the part's user wrote it. Null if the default holds.
    bool is_known = false;              ///< The part declares or reads it.
  };

  /// It may have dots, as in `tumour.sort`. Null if there is none.
  const Definition* find(std::string_view name) const;

  const Part* part = nullptr;
  Names names;
  std::map<std::string, Parameter, std::less<>> params;  ///< Empty for the first part, whose are plain data.
  std::set<std::string> params_lacked;                   ///< It reads them, but they have no value.
  std::vector<std::uint32_t> requirements;               ///< Places in Workflow::lets.
  bool uses_here = false;
};

/// The scopes of all parts.
class FileScopes {
 public:
  /// Adds to Workflow::lets each part's parameters, its [let] and its [require], in that order.
  FileScopes(Workflow& workflow, const Parts& parts, Findings& findings);

  /// That of the file in which this place is. A configuration file has the first part's.
  FileScope& at(Span place);
  std::deque<FileScope>& all() { return scopes_; }
  /// Reports a name that `scope` or `names` has already.
  void define(const FileScope& scope, Names& names, const std::string& name, Span place,
              Definition definition);
  /// Call it once every expression is bound.
  void refuse_unknown_params();
  /// Reports text that reads as arithmetic, and expressions that read as text.
  void refuse_ambiguous_params();

 private:
  /// Whether this text is a template, or names a parameter or a step's field that `scope` sees.
  bool looks_like_expression(const FileScope& scope, std::string_view text) const;
  void add_params(FileScope& scope);
  void add_lets(FileScope& scope);
  std::uint32_t add_let(Let let);

  Workflow& workflow_;
  Findings& findings_;
  std::deque<FileScope> scopes_;
  std::map<const Document*, FileScope*> by_document_;
};

/// Visits the nodes of some bound expressions, and of the [let] entries and parameters that they lead to.
void for_each_node_reached(const Workflow& workflow, std::vector<const expr::Node*> left,
                           const std::function<void(const expr::Node&)>& visit);

/// Gives each condition of a [require] to the workflow, or if it needs a task's result, to the part's steps.
/// The names must be bound.
void place_requirements(Workflow& workflow, const FileScope& scope, Findings& findings);

}  // namespace stint::workflow
