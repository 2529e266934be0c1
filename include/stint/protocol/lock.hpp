#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "stint/base/host.hpp"
#include "stint/protocol/layout.hpp"

namespace stint::protocol {

/// The right to be a state folder's one controller. It needs no file locks from the filesystem.
/// A thread keeps it alive, so take it after any fork that detaches the process.
class Lock {
 public:
  using OnWait = std::function<void(const ProcessIdentity& holder)>;

  /// Nothing if the holder is alive on this host, or as soon as one elsewhere shows a sign of life.
  /// A silent holder elsewhere is watched for `stale_after` and then replaced. Meanwhile
  /// `on_wait`, if set, is called a few times a second.
  static std::optional<Lock> try_acquire(const Layout& layout, Duration stale_after, const OnWait& on_wait);
  /// Who holds it and is not provably dead. Changes nothing.
  static std::optional<ProcessIdentity> holder(const Layout& layout);

  Lock(Lock&& other) noexcept;
  Lock& operator=(Lock&& other) noexcept;
  ~Lock();

  /// Throws Error if another controller has taken over. Call it before each write.
  void verify() const;
  /// Its last holder fell silent on another host, and so may still have files open.
  bool was_taken_over() const { return was_taken_over_; }

 private:
  class Held;
  Lock(std::unique_ptr<Held> held, bool was_taken_over);

  std::unique_ptr<Held> held_;
  bool was_taken_over_;
};

}  // namespace stint::protocol
