#include "foreign_flags.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "stint/base/text.hpp"

namespace stint::cli {

std::string_view hint_for_foreign_flag(std::string_view flag) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 12> hints{{
      {"-j", "`stint run --jobs N` limits the jobs in flight"},
      {"-c --cores",
       "`stint run --cpus N` limits the CPUs in use, and a step's `cpus` sets what one task gets"},
      {"-k --keep-going", "independent tasks go on after a failure, unless you give `--fail-fast`"},
      {"-F --forceall",
       "`stint run --force STEP` runs a step again, and after `stint clean --all`, every task runs"},
      {"-R --forcerun", "`stint run --force TASK` runs a task or a step again"},
      {"--touch", "`stint run --accept TASK` counts a task or a step done"},
      {"--unlock",
       "`stint run` takes over a dead controller's lock by itself, and `stint cancel` stops a live one"},
      {"-resume --resume --rerun-incomplete", "`stint run` always resumes, and redoes what did not finish"},
      {"--configfile -params-file", "`stint run --params FILE` reads parameters from a file"},
      {"-s --snakefile", "`-f FILE` names the workflow"},
      {"--dryrun", "`stint plan` shows what would run"},
      {"--profile -profile", "`--config FILE` reads settings from a file"},
  }};
  flag = flag.substr(0, flag.find_first_of("0123456789"));  // As in `-j8`.
  for (const auto& [flags, hint] : hints) {
    const auto spellings = split(flags, ' ');
    if (std::find(spellings.begin(), spellings.end(), flag) != spellings.end()) return hint;
  }
  return {};
}

}  // namespace stint::cli
