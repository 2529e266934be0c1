#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "item_command.hpp"
#include "item_sources.hpp"
#include "project.hpp"
#include "stint/base/text.hpp"
#include "stint/graph/preview.hpp"
#include "terminal.hpp"

// `stint each` writes a workflow of one step, and hands it to `stint run`.
namespace stint::cli {
namespace {

using workflow::Key;

/// The step keys that have a flag here, and none in `stint run`.
std::vector<const Key*> step_keys() {
  std::vector<std::string_view> names;
  for (const workflow::AmountKey& key : workflow::amount_keys()) names.push_back(key.name);
  for (const workflow::ChoiceKey& key : workflow::choice_keys()) names.push_back(key.name);
  names.insert(names.end(),
               {"share_gpu", "sbatch_args", "modules", "conda", "container", "retries", "max_parallel"});
  std::vector<const Key*> keys;
  for (const std::string_view name : names) {
    if (const Key* key = workflow::table_named("steps").find(name); !key->flag) keys.push_back(key);
  }
  return keys;
}

bool is_switch(const Key& key) { return key.type.words == "boolean"; }

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    const auto byte = static_cast<unsigned char>(c);
    quoted += byte < ' ' || byte == 0x7F ? fmt::format("\\u{:04X}", byte) : std::string(1, c);
  }
  return quoted + '"';
}

/// The flags become keys of the step, so that `stint run` can resume it.
std::string keys_of(const Invocation& invocation) {
  std::map<std::string, std::string> keys;
  if (invocation.has("--jobs")) keys["max_parallel"] = toml_string(invocation.value("--jobs"));
  for (const Key* key : step_keys()) {
    if (is_switch(*key)) {
      if (invocation.has(workflow::flag_of(key->name))) keys[std::string(key->name)] = "true";
      continue;
    }
    std::vector<std::string> values = invocation.values(workflow::flag_of(key->name));
    if (values.empty()) continue;
    std::ranges::transform(values, values.begin(), toml_string);
    const bool is_list = key->type.words.ends_with("list");
    keys[std::string(key->name)] = is_list ? "[" + join(values, ", ") + "]" : values.back();
  }
  const workflow::Settings settings = workflow::load_settings(
      {.path = "/dev/null", .config_file = invocation.value("--config"), .flags = invocation.settings});
  for (const auto& [key, value] : settings.step_defaults) keys[key] = toml_string(value);
  const auto workers = std::ranges::find(settings.entries, "workers", &workflow::Settings::Entry::key);
  if (workers->origin == "default") keys["workers"] = toml_string("auto");
  std::string text;
  for (const auto& [key, value] : keys) text += fmt::format("{} = {}\n", key, value);
  return text;
}

std::string step_for(const std::string& script) {
  return fmt::format("[steps.{}]\nforeach = \"item in params.items by item.id\"\nrun = {}\n", ItemList::name,
                     toml_string(script));
}

/// Gives an item that comes twice a label of its own each time.
class Labels {
 public:
  std::string unique(const std::string& wanted) {
    std::string label = wanted;
    while (!uses_.try_emplace(label, 1).second) label = fmt::format("{}#{}", wanted, ++uses_[wanted]);
    return label;
  }

 private:
  std::unordered_map<std::string, std::size_t> uses_;
};

/// It does not depend on the line's place, so that adding a line runs only that one.
std::string label_of_command(const std::string& command) {
  constexpr std::size_t longest = 40;
  std::string label;
  for (const char c : command) {
    const bool is_plain = is_digit(c) || is_identifier(std::string_view(&c, 1)) || c == '.';
    if (is_plain || (!label.empty() && label.back() != '-')) label += is_plain ? c : '-';
    if (label.size() == longest) break;
  }
  return label + (label.ends_with('-') || label.empty() ? "" : "-") + to_hex(digest_of(command)).substr(0, 8);
}

ItemList list_of_commands(const std::string& file) {
  ItemList list{"", step_for("{{ raw(item.command) }}"), {"id", "command"}};
  Labels labels;
  for (std::string& command : read_commands(file)) {
    list.cells.push_back(labels.unique(label_of_command(command)));
    list.cells.push_back(std::move(command));
  }
  list.title = fmt::format("{} from {}", count_of(list.cells.size() / 2, "command"),
                           file == "-" ? "standard input" : printable(file));
  return list;
}

/// Such a word could be meant for stint, and be passed on in silence.
void refuse_late_flags(const std::vector<std::string>& words) {
  std::vector<Option> options = options_of(each_command());
  std::ranges::move(global_options(), std::back_inserter(options));
  // A command in several words has flags of its own.
  bool is_suspect = contains(words.front(), " ");
  for (const std::string& word : words) {
    is_suspect |= is_source_mark(word);
    if (!is_suspect || !word.starts_with('-')) continue;
    // As in `--mem=4G` and `-j4`.
    const bool is_long = word.starts_with("--");
    const std::string flag = word.substr(0, is_long ? word.find('=') : word.find_first_of("0123456789", 2));
    const auto is_it = [&](const Option& option) {
      return is_long ? option.flag == flag
                     : option.short_flag == flag && (flag == word || !option.placeholder.empty());
    };
    if (std::ranges::none_of(options, is_it) || try_stamp_of(word)) continue;
    throw Error(
        fmt::format("`{}` comes after the command", flag),
        "put stint's options before the command, and the command's own inside its quotes; an item that "
        "looks like this can come on standard input");
  }
}

ItemList list_of_items(const std::vector<std::string>& words, bool is_null_separated) {
  const auto first_mark = std::ranges::find_if(words, is_source_mark);
  const std::string written = join({words.begin(), first_mark}, " ");
  if (trim(written).empty()) {
    throw Error("`stint each` needs a command",
                "write `stint each 'gzip {}' ::: *.fq`, or `stint each --commands FILE`");
  }
  refuse_late_flags(words);
  const ItemSources sources({first_mark, words.end()}, is_null_separated);
  const ItemCommand command(trim(written), sources.count());
  ItemList list{"", step_for(command.script()), command.columns()};
  list.columns.emplace_back("id");
  Labels labels;
  std::size_t count = 0;
  sources.for_each_item([&](const std::vector<std::string_view>& arguments) {
    std::ranges::move(command.cells(arguments, ++count), std::back_inserter(list.cells));
    list.cells.push_back(labels.unique(join({arguments.begin(), arguments.end()}, ",")));
  });
  list.title = fmt::format("`{}` for {}", printable(written, 60), count_of(count, "item"));
  return list;
}

int print_commands(const Invocation& invocation) {
  const Project project(invocation);
  const auto workflow = project.load(nullptr);
  graph::Disk disk(graph::Disk::Access::read_only);
  graph::History nothing;
  graph::Graph graph(*workflow, disk, nothing, project.graph_options(nullptr));
  graph.advance();
  graph::Preview(graph).check_every_task();
  for (const graph::TaskIndex task : graph.members(0)) {
    const auto work = graph::Preview(graph).work(task, {});
    if (!work) throw Error(fmt::format("`{}` cannot run: {}", graph.id(task), graph.reason(task)));
    print(std::string(trim(work->spec.script)) + "\n");
  }
  return exit_done;
}

/// The user wrote a command line, and has never seen the workflow that was made of it.
Diagnostic in_terms_of_command_line(Diagnostic mistake, const ItemList& list, const Invocation& invocation) {
  const std::vector<std::string_view> lines = split(list.workflow, '\n');
  if (mistake.file != "stint each" || mistake.line == 0 || mistake.line > lines.size()) return mistake;
  const std::string_view line = lines[mistake.line - 1];
  const std::string_view key = line.substr(0, line.find(' '));
  mistake.line = 0;
  if (key != "run") {
    const bool is_jobs = key == "max_parallel" && invocation.has("--jobs");
    mistake.excerpt = fmt::format("    {} {}", is_jobs ? "--jobs" : workflow::flag_of(key),
                                  printable(trim(line.substr(line.find('=') + 1))));
    if (const Key* known = workflow::table_named("steps").find(key);
        known != nullptr && contains(mistake.hint, "`item`"))
      mistake.hint = fmt::format("`{}`: {}", workflow::flag_of(key), flag_help(*known));
    if (is_jobs) mistake.hint = "`--jobs` takes a whole number from 1; leave it out for no limit";
    return mistake;
  }
  mistake.excerpt = "    " + list.title;
  mistake.hint = hint_for_command(std::move(mistake.hint));
  return mistake;
}

int each(const Invocation& invocation) {
  if (invocation.has("--file"))
    throw Error("`stint each` takes no workflow file", "for a file of commands, write `--commands FILE`");
  if (invocation.has("--commands") && !invocation.arguments.empty())
    throw Error(
        fmt::format("`--commands` takes no other command, but got `{}`", printable(invocation.arguments[0])));
  ItemList list = invocation.has("--commands")
                      ? list_of_commands(invocation.value("--commands"))
                      : list_of_items(invocation.arguments, invocation.has("--null"));
  list.workflow += keys_of(invocation);

  Invocation run{.options = invocation.options, .settings = invocation.settings};
  run.list = std::make_shared<const ItemList>(std::move(list));
  run.options.try_emplace("--name", std::vector<std::string>{ItemList::name});
  if (invocation.has("--force")) run.options["--force"] = {ItemList::name};
  try {
    return invocation.has("--dry-run") ? print_commands(run) : run_command().run(run);
  } catch (const DiagnosticError& error) {
    std::vector<Diagnostic> mistakes = error.diagnostics();
    for (Diagnostic& mistake : mistakes) mistake = in_terms_of_command_line(mistake, *run.list, invocation);
    throw DiagnosticError(std::move(mistakes));
  }
}

}  // namespace

Command each_command() {
  std::vector<Option> options{
      {"--commands", "", "FILE", "Run each line of this file; - is standard input"},
      {"--null", "-0", "", "Items in files and on standard input end in NUL, as from find -print0"},
      {"--jobs", "-j", "N", "Run at most this many at once"},
      {"--force", "", "", "Also run the items that are done"},
      {"--dry-run", "-n", "", "Print the commands, and run nothing"}};
  for (const Key* key : step_keys())
    options.push_back({workflow::flag_of(key->name), "", is_switch(*key) ? "" : "VALUE", flag_help(*key)});
  std::ranges::move(controller_options(), std::back_inserter(options));
  return {"each",
          "Run a command for each item of a list, with no workflow file",
          each,
          {"[COMMAND [::: ITEM...]]", "With {} for the item; without :::, items come on standard input", 0,
           -1, true},
          std::move(options),
          {"slurm", "run", "defaults"}};
}

}  // namespace stint::cli
