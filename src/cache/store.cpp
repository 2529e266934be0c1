#include "stint/cache/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "audience.hpp"
#include "entry.hpp"
#include "names.hpp"
#include "stint/base/fresh_stat.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::cache {
namespace {

constexpr std::size_t largest_index = std::size_t{1} << 30U;

struct Damaged {};

struct stat status_of(const std::string& path, Links links = Links::followed) {
  struct stat status {};
  if (fresh_stat(path, status, links) != 0) throw_system_error("look at", path);
  return status;
}

std::string path_in(const std::string& output, const std::string& name) {
  return name.empty() ? output : join_path(output, name);
}

void sync(const Descriptor& file, std::string_view path) {
  // A network filesystem may tell of a failed write only now. Other errors mean that it cannot sync.
  if (::fdatasync(file.get()) != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT))
    throw_system_error("write", path);
}

/// Looks for any of some texts in a stream.
class Finder {
 public:
  explicit Finder(std::set<std::string> texts) : texts_(std::move(texts)) {
    for (const std::string& text : texts_) longest_ = std::max(longest_, text.size());
  }

  void read(std::string_view piece) {
    if (has_found_ || texts_.empty()) return;
    tail_ += piece.substr(0, longest_);
    has_found_ = is_in(tail_) || is_in(piece);
    if (piece.size() > longest_) tail_ = piece.substr(piece.size() - longest_);
    tail_.erase(0, tail_.size() - std::min(tail_.size(), longest_));
  }
  bool has_found() const { return has_found_; }

 private:
  bool is_in(std::string_view bytes) const {
    return std::ranges::any_of(texts_, [&](const std::string& text) {
      return ::memmem(bytes.data(), bytes.size(), text.data(), text.size()) != nullptr;
    });
  }

  std::set<std::string> texts_;
  std::size_t longest_ = 0;
  std::string tail_;
  bool has_found_ = false;
};

/// A few folders that hold all of these paths, as they are spelt and as `realpath` gives them.
std::set<std::string> few_folders(const std::vector<std::string>& folders) {
  constexpr std::size_t most = 8;
  std::set<std::string> found(folders.begin(), folders.end());
  while (found.size() > most) {
    std::set<std::string> above;
    for (const std::string& folder : found) above.emplace(parent_of(folder));
    found = std::move(above);
  }
  for (const std::string& folder : std::set(found)) {
    std::error_code absent;
    if (const std::string real = std::filesystem::canonical(folder, absent); !absent) found.insert(real);
  }
  return found;
}

std::vector<std::string> parents_of(const std::vector<std::string>& paths) {
  std::vector<std::string> parents;
  for (const std::string& path : paths) parents.emplace_back(parent_of(path));
  return parents;
}

}  // namespace

/// Writes one draft, which only its owner can enter until it is whole.
class Shelf::Writer {
 public:
  Writer(const Shelf& shelf, std::string draft)
      : shelf_(shelf),
        draft_(std::move(draft)),
        own_paths_(few_folders({shelf.places_.project, shelf.places_.state})),
        outside_paths_(few_folders(parents_of(shelf.spec_.hidden_paths))) {
    if (::mkdir(draft_.c_str(), S_IRWXU) != 0) throw_system_error("create the folder", draft_);
    // What it inherits from the store would let others in once the group may enter.
    for (const char* acl : {"system.posix_acl_access", "system.posix_acl_default"})
      ::removexattr(draft_.c_str(), acl);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { remove_entry(draft_); }

  /// Returns the entry's name, less its user.
  std::string write(const Product& product) {
    groups_ = {status_of(draft_).st_gid};
    if (!product.outputs.empty()) groups_.push_back(status_of(product.outputs.front()).st_gid);
    for (const gid_t group : groups_) audience_.consider(group);
    for (std::size_t i = 0; i < product.outputs.size(); ++i) {
      audience_.add_way_to(product.outputs[i]);
      add(i, product.outputs[i], "");
    }
    if (product.result) {
      audience_.add_way_to(shelf_.places_.state);
      audience_.add(shelf_.places_.state, status_of(shelf_.places_.state));
      add_result(*product.result);
    }
    std::string name = shelf_.name_for(own_paths_.has_found()       ? Binding::all
                                       : outside_paths_.has_found() ? Binding::outside
                                                                    : Binding::none);
    const std::string index = join_path(draft_, index_name);
    write_all(create(index), encode_index(items_, name), index);
    open_up();
    return name;
  }

  const std::vector<Item>& items() const { return items_; }

 private:
  Descriptor create(const std::string& path) {
    files_.push_back(path);
    return open_file(path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  }
  std::string next_file() const { return join_path(draft_, std::to_string(items_.size())); }

  void search(std::string_view piece) {
    own_paths_.read(piece);
    outside_paths_.read(piece);
  }

  void add(std::size_t output, const std::string& top, const std::string& name) {
    const std::string path = path_in(top, name);
    const struct stat status = status_of(path, Links::kept);
    Item item{.output = output, .name = name, .mode = status.st_mode & ACCESSPERMS};
    if (!S_ISLNK(status.st_mode)) audience_.add(path, status);
    if (S_ISREG(status.st_mode)) {
      const std::string copy = next_file();
      const Descriptor to = create(copy);
      item.digest = read_whole(open_file(path, O_RDONLY | O_NOFOLLOW), path, [&](std::string_view piece) {
        write_all(to, piece, copy);
        search(piece);
        shelf_.pause_({});
      });
      if (status.st_size >= std::int64_t{1} << 20U) sync(to, copy);
    } else if (S_ISLNK(status.st_mode)) {
      item.kind = Item::Kind::link;
      item.target = protocol::read_link(path).value_or("/");
      if (!stays_inside(name, item.target))
        throw Error(
            fmt::format("its output `{}` is a link to a file that is no part of it", display_path(path)));
    } else if (S_ISDIR(status.st_mode)) {
      item.kind = Item::Kind::folder;
    } else {
      throw Error(fmt::format("its output `{}` is a pipe or a device", display_path(path)));
    }
    items_.push_back(std::move(item));
    if (!S_ISDIR(status.st_mode)) return;
    for (const std::string& inner : list_folder(path)) {
      if (!inner.starts_with(".nfs")) add(output, top, join_path(name, inner));
    }
  }

  void add_result(const std::string& bytes) {
    const std::string copy = next_file();
    write_all(create(copy), bytes, copy);
    search(bytes);
    LongHasher hasher;
    hasher.append(bytes);
    items_.push_back({.kind = Item::Kind::result, .digest = hasher.digest()});
  }

  /// Lets in those who can read what was copied.
  void open_up() {
    const auto group = std::ranges::find_if(groups_, [&](gid_t one) {
      return audience_.has_group(one) && ::chown(draft_.c_str(), static_cast<uid_t>(-1), one) == 0;
    });
    const unsigned readers = S_IRUSR | (group != groups_.end() || audience_.has_everybody() ? S_IRGRP : 0U) |
                             (audience_.has_everybody() ? S_IROTH : 0U);
    for (const std::string& file : files_) {
      const bool has_group = group == groups_.end() || *group == groups_.front() ||
                             ::chown(file.c_str(), static_cast<uid_t>(-1), *group) == 0;
      if (has_group) ::chmod(file.c_str(), readers);
    }
    ::chmod(draft_.c_str(), readers | readers >> 2U | S_IWUSR);
  }

  const Shelf& shelf_;
  std::string draft_;
  Finder own_paths_;
  Finder outside_paths_;
  Audience audience_;
  std::vector<gid_t> groups_;  ///< The store's, and then the outputs'.
  std::vector<Item> items_;
  std::vector<std::string> files_;
};

Shelf::Shelf(const protocol::CacheSpec& spec, const Places& places, LongDigest key, Pause pause)
    : spec_(spec),
      places_(places),
      key_(key),
      pause_(std::move(pause)),
      folder_(folder_of_recipe(spec.store, spec.recipe)),
      lease_(join_path(folder_, Name{key, Name::Kind::lease}.text())) {}

Shelf::~Shelf() {
  lease_.release();
  ::rmdir(folder_.c_str());  // If it is empty, it would only promise an entry.
}

std::string Shelf::name_for(Binding binding) const {
  LongHasher paths;
  if (binding != Binding::none) paths.add(join(spec_.hidden_paths, {"\0", 1}));
  if (binding == Binding::all) paths.add(places_.project).add(places_.state);
  return Name{key_, Name::Kind::entry, binding == Binding::none ? "0" : paths.digest().text()}.text();
}

std::vector<std::pair<std::string, Digest>> Shelf::untried_entries() const {
  std::vector<std::pair<std::string, Digest>> entries;
  if (!fresh_stamp_of(folder_)) return entries;
  const std::set names{name_for(Binding::none), name_for(Binding::outside), name_for(Binding::all)};
  for (const std::string& name : list_folder(folder_)) {
    if (!names.contains(name.substr(0, name.rfind('.')))) continue;
    struct stat status {};
    if (fresh_stat(fmt::format("{}/{}/{}", folder_, name, index_name), status, Links::kept) != 0) continue;
    const Digest looks = digest_of(
        fmt::format("{} {} {} {}", name, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
    // After `--force`, the user's own is the one that they want.
    if (!tried_.contains(looks))
      entries.emplace(status.st_uid == ::geteuid() ? entries.begin() : entries.end(), name, looks);
  }
  return entries;
}

bool Shelf::restore_from(const std::string& entry, Product& product) {
  const struct stat store = status_of(spec_.store);
  // Where anybody can put an entry, anybody could put a program in it.
  const auto is_trusted = [&](uid_t owner) {
    return owner == ::geteuid() || owner == store.st_uid || (store.st_mode & S_IWOTH) == 0;
  };
  if (!is_trusted(status_of(entry, Links::kept).st_uid)) return false;
  const auto read = [&](std::string_view name, const std::function<void(std::string_view)>& use) {
    const std::string path = join_path(entry, name);
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_trusted(status.st_uid))
      throw Damaged{};
    return read_whole(file, path, use);
  };
  const auto gather = [](std::string& bytes, std::size_t limit) {
    return [&bytes, limit](std::string_view piece) {
      if ((bytes += piece).size() > limit) throw Damaged{};
    };
  };

  std::string index;
  read(index_name, gather(index, largest_index));
  const std::string_view name = name_of(entry);
  const auto items = decode_index(index, name.substr(0, name.rfind('.')), product.outputs.size());
  if (!items) throw Damaged{};
  for (std::size_t i = 0; i < items->size(); ++i) {
    const Item& item = (*items)[i];
    if (item.kind == Item::Kind::result) {
      if (read(std::to_string(i), gather(product.result.emplace(), protocol::largest_result)) != item.digest)
        throw Damaged{};
      continue;
    }
    const std::string path = path_in(product.outputs[item.output], item.name);
    if (item.kind == Item::Kind::folder) {
      if (::mkdir(path.c_str(), (item.mode & ACCESSPERMS) | S_IRWXU) != 0) throw_system_error("create", path);
    } else if (item.kind == Item::Kind::link) {
      if (::symlink(item.target.c_str(), path.c_str()) != 0) throw_system_error("create", path);
    } else {
      const Descriptor to = open_file(path, O_WRONLY | O_CREAT | O_EXCL, item.mode & ACCESSPERMS);
      const LongDigest digest = read(std::to_string(i), [&](std::string_view piece) {
        write_all(to, piece, path);
        pause_({});
      });
      if (digest != item.digest) throw Damaged{};
      sync(to, path);
      copied_.push_back({item.output, item.name, digest});
    }
  }
  // For `stint clean --cache`.
  if (::utimensat(AT_FDCWD, entry.c_str(), nullptr, 0) != 0) {
    const std::string used = join_path(folder_, Name{key_, Name::Kind::used}.text());
    ::unlink(used.c_str());
    std::ignore = ::symlink("used", used.c_str());
  }
  return true;
}

bool Shelf::restore(Product& product) {
  const auto undo = [&] {
    for (const std::string& path : product.outputs) try_remove_tree(path);
    product.result.reset();
  };
  for (const auto& [name, looks] : untried_entries()) {
    tried_.insert(looks);
    copied_.clear();
    try {
      if (restore_from(join_path(folder_, name), product)) return true;
    } catch (const Damaged&) {
      has_met_damage_ = true;
      undo();
    } catch (...) {
      undo();
      throw;
    }
  }
  return false;
}

void Shelf::make_folder() const {
  make_folders(spec_.store);
  // Whoever may write to the store may write to these, whatever this user's umask.
  const mode_t mode = status_of(spec_.store).st_mode & ALLPERMS;
  for (const std::string_view folder : {parent_of(parent_of(folder_)), parent_of(folder_), {folder_}}) {
    const std::string path(folder);
    if (::mkdir(path.c_str(), mode) == 0) {
      ::chmod(path.c_str(), mode | S_IRWXU);
    } else if (errno != EEXIST && errno != ENOENT) {
      throw_system_error("write to", spec_.store);
    }
  }
}

bool Shelf::try_lease() {
  // Another job may remove the folder while it is empty.
  constexpr int most_tries = 5;
  for (int tries = 1;; ++tries) {
    make_folder();
    const bool is_writable = ::access((folder_ + '/').c_str(), W_OK) == 0;
    if (!is_writable && (errno != ENOENT || tries == most_tries)) throw_system_error("write to", spec_.store);
    if (is_writable) return lease_.try_take(steady_now());
  }
}

std::string Shelf::new_draft() const {
  return join_path(
      folder_,
      Name{key_, Name::Kind::draft, fmt::format("{}.{}", to_hex(random_bits()), ::geteuid())}.text());
}

void Shelf::put(const Product& product, const std::function<bool()>& are_as_made) {
  make_folder();
  const std::string own = fmt::format(".{}", ::geteuid());
  const auto remove_own = [&](const std::function<bool(const Name&, const std::string&)>& is_meant) {
    for (const std::string& text : list_folder(folder_)) {
      const auto name = Name::parse(text);
      if (!name || name->key != key_ || !text.ends_with(own) || !is_meant(*name, text)) continue;
      // NFS keeps a file that a reader has open, and so its folder. Under another name, that is in nobody's
      // way.
      const std::string trash = new_draft();
      if (std::rename(join_path(folder_, text).c_str(), trash.c_str()) == 0) remove_entry(trash);
    }
  };
  // Those of makers that died.
  if (lease_.is_held())
    remove_own([](const Name& name, const std::string&) { return name.kind == Name::Kind::draft; });

  const std::string draft = new_draft();
  Writer writer(*this, draft);
  const std::string entry = join_path(folder_, writer.write(product) + own);
  if (!are_as_made()) throw Error("an output changed while it was copied");
  const std::set replaced{name_for(Binding::none) + own, name_for(Binding::outside) + own,
                          name_for(Binding::all) + own};
  remove_own([&](const Name&, const std::string& text) { return replaced.contains(text); });
  // If one is there, another process has just made the same.
  if (std::rename(draft.c_str(), entry.c_str()) != 0 && errno != ENOTEMPTY && errno != EEXIST)
    throw_system_error("write", entry);
  copied_.clear();
  for (const Item& item : writer.items()) {
    if (item.kind == Item::Kind::file) copied_.push_back({item.output, item.name, item.digest});
  }
}

}  // namespace stint::cache
