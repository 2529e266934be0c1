#pragma once

#include <map>
#include <optional>
#include <string>

#include "stint/base/units.hpp"

namespace stint::cache {

/// Lets one process of many, on any host, do a piece of work while the others wait. It only saves work: two
/// holders at once do no harm.
///
/// A lease is a link named `PATH.N`, whose holder keeps renewing its time. One whose holder has died is left
/// in place and the next number is taken, since removing it could remove a rival's new one.
class Lease {
 public:
  /// After this long without a beat, a holder counts as dead.
  static constexpr Duration longest_silence{60};

  explicit Lease(std::string path) : path_(std::move(path)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { release(); }

  /// False while another may hold it, or if its folder is gone. Throws SystemError.
  bool try_take(Instant now);
  bool is_held() const { return number_.has_value(); }
  /// Call it often while it is held. It costs nothing unless a beat is due.
  void beat(Instant now) noexcept;
  void release() noexcept;

 private:
  struct Sighting {
    std::string looks;
    Instant since;
  };

  std::string link(int number) const { return path_ + '.' + std::to_string(number); }
  bool has_died(int number, const std::string& holder, Instant now);

  std::string path_;
  std::string own_text_;
  std::optional<int> number_;
  Instant beat_at_;
  std::map<int, Sighting> sightings_;
};

}  // namespace stint::cache
