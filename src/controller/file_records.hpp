#pragma once

#include "stint/controller/controller.hpp"

namespace stint::controller {

/// Saves what became of one attempt's files.
class FileRecords {
 public:
  FileRecords(const Ports& ports, const std::string& folder, Attempt& attempt,
              std::vector<std::string>& notices)
      : ports_(ports), folder_(folder), attempt_(attempt), notices_(notices) {}

  void take_in(const std::vector<protocol::MovedFile>& moved);
  /// Also makes the attempt's fingerprint say what the job saw.
  void take_in(const protocol::Ended& report);
  /// For an attempt that may have run, and sent no report. It `was_watched` if its job was followed to its
  /// end, so that nobody has had time to put anything else at its paths.
  void take_in_silence(const protocol::TaskSpec& spec, bool was_watched);

 private:
  void take_in_output(const protocol::MadeFile& file, bool has_succeeded);
  /// Returns whether it still counts as an input.
  bool update(graph::Input& input, const protocol::SeenFile* seen, bool has_succeeded);
  /// For another task's output.
  void take_in_change(const protocol::SeenFile& seen, bool has_succeeded);
  bool has_kept_content(const protocol::SeenFile& seen) const;

  const Ports& ports_;
  const std::string& folder_;
  Attempt& attempt_;
  std::vector<std::string>& notices_;
};

/// The sum that Completion::output_marks holds.
Digest marks_of(const std::vector<protocol::MadeFile>& outputs);

}  // namespace stint::controller
