#pragma once

#include <optional>
#include <string>

// File operations that hold on NFS and Lustre, where other hosts change what this one has cached.
namespace stint::protocol {

/// Makes a symbolic link unless there is one, and returns the text of whichever is there now.
/// Nothing if its folder is gone. `text` must tell this caller from its rivals.
std::optional<std::string> race_for_link(const std::string& path, const std::string& text);
/// Nothing if there is no such link.
std::optional<std::string> read_link(const std::string& path);

/// Makes this host ask whether the folder has changed. Cheap, but a mount may be set to skip it.
/// Returns whether it is there, and may be read.
bool revalidate_folder(const std::string& folder);
/// Opening a file makes NFS fetch its attributes, and opening its folder finds a replacement.
void revalidate_file(const std::string& path);
/// Changes the folder, which always drops this host's cached listing of it.
void refresh_listing(const std::string& folder);
/// Whether there is certainly nothing at this path, not even a broken link. An I/O error is no proof.
bool is_gone(const std::string& path);

/// Writes a new value into a small file, in place, so that it works on a full disk. Never throws.
void beat(const std::string& path) noexcept;
/// As `beat`, with the value that says that there will be no more.
void last_beat(const std::string& path) noexcept;
/// The value, which changes with every beat. Empty before the first.
std::string read_beat(const std::string& path);
bool is_last_beat(const std::string& value);

}  // namespace stint::protocol
