#include "file_scopes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stages.hpp"
#include "step_reader.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

using expr::Node;

/// The entries of a table at the top of a part's file.
std::vector<Item> entries_of(const Part& part, std::string_view table, Findings& findings) {
  const data::TomlNode* node = findings.table(*part.document, part.document->root, table);
  return node == nullptr ? std::vector<Item>() : Item{part.document, node, table, &findings}.children();
}

/// The steps that an expression names, also through `let`s.
std::set<StepIndex> steps_named(const Workflow& workflow, const Node& expression) {
  std::set<StepIndex> steps;
  for_each_node_reached(workflow, {&expression}, [&](const Node& node) {
    if (meaning_of(node) == Meaning::reference) steps.insert(workflow.references[node.binding.index].target);
  });
  return steps;
}

/// As `2024-01-02` and `1-22`, which are also differences.
bool looks_like_date_or_range(const Node& expression, std::string_view written) {
  return expression.kind == Node::Kind::binary &&
         written.find_first_not_of("0123456789-") == std::string::npos;
}

}  // namespace

void for_each_node_reached(const Workflow& workflow, std::vector<const Node*> left,
                           const std::function<void(const Node&)>& visit) {
  for (std::set<std::uint32_t> lets; !left.empty();) {
    const Node& node = *left.back();
    left.pop_back();
    visit(node);
    for (const Node& child : node.children) left.push_back(&child);
    if (meaning_of(node) == Meaning::global_let && lets.insert(node.binding.index).second)
      left.push_back(&workflow.lets[node.binding.index].expression);
  }
}

std::string_view Definition::describe() const {
  if (part != nullptr) return "a part";
  if (meaning == Meaning::variable) return "a loop variable";
  if (meaning == Meaning::step_let || meaning == Meaning::global_let) return "a `let`";
  return meaning == Meaning::reference ? "a step" : "one of stint's own names";
}

const Definition* FileScope::find(std::string_view name) const {
  const std::size_t dot = name.find('.');
  const auto found = names.find(name.substr(0, dot));
  if (found == names.end()) return nullptr;
  if (dot == std::string_view::npos) return &found->second;
  const Definition* inner =
      found->second.part == nullptr ? nullptr : found->second.part->find(name.substr(dot + 1));
  const bool is_shown = inner != nullptr && (inner->part != nullptr || inner->meaning == Meaning::reference ||
                                             inner->meaning == Meaning::global_let);
  return is_shown ? inner : nullptr;
}

FileScopes::FileScopes(Workflow& workflow, const Parts& parts, Findings& findings)
    : workflow_(workflow), findings_(findings) {
  for (const Part& part : parts) {
    by_document_[part.document] =
        &scopes_.emplace_back(FileScope{.part = &part,
                                        .names = {{"params", {Meaning::params}},
                                                  {"task", {Meaning::task}},
                                                  {"inputs", {Meaning::inputs}},
                                                  {"outputs", {Meaning::outputs}},
                                                  {"cluster", {Meaning::cluster}}}});
  }
  for (StepIndex i = 0; i < workflow.steps.size(); ++i) {
    const Step& step = workflow.steps[i];
    FileScope& scope = at(step.name_span);
    define(scope, scope.names, step.name.substr(scope.part->prefix.size()), step.name_span,
           {Meaning::reference, i});
  }
  for (FileScope& scope : scopes_) {
    for (const Part* used : scope.part->uses)
      define(scope, scope.names, used->name, used->name_span, {.part = by_document_.at(used->document)});
    if (scope.part->user != nullptr) add_params(scope);
    add_lets(scope);
  }
}

FileScope& FileScopes::at(Span place) {
  const auto found = by_document_.find(workflow_.sources.document_at(place));
  return found == by_document_.end() ? scopes_.front() : *found->second;
}

void FileScopes::define(const FileScope& scope, Names& names, const std::string& name, Span place,
                        Definition definition) {
  const auto own = names.find(name);
  if (const Definition* other = own != names.end() ? &own->second : scope.find(name)) {
    findings_.error(place,
                    fmt::format("`{}` cannot name {}, since it is {} already", name, definition.describe(),
                                other->describe()),
                    "rename one of them");
  }
  names.emplace(name, definition);
}

std::uint32_t FileScopes::add_let(Let let) {
  workflow_.lets.push_back(std::move(let));
  return static_cast<std::uint32_t>(workflow_.lets.size() - 1);
}

void FileScopes::add_params(FileScope& scope) {
  for (const Let& given : scope.part->given) scope.params[given.name] = {add_let(given), &given.expression};
  for (const Item& entry : entries_of(*scope.part, "params", findings_)) {
    const auto [parameter, is_new] = scope.params.try_emplace(std::string(entry.key));
    parameter->second.is_known = true;
    if (is_new) {
      parameter->second.let = add_let(
          {parameter->first, entry.key_place(), expr::literal(entry.node->to_value(), entry.place())});
    }
  }
}

void FileScopes::add_lets(FileScope& scope) {
  for (const Item& entry : entries_of(*scope.part, "let", findings_)) {
    define(scope, scope.names, std::string(entry.key), entry.key_place(),
           {Meaning::global_let, add_let(read_let(entry))});
  }
  for (const Item& entry : entries_of(*scope.part, "require", findings_))
    scope.requirements.push_back(add_let(read_named_expression(entry)));
}

void FileScopes::refuse_unknown_params() {
  for (const FileScope& scope : scopes_) {
    std::vector<std::string> known(scope.params_lacked.begin(), scope.params_lacked.end());
    for (const auto& [name, parameter] : scope.params) {
      if (parameter.is_known) known.push_back(name);
    }
    for (const Let& given : scope.part->given) {
      if (scope.params.at(given.name).is_known) continue;
      findings_.error(
          given.name_span,
          fmt::format("`{}` has no parameter `{}`", scope.part->document->source.name, printable(given.name)),
          known.empty() ? "it neither declares nor reads any"
                        : suggest(given.name, known, "its parameters are"));
    }
  }
}

bool FileScopes::looks_like_expression(const FileScope& scope, std::string_view text) const {
  const std::size_t dot = text.rfind('.');
  if (dot == std::string_view::npos || contains(text, "{{")) return contains(text, "{{");
  const std::string_view field = text.substr(dot + 1);
  const Definition* holder = scope.find(text.substr(0, dot));
  if (holder == nullptr) return false;
  if (holder->meaning == Meaning::params) {
    return scope.part->user == nullptr ? workflow_.params.as_table().find(field) != nullptr
                                       : scope.params.contains(field);
  }
  return holder->meaning == Meaning::reference &&
         std::ranges::count(workflow_.steps[holder->index].own_fields(), field) > 0;
}

void FileScopes::refuse_ambiguous_params() {
  for (const FileScope& scope : scopes_) {
    for (const Let& given : scope.part->given) {
      const Node& value = given.expression;
      if (const std::string_view written = workflow_.sources.text(value.span);
          looks_like_date_or_range(value, written)) {
        findings_.error(value.span, fmt::format("`{}` would be worked out as a difference", written),
                        fmt::format("text needs its own quotes, as in `\"'{}'\"`; for a difference, put "
                                    "spaces around `-`",
                                    written));
      }
      if (value.kind != Node::Kind::literal || value.value.is(expr::Value::Kind::text)) continue;
      for (const std::string& text : expr::texts_in(value.value)) {
        if (!looks_like_expression(at(value.span), text)) continue;
        findings_.error(
            value.span,
            fmt::format("a list or table is plain data, so `{}` would be passed as text", printable(text)),
            "put quotes around the whole, as in `\"[step.field, 'text']\"`, to make it an expression");
        break;
      }
    }
  }
}

void place_requirements(Workflow& workflow, const FileScope& scope, Findings& findings) {
  const auto is_in_part = [&](const Step& step) { return step.name.starts_with(scope.part->prefix); };
  for (const std::uint32_t index : scope.requirements) {
    const Let& written = workflow.lets[index];
    const Let requirement{written.name, written.name_span,
                          Node{.kind = Node::Kind::name,
                               .span = written.expression.span,
                               .binding = {static_cast<std::uint32_t>(Meaning::global_let), index}}};
    const std::set<StepIndex> named = steps_named(workflow, written.expression);
    const auto own = std::find_if(named.begin(), named.end(),
                                  [&](StepIndex step) { return is_in_part(workflow.steps[step]); });
    if (own != named.end()) {
      findings.error(
          written.expression.span,
          fmt::format("[require] is checked before its file's steps run, so it cannot use step `{}`",
                      workflow.steps[*own].name),
          "move it to the `require` of a step, and name that step in `after` where it must hold");
    } else if (named.empty()) {
      workflow.requirements.push_back(requirement);
    } else {
      for (Step& step : workflow.steps) {
        if (is_in_part(step)) step.requirements.push_back(requirement);
      }
    }
  }
}

}  // namespace stint::workflow
