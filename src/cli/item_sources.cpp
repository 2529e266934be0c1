#include "item_sources.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/graph/graph.hpp"

namespace stint::cli {
namespace {

std::string shown(const std::string& file) { return file == "-" ? "standard input" : printable(file); }

std::string read_whole(const std::string& file) {
  auto bytes = read_file(file == "-" ? "/dev/stdin" : file, data::largest_file);
  if (!bytes) throw Error(fmt::format("the file `{}` does not exist", printable(file)));
  return std::move(*bytes);
}

/// Every line, so that positions are line numbers.
std::vector<std::string> lines_of(const std::string& file) {
  const std::string bytes = read_whole(file);
  std::string_view rest = bytes;
  if (rest.find('\0') != std::string_view::npos) {
    throw Error(fmt::format("{} has NUL bytes, so it is not lines of text", shown(file)),
                "save it as UTF-8; or for the items of `find -print0`, add `--null`");
  }
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF"; rest.starts_with(byte_order_mark))
    rest.remove_prefix(byte_order_mark.size());
  std::vector<std::string> lines;
  for (std::string_view line : split(rest, contains(rest, "\n") ? '\n' : '\r')) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    lines.emplace_back(line);
  }
  return lines;
}

std::vector<std::string> items_in(const std::string& file, bool is_null_separated) {
  std::vector<std::string> items;
  if (is_null_separated) {
    const std::string bytes = read_whole(file);
    for (const std::string_view item : split(bytes, '\0')) items.emplace_back(item);
  } else {
    items = lines_of(file);
    // Blanks at the end of a line are a slip, unless a file is named so.
    for (std::string& item : items) {
      const std::size_t length = item.find_last_not_of(" \t") + 1;
      if (length < item.size() && !try_stamp_of(item)) item.resize(length);
    }
  }
  std::erase_if(
      items, [&](const std::string& item) { return is_null_separated ? item.empty() : trim(item).empty(); });
  return items;
}

/// As at the top of a script, whose later lines rely on it.
bool only_prepares_shell(std::string_view command) {
  if (command.find_first_of(";&|>") != std::string_view::npos) return false;
  const std::string_view word = command.substr(0, command.find_first_of(" \t"));
  const std::size_t equals = word.find('=');
  if (word == command && equals != std::string_view::npos) return is_identifier(word.substr(0, equals));
  return is_one_of(word, {"cd", "pushd", "export", "unset", "umask", "module", "ml"}) ||
         (is_one_of(word, {"source", ".", "conda", "mamba", "micromamba"}) &&
          (command.ends_with("/activate") || trim(command.substr(word.size())).starts_with("activate ")));
}

}  // namespace

bool is_source_mark(std::string_view word) { return is_one_of(word, {":::", ":::+", "::::", "::::+"}); }

ItemSources::ItemSources(const std::vector<std::string>& words, bool is_null_separated) {
  if (words.empty()) {
    if (::isatty(STDIN_FILENO) != 0)
      throw Error("there are no items",
                  "put them after `:::`, as in `::: *.fq`, or pipe them in, one to a line");
    sources_.push_back({items_in("-", is_null_separated)});
  }
  std::string_view mark;
  for (const std::string& word : words) {
    if (is_source_mark(word)) mark = word;
    const bool is_linked = mark.ends_with('+') && !sources_.empty();
    if (mark.starts_with("::::")) {
      if (!is_source_mark(word)) sources_.push_back({items_in(word, is_null_separated), is_linked});
    } else if (is_source_mark(word)) {
      sources_.push_back({{}, is_linked});
    } else {
      sources_.back().arguments.push_back(word);
    }
  }
  if (sources_.empty()) throw Error("`::::` needs a file after it");
  double items = 1;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const std::size_t length = sources_[i].arguments.size();
    if (!sources_[i].is_linked) items *= static_cast<double>(length);
    if (sources_[i].is_linked && length != sources_[i - 1].arguments.size()) {
      throw Error(fmt::format("list {} has {}, but is paired with list {}, which has {}", i + 1,
                              count_of(length, "item"), i, sources_[i - 1].arguments.size()),
                  "without the `+`, there is a task for each combination");
    }
  }
  if (items > graph::most_tasks)
    throw Error(fmt::format("these lists make {:.0f} tasks, and the most is {}", items, graph::most_tasks));
}

void ItemSources::for_each_item(
    const std::function<void(const std::vector<std::string_view>&)>& visit) const {
  if (std::ranges::any_of(sources_, [](const Source& source) { return source.arguments.empty(); })) return;
  std::vector<std::string_view> item;
  const std::function<void(std::size_t)> extend = [&](std::size_t last_position) {
    if (item.size() == sources_.size()) return visit(item);
    const Source& source = sources_[item.size()];
    const std::size_t end = source.is_linked ? last_position + 1 : source.arguments.size();
    for (std::size_t position = source.is_linked ? last_position : 0; position < end; ++position) {
      item.push_back(source.arguments[position]);
      extend(position);
      item.pop_back();
    }
  };
  extend(0);
}

std::vector<std::string> read_commands(const std::string& file) {
  std::vector<std::string> commands;
  std::size_t number = 0;
  for (const std::string& line : lines_of(file)) {
    ++number;
    const std::string_view command = trim(line);
    if (command.starts_with("#SBATCH")) {
      throw Error(fmt::format("{}:{}: sbatch never sees this `#SBATCH` line", shown(file), number),
                  "remove it, and ask with flags such as `--mem 4G` and `--time 2h`");
    }
    if (command.empty() || command.starts_with('#')) continue;
    if ((command.size() - command.find_last_not_of('\\') - 1) % 2 == 1) {
      throw Error(fmt::format("{}:{}: this command goes on in the next line", shown(file), number),
                  "each line is a task of its own, so join the two");
    }
    if (only_prepares_shell(command)) {
      throw Error(fmt::format("{}:{}: `{}` would have no effect on the other lines", shown(file), number,
                              printable(command, 60)),
                  "each line has a shell of its own, so put this and `&&` before each command that needs it");
    }
    commands.emplace_back(command);
  }
  return commands;
}

}  // namespace stint::cli
