#pragma once

#include "stint/controller/controller.hpp"

namespace stint::runner {

/// What the run loop needs of the world. The commands give it the real one, and the simulation its own.
class Environment {
 public:
  virtual ~Environment() = default;
  virtual const controller::Ports& ports() const = 0;
  virtual Instant now() const = 0;
  /// Returns whether it woke early for a message.
  virtual bool sleep(Duration longest) = 0;
  /// The first signal that asked to stop, or 0.
  virtual int stop_signal() const = 0;
  /// Lets other commands see what is committed. Unless it `is_urgent`, it may put that off.
  virtual void publish(bool is_urgent) = 0;
  virtual bool is_published() const = 0;
};

/// Called after each turn, with whether anything happened in it and how long ago anything last did.
/// Returns how long the loop may sleep, or nothing to end it.
using AfterTurn = std::function<std::optional<Duration>(bool was_eventful, Duration quiet)>;

/// Gives the activity its turns until it is finished, or `after_turn` ends the loop.
void loop(controller::Activity& activity, Environment& environment, const AfterTurn& after_turn);

}  // namespace stint::runner
