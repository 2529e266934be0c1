#include "stint/protocol/job_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "stint/base/hash.hpp"
#include "stint/base/modes.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/codec.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::protocol {
namespace {

constexpr const char* voided = "void";
constexpr std::string_view no_job_id = "-";

/// Empty if the controller has removed the manifest since it was opened, which NFS makes an error.
std::string read_part(const Descriptor& file, std::int64_t offset, std::size_t length,
                      std::string_view path) try {
  return read_range(file, offset, length, path);
} catch (const SystemError& error) {
  if (!is_absent(error.code())) throw;
  return {};
}

/// With its newline.
std::string first_line(const Descriptor& file, std::string_view path) {
  for (std::size_t length = 16384;; length *= 8) {
    std::string bytes = read_part(file, 0, length, path);
    if (const std::size_t end = bytes.find('\n'); end != std::string::npos) return bytes.substr(0, end + 1);
    if (bytes.size() < length) return bytes;
  }
}

/// A claim's text is a nonce, the job id and the process.
std::optional<Claim> parse_claim(const std::optional<std::string>& text, const std::string& path) {
  if (!text || *text == voided) return std::nullopt;
  if (const auto words = split(*text, ' '); words.size() > 2) {
    if (const auto process = ProcessIdentity::parse(text->substr(words[0].size() + words[1].size() + 2))) {
      return Claim{JobId::parse(words[1] == no_job_id ? "" : words[1]), *process};
    }
  }
  throw Error(fmt::format("the claim `{}` is damaged: it reads `{}`", path, printable(*text)));
}

}  // namespace

JobFiles::JobFiles(const Layout& layout, JobKey job)
    : element_(job.element),
      folder_(layout.submission(job.token)),
      manifest_(manifest_path(layout, job.token)),
      stem_(fmt::format("{}/{}", folder_, job.element)) {}

std::string JobFiles::manifest_path(const Layout& layout, Token token) {
  return layout.submission(token) + "/manifest";
}

std::vector<int> JobFiles::claimed_elements(const Layout& layout, Token token) {
  std::vector<int> elements;
  for (const std::string& name : list_folder(layout.submission(token))) {
    if (name.ends_with(".claim")) elements.push_back(std::atoi(name.c_str()));
  }
  return elements;
}

std::optional<WorkerSettings> JobFiles::settings() const {
  const std::string line = first_line(open_if_present(manifest_), manifest_);
  if (line.empty()) return std::nullopt;
  return decode_head(line, manifest_).settings;
}

std::optional<Assignment> JobFiles::assignment() const {
  const Descriptor manifest = open_if_present(manifest_);
  const std::string line = first_line(manifest, manifest_);
  if (line.empty()) return std::nullopt;
  ManifestHead head = decode_head(line, manifest_);
  const auto position = static_cast<std::size_t>(element_);
  if (position >= head.ends.size()) {
    throw Error(fmt::format("`{}` has no element {}: it holds {}", manifest_, element_,
                            count_of(head.ends.size(), "job")));
  }
  const std::int64_t begin = position == 0 ? 0 : head.ends[position - 1];
  if (head.ends[position] <= begin) return Assignment{std::move(head.settings), {}};
  const auto length = static_cast<std::size_t>(head.ends[position] - begin);
  const std::string lines = read_part(manifest, std::ssize(line) + begin, length, manifest_);
  if (lines.size() != length) {
    if (is_closed()) return std::nullopt;
    throw Error(fmt::format("`{}` is damaged: it is cut short", manifest_));
  }
  return Assignment{std::move(head.settings), decode_tasks(lines, manifest_)};
}

bool JobFiles::try_claim(const Claim& claim) const {
  // The nonce tells apart two runs of a requeued job, which share an id.
  const std::string text =
      fmt::format("{} {} {}", to_hex(random_bits()),
                  claim.job_id.submission.empty() ? no_job_id : claim.job_id.text(), claim.process.text());
  if (race_for_link(claim_path(), text) != text) return false;
  // The manifest is removed before any claim is, so a claim won in a vanishing folder counts for nothing.
  revalidate();
  return !is_closed();
}

std::optional<Claim> JobFiles::try_void() const {
  return parse_claim(race_for_link(claim_path(), voided), claim_path());
}

std::optional<Claim> JobFiles::claim() const {
  revalidate();
  return parse_claim(read_link(claim_path()), claim_path());
}

Descriptor JobFiles::open_orders() const {
  const std::string path = orders_path();
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, mode_for(path)));
  if (!file && errno != ENOENT) throw_system_error("write", path);
  return file;
}

std::optional<std::vector<Order>> JobFiles::read_orders() {
  constexpr std::int64_t most_at_once = 1 << 20;
  has_unread_orders_ = false;
  // Opening a file makes NFS fetch its size, so a look that finds nothing costs one call.
  const Descriptor file(::open(orders_path().c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return std::nullopt;
  std::vector<Order> orders;
  if (status.st_size <= orders_read_) return orders;
  std::string bytes(static_cast<std::size_t>(std::min(status.st_size - orders_read_, most_at_once)), '\0');
  if (::pread(file.get(), bytes.data(), bytes.size(), orders_read_) < 0) return orders;
  // What another host has not flushed yet reads as zeros.
  bytes.resize(std::min(bytes.size(), bytes.find('\0')));
  orders_read_ += std::ssize(bytes);
  has_unread_orders_ = std::ssize(bytes) == most_at_once;
  const std::string text = unfinished_order_ + bytes;
  std::vector<std::string_view> lines = split(text, '\n');
  unfinished_order_ = lines.back();
  lines.pop_back();
  for (const std::string_view line : lines) {
    if (auto order = decode_order(line)) orders.push_back(std::move(*order));
  }
  return orders;
}

bool JobFiles::is_closed() const { return is_gone(manifest_); }

void JobFiles::revalidate() const { revalidate_folder(folder_); }

}  // namespace stint::protocol
