#pragma once

#include "stint/workflow/settings.hpp"

namespace stint::workflow {

/// One setting: where it may be given, and how its value is read.
struct Rule {
  enum class Where { anywhere, files, site };

  SettingInfo info;
  std::string_view fallback;  ///< Empty if there is none.
  /// Stores the value and gives it as it was understood. Throws an Error whose message is what it must be.
  /// Null for limits and defaults.
  expr::Value (*apply)(Settings&, const expr::Value&);
  std::string_view slurm_variable;  ///< A variable that is read besides the STINT_ one.
  Where where = Where::anywhere;
};

std::span<const Rule> setting_rules();
/// `STINT_FILE_WAIT` for `file_wait`.
std::string variable_of(std::string_view key);

/// A scalar as it would be typed on the command line.
std::string text_of(const expr::Value& value);

}  // namespace stint::workflow
