#pragma once

#include <optional>
#include <string>

namespace stint::workflow {

/// As `read_file`. A command may load its workflow twice, so a pipe gives again what it gave the first time.
std::optional<std::string> reread_file(const std::string& path, std::size_t limit);

}  // namespace stint::workflow
