#include "stint/protocol/job_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "codec.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/modes.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::protocol {
namespace {

constexpr const char* voided = "void";
constexpr std::string_view no_job_id = "-";

/// With its newline. Empty if there is no such file.
std::string first_line(const std::string& path) {
  for (std::size_t length = 16384;; length *= 8) {
    std::string bytes = read_range(path, 0, length);
    if (const std::size_t end = bytes.find('\n'); end != std::string::npos) return bytes.substr(0, end + 1);
    if (bytes.size() < length) return bytes;
  }
}

/// A claim's text is a nonce, the job id and the process.
std::optional<Claim> parse_claim(const std::optional<std::string>& text, const std::string& path) {
  if (!text || *text == voided) return std::nullopt;
  if (const auto words = split(*text, ' '); words.size() > 2) {
    if (const auto process = ProcessIdentity::parse(text->substr(words[0].size() + words[1].size() + 2))) {
      return Claim{std::string(words[1] == no_job_id ? "" : words[1]), *process};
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

std::optional<JobSettings> JobFiles::settings() const {
  const std::string line = first_line(manifest_);
  if (line.empty()) return std::nullopt;
  return decode_head(line, manifest_).settings;
}

std::optional<Assignment> JobFiles::assignment() const {
  const std::string line = first_line(manifest_);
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
  const std::string lines = read_range(manifest_, static_cast<std::int64_t>(line.size()) + begin, length);
  if (lines.size() != length) {
    if (is_closed()) return std::nullopt;
    throw Error(fmt::format("`{}` is damaged: it is cut short", manifest_));
  }
  return Assignment{std::move(head.settings), decode_members(lines, manifest_)};
}

bool JobFiles::try_claim(const Claim& claim) const {
  // The nonce tells apart two runs of a requeued job, which share an id.
  const std::string text = fmt::format("{} {} {}", to_hex(random_bits()),
                                       claim.job_id.empty() ? no_job_id : claim.job_id, claim.process.text());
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

void JobFiles::revoke() const { race_for_link(stem_ + ".revoked", "revoked"); }

bool JobFiles::is_revoked() const {
  struct stat status {};
  return ::lstat((stem_ + ".revoked").c_str(), &status) == 0 || is_closed();
}

bool JobFiles::is_closed() const { return is_gone(manifest_); }

void JobFiles::revalidate() const { revalidate_folder(folder_); }

void JobFiles::note_scheduler_log(LogPosition position) const {
  race_for_link(stem_ + ".origin",
                fmt::format("{} {} {}", position.job.token.text(), position.job.element, position.offset));
}

std::optional<LogPosition> JobFiles::scheduler_log() const {
  const std::string text = read_link(stem_ + ".origin").value_or("");
  const auto words = split(text, ' ');
  const auto token = Token::parse(words[0]);
  if (!token || words.size() != 3) return std::nullopt;
  return LogPosition{{*token, static_cast<int>(parse_number(words[1]).value_or(0))},
                     static_cast<std::int64_t>(parse_number(words[2]).value_or(0))};
}

Offer::Offer(const Layout& layout, JobKey job)
    : folder_(fmt::format("{}-{}.offer", layout.submission(job.token), job.element)) {}

bool Offer::make() const { return ::mkdir(folder_.c_str(), mode_for(folder_, 0777)) == 0 || errno == EEXIST; }

bool Offer::is_answered() const { return !list_folder(folder_).empty(); }

std::optional<Token> Offer::withdraw() const {
  if (::rmdir(folder_.c_str()) == 0) return std::nullopt;
  refresh_listing(folder_);
  const auto next = read_link(folder_ + "/next");
  try_remove_tree(folder_);
  return Token::parse(next.value_or(""));
}

bool Offer::answer(std::optional<Token> next) const {
  revalidate_folder(std::string(parent_of(folder_)));
  const std::string text = next ? next->text() : "none";
  return race_for_link(folder_ + "/next", text) == text;
}

}  // namespace stint::protocol
