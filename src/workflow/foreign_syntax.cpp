// Refuses what other tools act on and stint would not: `{sample}`, `#SBATCH` lines and `#!` lines.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "stages.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

using shell::Context;

/// A piece of a template's own text.
struct Fragment {
  std::string_view text;
  Context context = Context::bare;
};

/// The fragments that `find` gives for the template's literals. Each must be a view into its literal, in
/// order.
template <class Find>
std::vector<Fragment> fragments_of(const expr::Template& text, bool is_script, Find find) {
  std::vector<Fragment> fragments;
  std::vector<std::string> pieces;
  std::vector<std::size_t> cuts;
  for (const std::string& literal : text.literals) {
    std::size_t done = 0;
    for (const std::string_view found : find(literal)) {
      // After its first character, since that may be the `#` that starts a comment.
      const auto cut = static_cast<std::size_t>(found.data() - literal.data()) + 1;
      fragments.push_back({found});
      cuts.push_back(pieces.size());
      pieces.push_back(literal.substr(done, cut - done));
      done = cut;
    }
    pieces.push_back(literal.substr(done));
  }
  if (!is_script || fragments.empty()) return fragments;
  const std::vector<Context> contexts = shell::contexts_between(pieces);
  for (std::size_t i = 0; i < fragments.size(); ++i) fragments[i].context = contexts[cuts[i]];
  return fragments;
}

/// Each `{name}` or `{name.field}` that was surely meant as a value.
std::vector<std::string_view> single_braces_in(std::string_view text, const Step& step) {
  std::vector<std::string_view> names{"wildcards", "params", "inputs", "outputs", "task"};
  for (const expr::Loop& loop : step.loops) names.emplace_back(loop.variable);
  for (const Let& let : step.lets) names.emplace_back(let.name);
  std::vector<std::string_view> found;
  for (std::size_t open = 0; (open = text.find('{', open)) != std::string_view::npos; ++open) {
    const std::size_t close = text.find_first_of("{} \n", open + 1);
    if (close == std::string_view::npos || text[close] != '}') continue;
    if (open > 0 && contains("$\\", text.substr(open - 1, 1))) continue;
    const std::string_view name = text.substr(open + 1, text.find_first_of(".[}", open) - open - 1);
    if (!counterpart_of(name).empty() || std::find(names.begin(), names.end(), name) != names.end())
      found.push_back(text.substr(open, close + 1 - open));
  }
  return found;
}

/// The lines that sbatch reads as options.
std::vector<std::string_view> directives_in(std::string_view text) {
  std::vector<std::string_view> found;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    const std::size_t blank = std::min(line.find_first_of(" \t"), line.size());
    const std::string_view word = line.substr(0, blank);
    if ((word == "#SBATCH" || word == "#PBS" || word == "#BSUB") && trim(line.substr(blank)).starts_with('-'))
      found.push_back(line);
  }
  return found;
}

bool formats_in_python(std::string_view text) {
  return contains(text, "python") && (contains(text, "f'") || contains(text, "f\"") ||
                                      contains(text, "f\\\"") || contains(text, ".format("));
}

/// The expression that Snakemake's `{inside}` stands for.
std::string expression_for(std::string_view braces) {
  std::string meant(braces.substr(1, braces.size() - 2));
  const std::string name = meant.substr(0, meant.find_first_of(".["));
  if (meant.starts_with("wildcards.")) return meant.substr(name.size() + 1);
  return counterpart_of(name).empty() ? meant : meant.replace(0, name.size(), counterpart_of(name));
}

/// Whether a word after `#!/bin/bash` is an option that stint sets anyway.
bool is_usual_option(std::string_view word) {
  return word.empty() || word == "pipefail" || word == "errexit" || word == "nounset" ||
         (word.starts_with('-') && word.find_first_not_of("-euo") == std::string_view::npos);
}

class HabitChecker {
 public:
  HabitChecker(const Sources& sources, const Step& step, const expr::Template& text, Findings& findings)
      : step_(step), text_(text), written_(sources.text(text.span)), findings_(findings) {}

  void refuse_single_braces(bool is_script) const {
    const auto find = [this](std::string_view literal) { return single_braces_in(literal, step_); };
    const bool has_formats = formats_in_python(written_);
    std::size_t from = 0;
    for (const auto& [braces, context] : fragments_of(text_, is_script, find)) {
      const Span place = place_of(braces, from);
      const bool may_be_text = context == Context::literal || (context == Context::quoted && has_formats);
      if (context == Context::comment || (may_be_text && !braces.starts_with("{wildcards."))) continue;
      findings_.error(
          place, fmt::format("`{}` has single braces, so no value is put in", printable(braces)),
          fmt::format("for the value, write `{{{{ {} }}}}`; for the text itself, `{{{{ '{}' }}}}`",
                      printable(expression_for(braces)), printable(braces)));
    }
  }

  void refuse_directives() const {
    for (const auto& [line, context] : fragments_of(text_, true, directives_in)) {
      if (context != Context::comment) continue;
      std::size_t from = 0;
      return findings_.error(
          place_of(line, from),
          fmt::format("`{}` has no effect, since sbatch never sees this script", printable(line)),
          "move such lines to step keys, as in `mem = \"4G\"`, `time = \"2h\"` and `cpus = 8`, or to "
          "`sbatch_args`; "
          "stint names jobs and keeps logs itself");
    }
  }

  void refuse_shebang() const {
    const std::string_view script = trim(text_.literals.front());
    if (!script.starts_with("#!")) return;
    const std::string_view line = trim(script.substr(0, script.find('\n')));
    const std::vector<std::string_view> words = split(trim(line.substr(2)), ' ');
    const auto program = std::find_if(words.begin(), words.end(), [](std::string_view word) {
      return !word.empty() && !word.starts_with('-') && name_of(word) != "env";
    });
    if (program == words.end()) return;
    const bool is_shell = name_of(*program) == "bash" || name_of(*program) == "sh";
    if (is_shell && std::all_of(program + 1, words.end(), is_usual_option)) return;
    std::size_t from = 0;
    findings_.error(
        place_of(line, from),
        fmt::format("`{}` has no effect, since `run` is always run by `bash -euo pipefail`", printable(line)),
        is_shell ? "remove the options, and use `set`, as in `set -x`; in place of `-l`, use `modules`, or "
                   "begin with `set +eu; source /etc/profile; set -eu`"
                 : fmt::format("put the code in a file and run that, or between `{} - <<'EOF'` and `EOF`",
                               printable(name_of(*program))));
  }

 private:
  /// Where the fragment is next written, or the whole template if TOML spells it otherwise. Moves `from` on.
  Span place_of(std::string_view fragment, std::size_t& from) const {
    std::size_t at = written_.find(fragment, from);
    while (at != std::string_view::npos && at > 0 && contains("${", written_.substr(at - 1, 1)))
      at = written_.find(fragment, at + 1);
    if (at == std::string_view::npos) return text_.span;
    from = at + fragment.size();
    return {text_.span.begin + at, text_.span.begin + from};
  }

  const Step& step_;
  const expr::Template& text_;
  std::string_view written_;
  Findings& findings_;
};

}  // namespace

std::string_view counterpart_of(std::string_view name) {
  static const std::map<std::string_view, std::string_view> names{{"input", "inputs"},
                                                                  {"output", "outputs"},
                                                                  {"threads", "task.cpus"},
                                                                  {"resources", "task"},
                                                                  {"config", "params"}};
  const auto found = names.find(name);
  return found == names.end() ? std::string_view() : found->second;
}

void refuse_foreign_syntax(const Workflow& workflow, Findings& findings) {
  for (const Step& step : workflow.steps) {
    for_each_template(step, [&](const expr::Template& text, Role) {
      const bool is_script = step.run && &text == &*step.run;
      const HabitChecker checker(workflow.sources, step, text, findings);
      try {
        checker.refuse_single_braces(is_script);
        if (!is_script) return;
        checker.refuse_directives();
        checker.refuse_shebang();
      } catch (const shell::HoleError& error) {
        findings.error(text.span, error.what());
      }
    });
  }
}

}  // namespace stint::workflow
