#pragma once

#include "stint/workflow/settings.hpp"

// Each function stores a setting, and returns it as it was understood. keys.cpp names them.
namespace stint::workflow {

/// Its message is only what the value must be, such as "true or false".
struct WrongValue : Error {
  using Error::Error;
};

expr::Value read_duration(const expr::Value& value, Duration& setting, bool may_be_zero);
expr::Value read_switch(const expr::Value& value, bool& setting);
/// Replaces a leading `~`.
expr::Value read_path(const expr::Value& value, std::string& setting);
expr::Value read_text(const expr::Value& value, std::string& setting);
expr::Value read_limit(const expr::Value& value, std::string_view name, Limits& limits);
expr::Value read_budget(const expr::Value& value, std::optional<int>& setting);

expr::Value read_submit_rate(const expr::Value& value, Settings& settings);
expr::Value read_partitions(const expr::Value& value, Settings& settings);
expr::Value read_gpu_memory(const expr::Value& value, Settings& settings);
expr::Value read_executor(const expr::Value& value, Settings& settings);
expr::Value read_missing(const expr::Value& value, Settings& settings);
expr::Value read_cache_dir(const expr::Value& value, Settings& settings);
expr::Value read_temp_space(const expr::Value& value, Settings& settings);

/// A scalar as it would be typed on the command line.
std::string text_of(const expr::Value& value);

}  // namespace stint::workflow
