#include "stint/protocol/file_spool.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <iterator>

#include "stint/base/hash.hpp"
#include "stint/base/modes.hpp"
#include "stint/protocol/codec.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::protocol {
namespace {

constexpr std::int64_t log_tail_bytes = 8192;
/// No process takes this long over a draft, so what is older was left by a kill.
constexpr double litter_age_seconds = 24 * 3600;

/// A file in the inbox is named SENDER-NUMBER, with numbers of one width.
std::string sender_of(const std::string& file) { return file.substr(0, file.rfind('-')); }
bool is_senders_first(const std::string& file) {
  return file.find_first_not_of('0', file.rfind('-') + 1) == std::string::npos;
}

void sweep_litter(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with('.')) continue;
    const std::string path = join_path(folder, name);
    const auto stamp = try_stamp_of(path);
    if (stamp && wall_now() - static_cast<double>(stamp->modified_ns) / 1e9 > litter_age_seconds) {
      try_remove_tree(path);
    }
  }
}

}  // namespace

FileSpool::FileSpool(Layout layout, Duration file_wait, Writer write, std::function<void()> install)
    : layout_(std::move(layout)),
      file_wait_(file_wait),
      write_(std::move(write)),
      install_(std::move(install)) {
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
  write_([&] {
    if (install_) install_();
    make_folders(layout_.logs(manifest.token));
    make_folders(layout_.submission(manifest.token));
    publish_file(JobFiles::manifest_path(layout_, manifest.token), encode(manifest), Durability::synced);
  });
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

std::map<int, TaskSpec> FileSpool::tasks_of(JobKey job, const std::set<int>& members) {
  JobFiles files(layout_, job);
  std::map<int, TaskSpec> tasks;
  const auto keep = [&](TaskSpec& task) {
    if (members.contains(task.member)) tasks[task.member] = std::move(task);
  };
  for (TaskSpec& task : files.assignment().value_or(Assignment{}).tasks) keep(task);
  do {
    for (Order& order : files.read_orders().value_or(std::vector<Order>())) {
      if (order.kind == Order::Kind::run) keep(order.task);
    }
  } while (files.has_unread_orders());
  return tasks;
}

std::optional<Claim> FileSpool::try_void(JobKey job) {
  std::optional<Claim> holder;
  write_([&] { holder = JobFiles(layout_, job).try_void(); });
  return holder;
}

std::optional<Claim> FileSpool::claim_of(JobKey job) { return JobFiles(layout_, job).claim(); }

void FileSpool::send(JobKey job, const std::vector<Order>& orders) {
  const JobFiles files(layout_, job);
  std::string lines = "\n";  // A controller that was killed may have left half a line.
  for (const Order& order : orders) lines += encode(order);
  Descriptor file;
  write_([&] { file = files.open_orders(); });
  // This is never tried again, since a task that was sent twice would run twice.
  if (file) write_all(file, lines, files.orders_path());
}

std::vector<std::string> FileSpool::new_files() const {
  const auto list = [&] {
    std::vector<std::string> names = list_folder(layout_.inbox());
    std::erase_if(names,
                  [&](const std::string& name) { return name[0] == '.' || collected_.contains(name); });
    std::sort(names.begin(), names.end());
    return names;
  };
  // A listing that races a sender can show a file and miss the one before it. A second listing
  // holds everything that was sent before what the first one saw.
  std::vector<std::string> files = list();
  if (std::ranges::all_of(files, is_senders_first)) return files;
  std::map<std::string, std::string> latest;
  for (const std::string& file : files) latest[sender_of(file)] = file;
  files = list();
  std::erase_if(files, [&](const std::string& file) { return file > latest[sender_of(file)]; });
  return files;
}

bool FileSpool::give_up_on(const std::string& file) {
  const Instant now = steady_now();
  if (now - unreadable_since_.try_emplace(file, now).first->second < file_wait_) return false;
  make_folders(layout_.unreadable());
  std::rename(join_path(layout_.inbox(), file).c_str(), join_path(layout_.unreadable(), file).c_str());
  unreadable_since_.erase(file);
  return true;
}

std::vector<Message> FileSpool::collect(bool refresh) {
  if (refresh) refresh_listing(layout_.inbox());
  std::vector<Message> messages;
  std::vector<std::string> read;
  std::set<std::string> held_up;  // Senders whose later files wait behind an unreadable one.
  for (const std::string& file : new_files()) {
    if (held_up.contains(sender_of(file))) continue;
    const std::string path = join_path(layout_.inbox(), file);
    try {
      std::vector<Message> contents = decode_messages(read_file(path).value_or(""), path);
      std::move(contents.begin(), contents.end(), std::back_inserter(messages));
      read.push_back(file);
      unreadable_since_.erase(file);
    } catch (const NewerFormat&) {
      throw;
    } catch (const Error&) {
      if (!give_up_on(file)) held_up.insert(sender_of(file));
    }
  }
  collected_.insert(read.begin(), read.end());
  return messages;
}

void FileSpool::acknowledge() {
  // A file that cannot be removed stays listed, so that it is not returned again.
  std::erase_if(collected_, [&](const std::string& file) {
    return ::unlink(join_path(layout_.inbox(), file).c_str()) == 0 || errno == ENOENT;
  });
}

std::string FileSpool::log_tail(JobKey job) {
  const std::string path = layout_.log(job);
  revalidate_file(path);
  const std::int64_t size = fresh_stamp_of(path).value_or(FileStamp()).size;
  return read_range(path, std::max<std::int64_t>(0, size - log_tail_bytes), log_tail_bytes);
}

std::vector<Message> read_inbox(const Layout& layout) {
  revalidate_folder(layout.inbox());
  std::vector<std::string> files = list_folder(layout.inbox());
  std::erase_if(files, [](const std::string& name) { return name.starts_with('.'); });
  std::sort(files.begin(), files.end());
  std::vector<Message> messages;
  for (const std::string& file : files) {
    const std::string path = join_path(layout.inbox(), file);
    try {
      std::ranges::move(decode_messages(read_file(path).value_or(""), path), std::back_inserter(messages));
    } catch (const Error&) {
      // The next controller deals with it.
    }
  }
  return messages;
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
