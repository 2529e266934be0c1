#include "stint/protocol/file_spool.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <iterator>

#include "codec.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/modes.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::protocol {
namespace {

constexpr std::int64_t log_tail_bytes = 8192;
/// No process takes this long over a draft or an offer, so what is older was left by a kill.
constexpr double litter_age_seconds = 24 * 3600;

/// A letter is named SENDER-NUMBER, with numbers of one width.
std::string sender_of(const std::string& letter) { return letter.substr(0, letter.rfind('-')); }

void sweep_litter(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with('.') && !name.ends_with(".offer")) continue;
    const std::string path = join_path(folder, name);
    const auto stamp = try_stamp_of(path);
    if (stamp && wall_now() - static_cast<double>(stamp->modified_ns) / 1e9 > litter_age_seconds) {
      try_remove_tree(path);
    }
  }
}

std::string tail_of(const std::string& path, std::int64_t not_before) {
  // Opening the file first makes NFS fetch its present size.
  read_range(path, 0, 1);
  const auto stamp = fresh_stamp_of(path);
  if (!stamp) return {};
  return read_range(path, std::max(not_before, stamp->size - log_tail_bytes), log_tail_bytes);
}

}  // namespace

FileSpool::FileSpool(Layout layout, Duration file_wait) : layout_(std::move(layout)), file_wait_(file_wait) {
  // Scripts write results under their own umask, so only those who may write the state may enter that folder.
  const unsigned writers = mode_for(layout_.results(), 0222);
  ::mkdir(layout_.results().c_str(), writers | writers << 1U | writers >> 1U);
  for (const std::string& folder :
       {layout_.inbox(), layout_.submissions(), layout_.logs(), layout_.results()}) {
    make_folders(folder);
  }
  sweep_litter(layout_.inbox());
  sweep_litter(layout_.submissions());
}

void FileSpool::open(const Manifest& manifest) {
  make_folders(layout_.logs(manifest.token));
  make_folders(layout_.submission(manifest.token));
  publish_file(JobFiles::manifest_path(layout_, manifest.token), encode(manifest), Durability::synced);
}

void FileSpool::close(Token token) {
  // Removing a claim while the manifest is there would let its attempt run again.
  remove_tree(JobFiles::manifest_path(layout_, token));
  // A job may be adding a file just now, or hold one open on NFS. A hidden folder is swept later.
  const std::string folder = layout_.submission(token);
  if (!try_remove_tree(folder)) {
    std::rename(folder.c_str(), join_path(layout_.submissions(), "." + token.text()).c_str());
  }
  const std::string logs = layout_.logs(token);
  if (::rmdir(logs.c_str()) == 0) ::rmdir(std::string(parent_of(logs)).c_str());
}

std::vector<Token> FileSpool::open_tokens() {
  std::vector<Token> tokens;
  for (const std::string& name : list_folder(layout_.submissions())) {
    if (const auto token = Token::parse(name)) tokens.push_back(*token);
  }
  std::sort(tokens.begin(), tokens.end());
  return tokens;
}

std::vector<TaskSpec> FileSpool::members_of(JobKey job) {
  return JobFiles(layout_, job).assignment().value_or(Assignment{}).members;
}

std::optional<Claim> FileSpool::try_void(JobKey job) { return JobFiles(layout_, job).try_void(); }

std::optional<Claim> FileSpool::claim_of(JobKey job) { return JobFiles(layout_, job).claim(); }

void FileSpool::revoke(JobKey job) { JobFiles(layout_, job).revoke(); }

bool FileSpool::hand_over(JobKey lingering, std::optional<Token> next) {
  return Offer(layout_, lingering).answer(next);
}

std::vector<std::string> FileSpool::new_letters() const {
  const auto list = [&] {
    std::vector<std::string> names = list_folder(layout_.inbox());
    std::erase_if(names,
                  [&](const std::string& name) { return name[0] == '.' || collected_.contains(name); });
    std::sort(names.begin(), names.end());
    return names;
  };
  // A listing that races a sender can show a letter and miss the one before it. A second listing
  // holds everything that was sent before what the first one saw.
  std::map<std::string, std::string> latest;
  for (const std::string& letter : list()) latest[sender_of(letter)] = letter;
  if (latest.empty()) return {};
  std::vector<std::string> letters = list();
  std::erase_if(letters, [&](const std::string& letter) { return letter > latest[sender_of(letter)]; });
  return letters;
}

bool FileSpool::give_up_on(const std::string& letter) {
  const Instant now = steady_now();
  if (now - unreadable_since_.try_emplace(letter, now).first->second < file_wait_) return false;
  make_folders(layout_.unreadable());
  std::rename(join_path(layout_.inbox(), letter).c_str(), join_path(layout_.unreadable(), letter).c_str());
  unreadable_since_.erase(letter);
  return true;
}

std::vector<Message> FileSpool::collect(bool refresh) {
  if (refresh) refresh_listing(layout_.inbox());
  std::vector<Message> messages;
  std::vector<std::string> read;
  std::set<std::string> held_up;  // Senders whose later letters wait behind an unreadable one.
  for (const std::string& letter : new_letters()) {
    if (held_up.contains(sender_of(letter))) continue;
    const std::string path = join_path(layout_.inbox(), letter);
    try {
      std::vector<Message> contents = decode_messages(read_file(path).value_or(""), path);
      std::move(contents.begin(), contents.end(), std::back_inserter(messages));
      read.push_back(letter);
      unreadable_since_.erase(letter);
    } catch (const NewerFormat&) {
      throw;
    } catch (const Error&) {
      if (!give_up_on(letter)) held_up.insert(sender_of(letter));
    }
  }
  collected_.insert(read.begin(), read.end());
  return messages;
}

void FileSpool::acknowledge() {
  // A letter that cannot be removed stays listed, so that it is not returned again.
  std::erase_if(collected_, [&](const std::string& letter) {
    return ::unlink(join_path(layout_.inbox(), letter).c_str()) == 0 || errno == ENOENT;
  });
}

std::vector<Report> FileSpool::progress_of(JobKey job) {
  const JobFiles files(layout_, job);
  files.revalidate();
  const std::string path = files.progress_path();
  const std::string text = read_file(path).value_or("");
  std::vector<Report> reports;
  try {
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      rest.remove_prefix(line.size());
      Message message = std::move(decode_messages(line, path).front());
      if (auto* started = std::get_if<Started>(&message)) reports.emplace_back(std::move(*started));
      if (auto* ended = std::get_if<Ended>(&message)) reports.emplace_back(std::move(*ended));
    }
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error&) {
    // A kill can tear the last line. What came before it stands.
  }
  return reports;
}

std::string FileSpool::log_tail(JobKey job) {
  std::string tail = tail_of(layout_.log(job), 0);
  if (const auto origin = JobFiles(layout_, job).scheduler_log()) {
    tail += tail_of(layout_.log(origin->job), origin->offset);
  }
  return tail;
}

std::string post(const Layout& layout, const Message& message) {
  make_folders(layout.inbox());
  // The time keeps one user's requests in order.
  std::string path = fmt::format("{}/request.{}.{}-0", layout.inbox(),
                                 to_hex(static_cast<std::uint64_t>(wall_now() * 1e6)), to_hex(random_bits()));
  publish_file(path, encode(message), Durability::synced);
  return path;
}

}  // namespace stint::protocol
