#include "cli/completion.hpp"

#include <doctest/doctest.h>

#include <set>

#include "cli/command.hpp"
#include "stint/base/text.hpp"
#include "support/scratch_folder.hpp"

using namespace stint;
using namespace stint::cli;

namespace {

/// The answer on one line, without descriptions.
std::string offered(std::string_view line) {
  const auto words = split(line, ' ');
  const std::string answer = complete({words.begin(), words.end()});
  std::vector<std::string> found;
  for (const std::string_view row : split(trim(answer), '\n'))
    found.emplace_back(row.substr(0, row.find('\t')));
  return join(found, " ");
}

}  // namespace

TEST_CASE("commands, flags and their values are completed") {
  CHECK(offered("-C run c") == "words check cancel clean config");
  CHECK(offered("run --file-") == "words --file-wait");
  CHECK(offered("status --file-") == "words");
  CHECK(offered("run --executor=l") == "words local");
  CHECK(offered("run --nonsense=") == "words");
  CHECK(offered("run --params ") == "files");
  CHECK(offered("--state-dir ") == "folders");
}

TEST_CASE("steps come from the workflow that the line names, even if it has mistakes") {
  const testing::ScratchFolder folder;
  publish_file(folder / "w.toml", "steps.align.rnu = 1\nsteps.'$(a b)' = {}\nlimits = {seats = 1, jobs = 2}",
               Durability::cached);
  const std::string start = "-C " + folder.path();
  CHECK(offered(start + " run --file=w.toml --force ") == "words align");
  CHECK(offered(start + " logs -f w.toml -f ") == "words align");
  CHECK(offered(start + " -f w.toml limit ") == "words align jobs cpus mem gpus seats");
  CHECK(offered(start + " run ") == "words");
}

TEST_CASE("no command has a flag twice") {
  for (const Command& command : all_commands()) {
    std::set<std::string> flags;
    for (const auto& options : {global_options(), options_of(command)}) {
      for (const Option& option : options) CHECK_MESSAGE(flags.insert(option.flag).second, option.flag);
    }
  }
}
