// Looks up tables and keys, and finds those in a file that stint does not know.
#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <map>

#include "stages.hpp"
#include "stint/base/text.hpp"

namespace stint::workflow {
namespace {

/// Our word for a key of sbatch or of another runner, which no spelling check would find.
std::string_view usual_key_for(std::string_view key) {
  static const std::map<std::string_view, std::string_view> keys{{"memory", "mem"},
                                                                 {"mem_mb", "mem"},
                                                                 {"threads", "cpus"},
                                                                 {"cores", "cpus"},
                                                                 {"cpus_per_task", "cpus"},
                                                                 {"cpus-per-task", "cpus"},
                                                                 {"walltime", "time"},
                                                                 {"runtime", "time"},
                                                                 {"queue", "partition"},
                                                                 {"shell", "run"},
                                                                 {"script", "run"},
                                                                 {"command", "run"},
                                                                 {"cmd", "run"},
                                                                 {"needs", "after"},
                                                                 {"depends_on", "after"},
                                                                 {"if", "when"},
                                                                 {"for", "foreach"},
                                                                 {"rules", "steps"},
                                                                 {"tasks", "steps"},
                                                                 {"config", "params"},
                                                                 {"params", "let"},
                                                                 {"resources", "mem"},
                                                                 {"envmodules", "modules"},
                                                                 {"singularity", "container"},
                                                                 {"include", "use"},
                                                                 {"import", "use"},
                                                                 {"module", "use"},
                                                                 {"path", "from"},
                                                                 {"file", "from"},
                                                                 {"with", "params"},
                                                                 {"assert", "require"},
                                                                 {"configfile", "params_file"}};
  const auto found = keys.find(key);
  return found == keys.end() ? std::string_view() : found->second;
}

/// Where a key belongs, if some other table has it.
std::string hint_for_place(std::string_view key) {
  for (const Table& table : tables()) {
    if (table.find(key) == nullptr) continue;
    if (table.name == "steps") return "it belongs in a step, or for all steps, in [defaults]";
    return fmt::format("it belongs in {}{}", table.heading(),
                       table.files == Table::Files::site ? ", in the site's file" : "");
  }
  return {};
}

/// `where` is as in "step `a`".
void refuse_unknown_keys(const Document& document, const data::TomlNode& node,
                         const std::vector<std::string>& known, std::string_view where, Findings& findings) {
  const auto is_known = [&](std::string_view key) {
    return std::find(known.begin(), known.end(), key) != known.end();
  };
  for (const data::TomlNode& child : node.children) {
    if (is_known(child.key)) continue;
    const std::string_view usual = usual_key_for(child.key);
    std::string hint = hint_for_place(child.key);
    if (hint.empty()) hint = suggest(is_known(usual) ? usual : child.key, known, "the keys include");
    findings.error(document.place(child.key_span),
                   fmt::format("unknown key `{}` in {}", printable(child.key), where), std::move(hint));
  }
}

}  // namespace

std::string Table::heading() const { return fmt::format("[{}{}]", name, entry.empty() ? "" : ".NAME"); }

std::vector<std::string> Table::key_names() const {
  std::vector<std::string> names;
  for (const Key& key : keys) names.emplace_back(key.name);
  return names;
}

const Key* Table::find(std::string_view key) const {
  const auto found = std::find_if(keys.begin(), keys.end(), [&](const Key& one) { return one.name == key; });
  return found == keys.end() ? nullptr : &*found;
}

const Table& table_named(std::string_view name) {
  const auto found =
      std::find_if(tables().begin(), tables().end(), [&](const Table& table) { return table.name == name; });
  assert(found != tables().end());
  return *found;
}

std::string flag_of(std::string_view key) {
  std::string flag = "--" + std::string(key);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

std::string variable_of(std::string_view key) {
  std::string name = "STINT_" + std::string(key);
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

void refuse_unknown_tables(const Document& document, Table::Files kind, Findings& findings) {
  std::vector<std::string> known;
  for (const Table& table : tables()) {
    if (table.files == kind || table.files == Table::Files::any) known.emplace_back(table.name);
  }
  refuse_unknown_keys(document, document.root, known,
                      kind == Table::Files::workflow ? "the workflow" : "a configuration file", findings);
}

void check_tables(const Document& document, Table::Files kind, Findings& findings) {
  for (const Table& table : tables()) {
    const data::TomlNode* node =
        table.files == kind ? findings.table(document, document.root, table.name) : nullptr;
    if (node == nullptr || table.other_keys) continue;
    const std::vector<std::string> known = table.key_names();
    if (table.entry.empty()) {
      refuse_unknown_keys(document, *node, known, table.heading(), findings);
      continue;
    }
    for (const data::TomlNode& entry : node->children) {
      const std::string what = fmt::format("{} `{}`", table.entry, printable(entry.key));
      if (entry.kind == data::TomlNode::Kind::table) {
        refuse_unknown_keys(document, entry, known, what, findings);
      } else {
        findings.error(document.place(entry.key_span), what + " must be a table",
                       fmt::format("start each {} with a line such as `{}`", table.entry, table.heading()));
      }
    }
  }
}

}  // namespace stint::workflow
