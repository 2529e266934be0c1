#include "usage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stint/base/text.hpp"
#include "stint/controller/controller.hpp"

namespace stint::cli {
namespace {

constexpr std::size_t most_named = 3;

/// A task that is over in a moment wastes nothing.
bool wastes_cpus(double held_seconds, double used_seconds, double task_seconds) {
  return task_seconds >= 1 && used_seconds < held_seconds / 4;
}

std::string line_of(std::string_view opening, std::vector<std::string> steps) {
  if (steps.empty()) return {};
  const std::string more =
      steps.size() > most_named ? fmt::format(" and {} more", steps.size() - most_named) : "";
  steps.resize(std::min(steps.size(), most_named));
  return fmt::format("{} {}{}.\n", opening, join(steps, ", "), more);
}

}  // namespace

std::string describe_processors(const controller::Attempt& attempt, bool sees_all_cpu) {
  const protocol::Measurement& measured = attempt.measurement;
  const GpuUse gpu = measured.gpu.value_or(GpuUse());
  const bool is_shared = attempt.sharing.gpu && attempt.sharing.gpu->is_shared;
  std::vector<std::string> parts;
  if (gpu.peak > Mebibytes()) {
    parts.push_back(
        fmt::format("used {} of GPU memory{}", format_size(gpu.peak->bytes()),
                    gpu.device_mem > Mebibytes() ? ", of " + format_size(gpu.device_mem.bytes()) : ""));
  }
  if (gpu.peak == Mebibytes()) {
    parts.emplace_back("held a GPU and never used it");
  } else if (gpu.busy) {
    parts.push_back(fmt::format("{} was busy {:.0f}% of the time",
                                is_shared ? "the GPU that it shared" : "its GPU", 100 * *gpu.busy));
  }
  std::string text = parts.empty() ? "" : join(parts, "; ") + "\n";
  const int cpus = attempt.request.cpus.value_or(1);
  const double held = cpus * measured.wall.count();
  if (sees_all_cpu && cpus > 1 && attempt.outcome == Outcome::ok &&
      wastes_cpus(held, measured.cpu.count(), measured.wall.count()))
    text += fmt::format("used only {:.0f}% of its {} CPUs\n", 100 * measured.cpu.count() / held, cpus);
  return text;
}

std::string describe_processors(store::Archive& archive, const workflow::Workflow& workflow) {
  std::vector<std::string> with_gpus;
  std::vector<std::string> with_idle_gpus;
  std::vector<std::string> with_idle_cpus;
  for (const store::ProcessorUse& use : archive.processor_use()) {
    std::vector<std::string> parts;
    if (use.gpu_peak > Mebibytes()) parts.push_back("at most " + format_size(use.gpu_peak.bytes()));
    if (use.gpu_busy) parts.push_back(fmt::format("{:.0f}% busy", 100 * *use.gpu_busy));
    if (!parts.empty()) with_gpus.push_back(fmt::format("`{}` ({})", use.step, join(parts, ", ")));
    if (use.tasks_with_idle_gpu > 0)
      with_idle_gpus.push_back(
          fmt::format("{} of `{}`", count_of(use.tasks_with_idle_gpu, "task"), use.step));
    const auto step = workflow.find_step(use.step);
    if (step && workflow.steps[*step].run && !controller::starts_steps(workflow.steps[*step]) &&
        wastes_cpus(use.cpu_seconds_held, use.cpu_seconds_used, use.mean_seconds))
      with_idle_cpus.push_back(
          fmt::format("`{}` ({:.0f}%)", use.step, 100 * use.cpu_seconds_used / use.cpu_seconds_held));
  }
  return line_of("GPUs:", with_gpus) + line_of("  A GPU was held and never used by", with_idle_gpus) +
         line_of("CPUs: only a small part of `cpus` was used in", with_idle_cpus);
}

}  // namespace stint::cli
