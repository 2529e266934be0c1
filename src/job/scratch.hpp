#pragma once

#include <string>

namespace stint::job {

/// A job's two private folders on the node: one for stint's files, and the scripts' $TMPDIR. Its members use
/// them in turn, so that a quick one creates nothing.
class Scratch {
 public:
  /// They go in $TMPDIR, or if this node lacks that, in /tmp, /var/tmp or `last_resort`.
  explicit Scratch(const std::string& last_resort);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& folder() const { return folder_; }
  /// Its name is short, since programs make sockets in it, whose paths may have 107 bytes. Its parent is
  /// the site's own, so that Slurm can make it on a job's other nodes.
  const std::string& tmp() const { return tmp_; }

  std::string script() const { return folder_ + "/script"; }
  /// What the script's shell reads first.
  std::string setup() const { return folder_ + "/setup"; }
  /// What starts the container.
  std::string entry() const { return folder_ + "/entry"; }
  /// The task's variables, on their way into the container.
  std::string variables() const { return folder_ + "/variables"; }
  /// Where the setup says why it could not start the script.
  std::string complaint() const { return folder_ + "/complaint"; }

  /// Removes the folders beside these whose makers are dead. One that is killed cannot clean up.
  void remove_abandoned() const;
  /// Leaves `tmp` there and empty.
  void empty_tmp() const;
  static void write(const std::string& path, const std::string& text);

 private:
  std::string folder_;
  std::string tmp_;
};

}  // namespace stint::job
