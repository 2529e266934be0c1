#pragma once

#include <string>

#include "stint/protocol/job.hpp"

namespace stint::cache {

/// The folders that make a project's paths its own.
struct Places {
  std::string project;
  std::string state;
};

/// Fills in the recipe of `spec`, whose inputs are listed: the digest of all that can be told without reading
/// a file. `task` must be rendered in the same way for every attempt and project. `details` is of what else
/// the controller knows, such as the sizes of the inputs.
///
/// The paths of the project, and of inputs and outputs elsewhere, are replaced by placeholders. Any other
/// absolute path stays, since its spelling is all that is known of it.
void write_recipe(const protocol::TaskSpec& task, const Places& places, Digest details,
                  protocol::CacheSpec& spec);

/// A text with placeholders for those two folders.
std::string without_places(std::string_view text, const Places& places);

/// Where a store keeps the entries of one recipe. If there is no such folder, no key of that recipe is there.
std::string folder_of_recipe(const std::string& store, const std::string& recipe);

}  // namespace stint::cache
