#include "log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "stint/base/error.hpp"

namespace stint::job {

Log::Log() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe for", "the log");
  our_end_ = Descriptor(ends[0]);
  script_end_ = Descriptor(ends[1]);
  ::fcntl(our_end_.get(), F_SETFL, O_NONBLOCK);
}

void Log::go_to(std::string path) {
  path_ = std::move(path);
  file_ = Descriptor();
}

void Log::relay() {
  constexpr int most_reads = 64;
  std::array<char, 65536> buffer;
  for (int reads = 0; reads < most_reads; ++reads) {
    const ssize_t count = ::read(our_end_.get(), buffer.data(), buffer.size());
    if (count <= 0) return;
    append({buffer.data(), static_cast<std::size_t>(count)});
  }
}

void Log::say(std::string_view words) {
  relay();
  append(fmt::format("stint: {}\n", words));
}

std::int64_t Log::size() const {
  struct stat status {};
  ::fstat(file_.get(), &status);
  return status.st_size;
}

std::string Log::tail(std::int64_t since) const {
  constexpr std::int64_t longest = 1 << 20;
  try {
    return read_range(path_, std::max(since, size() - longest), longest);
  } catch (const Error&) {
    return {};
  }
}

void Log::append(std::string_view bytes) {
  try {
    if (!file_) {
      make_folders(std::string(parent_of(path_)));
      file_ = open_file(path_, O_WRONLY | O_CREAT | O_APPEND);
    }
    write_all(file_, bytes, "the log");
  } catch (const SystemError&) {
    // A gap in the log is better than lost work.
  }
}

}  // namespace stint::job
