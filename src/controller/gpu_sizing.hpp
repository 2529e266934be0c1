#pragma once

#include "evidence.hpp"
#include "retry.hpp"

namespace stint::controller {

/// What one attempt asks of its GPUs: learned, and grown after any ran out of memory.
class GpuSizing {
 public:
  /// `evidence` has just answered the step's keys.
  GpuSizing(const workflow::Step& step, const workflow::Resources& ask, Evidence& evidence,
            std::span<const Attempt> past);

  /// `largest` is the memory of the largest type that the task can get, if the settings tell.
  Growth settle(std::optional<Mebibytes> largest);
  const GpuShare& share() const { return share_; }
  /// The memory to choose a type of GPU by. Nothing if any will do.
  std::optional<Mebibytes> least_type() const { return least_type_; }

 private:
  void make_room(Growth& growth);
  void outgrow_devices(std::optional<Mebibytes> largest, Growth& growth);

  const workflow::Step& step_;
  std::span<const Attempt> past_;
  GpuShare share_;
  std::optional<Mebibytes> least_type_;
  bool is_learned_ = false;
};

/// Zero if the settings do not say.
Mebibytes memory_of_type(const workflow::Settings& settings, std::string_view gpu_type);

}  // namespace stint::controller
