#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/error.hpp"
#include "stint/protocol/job.hpp"

// The protocol's values as lines of JSON. Decoders throw Error, naming `source`.
namespace stint::protocol {

// Raise one when an older stint would misread such a file. Adding a field that may be ignored needs no raise.
inline constexpr int manifest_version = 2;
inline constexpr int message_version = 2;

/// A newer stint wrote the file, so trying again will not help.
class NewerFormat : public Error {
 public:
  using Error::Error;
};

/// A manifest's first line.
struct ManifestHead {
  WorkerSettings settings;
  /// Where each element's lines end, in bytes after this line. A job reads only its own.
  std::vector<std::int64_t> ends;
};

std::string encode(const Manifest& manifest);
ManifestHead decode_head(std::string_view line, std::string_view source);
std::vector<TaskSpec> decode_tasks(std::string_view lines, std::string_view source);

/// One line, with its newline.
std::string encode(const Order& order);
/// Nothing for a line that is empty or was cut short.
std::optional<Order> decode_order(std::string_view line);

/// For the database.
std::string encode(const Sharing& sharing);
Sharing decode_sharing(std::string_view line);

std::string encode(const Message& message);
/// A last line without its newline is an error, since it may have been cut short.
std::vector<Message> decode_messages(std::string_view lines, std::string_view source);

}  // namespace stint::protocol
