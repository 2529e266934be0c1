#pragma once

#include <sys/stat.h>

#include <string>

namespace stint {

enum class Links : bool { kept, followed };

/// As stat or lstat, with their result and errno, but on NFS it asks the server, where they would answer from
/// a cache that may be a minute old. "Not found" can still be cached; `fresh_stamp_of` deals with that.
///
/// On other filesystems it is one call. On NFS it adds one request for the file, and one for each folder
/// above it that has not been checked in the last second. Threads may call it at once.
int fresh_stat(const std::string& path, struct stat& status, Links links = Links::followed);

}  // namespace stint
