// A target is made under a name of its own, and one rename makes it visible. So the lock only spares work,
// and tells what a dead process left from what a live one is making.
#include "installation.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/job/modules.hpp"
#include "stint/job/process.hpp"
#include "stint/protocol/lock.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::runner {
namespace {

using graph::Recipe;

constexpr Duration installer_interval{0.05};
constexpr Duration installer_grace{3};
constexpr std::int64_t bytes_shown = 8192;
constexpr std::size_t lines_shown = 25;

// For both scripts, $1 is what to make and $2 is the source.
constexpr std::string_view pull_image = R"sh(
tool=$(type -P apptainer || type -P singularity) || stint_fail "neither apptainer nor singularity is on PATH"
exec "$tool" pull "$1" "$2"
)sh";

// Not every release of `env create` takes `--yes`.
constexpr std::string_view build_environment = R"sh(
export CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true
for tool in "$CONDA_EXE" "$MAMBA_EXE" conda micromamba mamba; do
  tool=$(type -P -- "$tool") && exec "$tool" env create --prefix "$1" --file "$2"
done
stint_fail "conda, mamba and micromamba are not on PATH"
)sh";

/// Removes a path when it goes out of scope, unless it is kept.
class Draft {
 public:
  explicit Draft(std::string path) : path_(std::move(path)) {}
  Draft(const Draft&) = delete;
  ~Draft() {
    if (!is_kept_) try_remove_tree(path_);
  }

  const std::string& path() const { return path_; }
  void keep() { is_kept_ = true; }

 private:
  std::string path_;
  bool is_kept_ = false;
};

std::vector<std::string> variables_for(const Recipe& recipe) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : recipe.env) {
    // The step's TMPDIR is meant for a node, and its PATH may be meant for the image.
    if (name == "TMPDIR") continue;
    const std::string start = name + "=";
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(start); });
    entries.push_back(start + value +
                      (name == "PATH" ? ":" + environment_variable("PATH").value_or("") : ""));
  }
  return entries;
}

/// Returns the wait status. Nothing that the child started in its process group outlives it.
int wait_for(int pid, const std::atomic<bool>& must_stop) {
  for (std::optional<Instant> deadline; !deadline || steady_now() < *deadline;) {
    // It is not reaped yet, so that its group's id cannot pass to another.
    siginfo_t info{};
    if (::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0)
      break;
    if (must_stop && !deadline) {
      ::kill(-pid, SIGTERM);
      deadline = steady_now() + installer_grace;
    }
    std::this_thread::sleep_for(installer_interval);
  }
  ::kill(-pid, SIGKILL);
  int status = 0;
  if (::waitpid(pid, &status, 0) != pid) throw_system_error("wait for", "the tool");
  return status;
}

std::vector<std::string> last_lines_of(const std::string& log) {
  const std::int64_t size = stamp_of(log).value_or(FileStamp()).size;
  const std::string end = read_range(log, std::max<std::int64_t>(size - bytes_shown, 0), bytes_shown);
  std::vector<std::string> lines;
  for (std::string_view line : split(end, '\n')) {
    // Of a progress bar, only the last state matters.
    line = line.substr(0, line.find_last_not_of("\r ") + 1);
    if (!line.empty()) lines.push_back(printable(line.substr(line.rfind('\r') + 1), 400));
  }
  if (lines.size() > lines_shown) lines.erase(lines.begin(), lines.end() - lines_shown);
  return lines;
}

[[noreturn]] void refuse(int status, const std::string& log, const std::string& complaint) {
  const std::vector<std::string> lines = last_lines_of(log);
  if (const auto cause = read_file(complaint)) throw ToolError(*cause, join(lines, "\n"), true);
  if (WIFSIGNALED(status))
    throw ToolError(fmt::format("the tool was killed by signal {}", WTERMSIG(status)), join(lines, "\n"));
  if (lines.empty()) throw ToolError(fmt::format("the tool exited with status {}", WEXITSTATUS(status)), "");
  const auto telling = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    const std::string lower = to_lower(line);
    return contains(lower, "fatal") || contains(lower, "error") || contains(lower, "critical");
  });
  throw ToolError(std::string(trim(telling == lines.rend() ? lines.back() : *telling)), join(lines, "\n"));
}

/// One holder's try at a recipe.
class Installation {
 public:
  Installation(const Recipe& recipe, const InstallSettings& settings)
      : recipe_(recipe),
        settings_(settings),
        folder_(parent_of(recipe.target)),
        name_(name_of(recipe.target)),
        // Conda writes an environment's path into its files, so it is built where it stays.
        made_(fmt::format("{}.{}", recipe.target, to_hex(random_bits()))),
        notes_(made_.path() + ".part") {}

  /// False if it was stopped.
  bool make(const std::atomic<bool>& must_stop) {
    for (const std::string& name : list_folder(folder_)) {
      if (name.starts_with(name_ + ".")) try_remove_tree(join_path(folder_, name));
    }
    make_folders(notes_.path());
    const std::string log = notes_.path() + "/log";
    const std::string complaint = notes_.path() + "/complaint";
    const std::string script = fmt::format("cd {} || exit\n{}{}", shell_quote(settings_.project),
                                           job::module_commands(recipe_.modules, complaint),
                                           is_image() ? pull_image : build_environment);
    const job::Command command{{find_program("bash").value_or("/bin/bash"), "-c", script, "stint",
                                is_image() ? pulled() : made_.path(), source()},
                               variables_for(recipe_)};
    const int pid =
        job::spawn(command, open_file(log, O_WRONLY | O_CREAT | O_APPEND, 0600).get(), job::Tie::dependent);
    const int status = wait_for(pid, must_stop);
    if (must_stop) return false;
    if (status != 0) refuse(status, log, complaint);
    if (!stamp_of(is_image() ? pulled() : made_.path() + "/conda-meta"))
      throw ToolError("the tool reported success, but made nothing", join(last_lines_of(log), "\n"));
    for (const auto& [path, digest] : recipe_.files) {
      if (digest_of(read_file(path).value_or("")) != digest)
        throw Error(fmt::format("`{}` was changed meanwhile", printable(display_path(path))));
    }
    return true;
  }

  void publish() {
    const std::string ready = is_image() ? pulled() : notes_.path() + "/link";
    if (is_image()) {
      if (::fsync(open_file(ready, O_RDONLY).get()) != 0) throw_system_error("write", ready);
    } else {
      open_file(made_.path() + std::string(Recipe::mark_of_whole), O_WRONLY | O_CREAT);
      protocol::race_for_link(ready, std::string(name_of(made_.path())));
    }
    // NFS may report a failure for a rename that it has done.
    if (::rename(ready.c_str(), recipe_.target.c_str()) != 0) {
      const int code = errno;
      if (!fresh_stamp_of(recipe_.proof())) throw SystemError("create", recipe_.target, code);
    }
    made_.keep();
  }

 private:
  /// For pip's sake, conda and mamba write beside the environment file. Where they cannot, they get a copy.
  std::string source() const {
    if (is_image() || ::access(std::string(parent_of(recipe_.source)).c_str(), W_OK) == 0)
      return recipe_.source;
    for (const auto& file : recipe_.files) {
      make_folders(notes_.path() + std::string(parent_of(file.first)));
      publish_file(notes_.path() + file.first, read_file(file.first).value_or(""), Durability::cached, 0600);
    }
    return notes_.path() + recipe_.source;
  }

  bool is_image() const { return recipe_.kind == Recipe::Kind::image; }
  std::string pulled() const { return notes_.path() + "/image.sif"; }

  const Recipe& recipe_;
  const InstallSettings& settings_;
  std::string folder_;
  std::string name_;
  Draft made_;
  Draft notes_;
};

bool is_still_held(const protocol::Lock& lock) try {
  lock.verify();
  return true;
} catch (const SystemError&) {
  throw;
} catch (const Error&) {
  return false;
}

}  // namespace

Installed try_install(const Recipe& recipe, const InstallSettings& settings,
                      const std::atomic<bool>& must_stop, const std::function<void()>& on_wait,
                      const std::function<void()>& on_start) {
  if (fresh_stamp_of(recipe.proof())) return Installed::already;
  const std::string folder(parent_of(recipe.target));
  make_folders(std::string(parent_of(folder)));
  if (settings.is_private) ::mkdir(folder.c_str(), S_IRWXU);
  const auto lock = protocol::Lock::try_acquire(
      protocol::Layout(fmt::format("{}/.locks/{}", folder, name_of(recipe.target))), settings.longest_silence,
      [&](const ProcessIdentity&) {
        on_wait();
        return !must_stop;
      });
  if (!lock) {
    on_wait();
    return Installed::not_yet;
  }
  protocol::refresh_listing(folder);
  if (fresh_stamp_of(recipe.proof())) return Installed::already;

  on_start();
  Installation installation(recipe, settings);
  // If this process was suspended for long, another has taken over, and has removed what this one made.
  try {
    if (!installation.make(must_stop) || !is_still_held(*lock)) return Installed::not_yet;
  } catch (const Error&) {
    if (is_still_held(*lock)) throw;
    return Installed::not_yet;
  }
  installation.publish();
  return Installed::now;
}

}  // namespace stint::runner
