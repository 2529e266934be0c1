#pragma once

#include <string>

namespace stint::job {

/// A job's private folder on the node. Its members use it in turn, so that a quick one creates nothing.
class Scratch {
 public:
  /// It goes in $TMPDIR, or if this node lacks that, in /tmp, /var/tmp or `last_resort`.
  explicit Scratch(const std::string& last_resort);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& folder() const { return folder_; }
  std::string script() const { return folder_ + "/script"; }
  /// The script's $TMPDIR.
  std::string tmp() const { return folder_ + "/tmp"; }
  /// Where a wrapper says why it could not start the script.
  std::string complaint() const { return folder_ + "/complaint"; }

  /// Writes the script, and leaves `tmp` there and empty.
  void prepare(const std::string& script_text) const;

 private:
  std::string folder_;
};

}  // namespace stint::job
