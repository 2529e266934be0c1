#include "launcher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "mounts.hpp"
#include "setup.hpp"
#include "stint/base/text.hpp"

namespace stint::job {
namespace {

Variables own_variables() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return Variables(std::move(entries));
}

/// Under Slurm, the node's GPUs may be other jobs', and a driver may make its files at first use.
std::string job_gpu_option() {
  std::string option = gpu_option("/dev");
  if (own_job_id().submission.empty()) return option;
  if (!job_has_gpus()) return {};
  return option.empty() ? "--nv" : option;
}

}  // namespace

std::string gpu_option(const std::string& devices) {
  if (stamp_of(devices + "/nvidiactl")) return "--nv";
  return try_stamp_of(devices + "/kfd") ? "--rocm" : "";
}

Launcher::Launcher(std::string state_root, std::optional<int> shared_element)
    : state_root_(std::move(state_root)),
      shared_element_(shared_element),
      bash_(find_program("bash").value_or("/bin/bash")),
      variables_(variables_for_tasks(own_variables())) {
  const ProcessIdentity self = ProcessIdentity::current();
  const std::string mark = mark_of_job(self.pid, self.started);
  const auto parts = split(mark, '=');
  variables_.set(parts.front(), parts.back());
}

void Launcher::enter(const std::string& folder) {
  if (has_entered_) return;
  std::error_code ignored;
  const auto is_there = [&] { return std::filesystem::current_path(ignored).native() == folder; };
  const bool was_there = is_there();
  if (!was_there && ::chdir(folder.c_str()) != 0) throw_system_error("enter the workflow's folder", folder);
  has_entered_ = true;
  // Each bash looks up every folder in these two. Without PWD it asks the kernel, which differs only for
  // links.
  variables_.remove("OLDPWD=");
  variables_.remove("PWD=");
  if (!was_there && !is_there()) variables_.set("PWD", folder);
}

Command Launcher::prepare(const protocol::TaskSpec& task, const std::string& folder,
                          const std::string& result_path) {
  if (!scratch_) {
    scratch_.emplace(state_root_);
    if (sweeps_) scratch_->remove_abandoned();
  }
  if (!std::exchange(is_tmp_clear_, false)) scratch_->empty_tmp();
  const std::string code_stem = code_stem_for(task);

  // All of this shares the script's first line, so that bash's messages have the right line numbers.
  // The options come last, since neither the setup nor the file that BASH_ENV names need survive them.
  std::string opening = "set -euo pipefail; ";
  if (const std::string setup = script_setup(task, folder, *scratch_, code_stem); !setup.empty()) {
    Scratch::write(scratch_->setup(), setup);
    opening = fmt::format(". {} || exit; {}", shell_quote(scratch_->setup()), opening);
  }
  Scratch::write(scratch_->script(), opening + task.script);
  if (!task.container.empty())
    Scratch::write(scratch_->entry(),
                   container_entry(task, container_arguments(task, folder), *scratch_, code_stem));

  Variables variables = variables_;
  if (shared_element_) narrow_to_share(variables, task, *shared_element_);
  variables.set(slot_variable, slot_mark());
  variables.set("TMPDIR", scratch_->tmp());
  if (task.ends_with_any_rank) end_steps_with_any_rank(variables);
  if (!result_path.empty()) variables.set("STINT_RESULT", result_path);
  for (const auto& [name, value] : task.env) variables.set(name, value);
  return {{bash_, task.container.empty() ? scratch_->script() : scratch_->entry()}, variables.entries()};
}

void Launcher::clear_tmp() noexcept try {
  if (scratch_) scratch_->empty_tmp();
  is_tmp_clear_ = true;
} catch (const std::exception&) {
  is_tmp_clear_ = false;
}

std::string Launcher::code_stem_for(const protocol::TaskSpec& task) {
  // Where each task has surroundings of its own, the files would only pile up.
  constexpr std::size_t most_kept = 64;
  if (task.modules.empty() && task.conda.empty()) return {};
  Hasher hasher;
  hasher.add(task.conda).add(task.container).add(task.modules.size());
  for (const std::string& module : task.modules) hasher.add(module);
  for (const auto& [name, value] : task.env) hasher.add(name).add(value);
  // A modulefile can read the variables that describe the task's share.
  if (shared_element_ && !task.modules.empty())
    hasher.add(fmt::format("{} {}", task.share.cpus, task.share.mem.count()));
  if (surroundings_.size() < most_kept) surroundings_.insert(hasher.digest());
  return surroundings_.contains(hasher.digest()) ? join_path(code_folder(), to_hex(hasher.digest())) : "";
}

std::vector<std::string> Launcher::container_arguments(const protocol::TaskSpec& task,
                                                       const std::string& folder) const {
  Mounts mounts;
  for (const std::string& own : {folder, scratch_->folder(), scratch_->tmp(), code_folder()})
    mounts.add_folder(own);
  if (is_within(state_root_, folder)) {
    mounts.reach(state_root_);
  } else {
    mounts.add_folder(state_root_);
  }
  for (const protocol::InputSpec& input : task.inputs) {
    mounts.reach(join_path(folder, input.path));
    mounts.reach_links_in(join_path(folder, input.path));
  }
  for (const protocol::OutputSpec& output : task.outputs) {
    const std::string path = normal_path(join_path(folder, output.path));
    make_folders(std::string(parent_of(path)));  // Only what exists can be bound.
    mounts.reach(path);
  }
  std::vector<std::string> words = mounts.arguments();
  if (std::string option = job_gpu_option(); !option.empty()) words.push_back(std::move(option));
  words.insert(words.end(), {"--pwd", folder, task.container, "bash", scratch_->script()});
  return words;
}

std::optional<std::string> Launcher::take_complaint() {
  auto complaint = read_file(scratch_->complaint());
  if (complaint) remove_tree(scratch_->complaint());
  return complaint;
}

}  // namespace stint::job
