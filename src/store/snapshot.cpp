// An update is a row of 8-byte numbers, lowest byte first, and blocks:
//   the size of the database, a count N, N times a block's offset and its bytes, a checksum.
// The checksum also covers the one before, so an update counts only after those that it was written after.
#include "snapshot.hpp"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "stint/base/files.hpp"

namespace stint::store {
namespace {

/// Smaller than a page, of which a commit often changes a few bytes.
constexpr std::size_t block_size = 256;
constexpr std::size_t chunk_size = std::size_t{1} << 20U;
constexpr std::size_t number_size = 8;
constexpr std::size_t entry_size = number_size + block_size;
constexpr std::size_t sqlite_header_size = 100;
/// The file is written anew when it would pass this many times the database's size. That takes at least as
/// many bytes of updates as it costs.
constexpr std::size_t most_growth = 2;
/// A file is replaced far less often than it can be read, so this many failures in a row are no race.
constexpr int most_reads = 10;

void put_number(std::string& bytes, std::uint64_t number) {
  number = htole64(number);
  bytes.append(reinterpret_cast<const char*>(&number), number_size);
}

std::uint64_t number_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.substr(offset, number_size).data(), number_size);
  return le64toh(number);
}

/// The page size times the page count, from the header that SQLite's "Database File Format" describes.
std::size_t size_in_header(std::string_view header) {
  if (header.size() < sqlite_header_size) return header.size();
  const auto field = [&](std::size_t offset, std::size_t length) {
    std::size_t number = 0;
    for (const char byte : header.substr(offset, length))
      number = number << 8U | static_cast<unsigned char>(byte);
    return number;
  };
  return (field(16, 2) == 1 ? 65536 : field(16, 2)) * field(28, 4);
}

std::size_t size_of(Database& database) { return size_in_header(database.read({0, sqlite_header_size})); }

std::size_t length_of(const Descriptor& file, const std::string& path) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) throw_system_error("read", path);
  return static_cast<std::size_t>(status.st_size);
}

/// Calls `visit(offset, bytes)` for each block of `bytes`, which lie at `offset` in the database.
void for_each_block(std::size_t offset, std::string_view bytes, const auto& visit) {
  for (std::size_t at = 0; at + block_size <= bytes.size(); at += block_size)
    visit(offset + at, bytes.substr(at, block_size));
}

class SnapshotReader {
 public:
  explicit SnapshotReader(const std::string& path)
      : path_(path),
        file_(open_file(path, O_RDONLY)),
        length_(length_of(file_, path)),
        stated_size_(size_in_header(read(0, sqlite_header_size))),
        copy_size_(std::min(length_, stated_size_)) {}

  std::size_t length() const { return length_; }
  std::size_t copy_size() const { return copy_size_; }
  bool is_copy_whole() const { return copy_size_ == stated_size_ && copy_size_ >= block_size; }
  /// Where the last whole update ends, and its checksum. They are known after `replay`.
  std::size_t end() const { return end_; }
  Digest checksum() const { return checksum_; }

  /// Builds the database through `resize(size)` and `write(offset, bytes)`.
  void replay(const auto& resize, const auto& write) {
    resize(copy_size_);
    for (std::size_t offset = 0; offset < copy_size_; offset += chunk_size)
      write(offset, read(offset, std::min(chunk_size, copy_size_ - offset)));
    end_ = copy_size_;
    while (const auto update = next_update()) {
      resize(number_at(*update, 0));
      for (std::size_t at = 2 * number_size; at < update->size(); at += entry_size)
        write(number_at(*update, at), update->substr(at + number_size, block_size));
    }
  }

 private:
  /// Shorter at the end of the file. It is valid until the next call.
  std::string_view read(std::size_t offset, std::size_t length) {
    buffer_.resize(length);
    std::size_t done = 0;
    while (done < length) {
      const ssize_t count =
          ::pread(file_.get(), &buffer_[done], length - done, static_cast<off_t>(offset + done));
      if (count == 0) break;
      if (count < 0 && errno != EINTR) throw_system_error("read", path_);
      if (count > 0) done += static_cast<std::size_t>(count);
    }
    return {buffer_.data(), done};
  }

  /// Without its checksum.
  std::optional<std::string_view> next_update() {
    const std::string_view head = read(end_, 2 * number_size);
    if (head.size() < 2 * number_size) return std::nullopt;
    const std::uint64_t size = number_at(head, 0);
    const std::uint64_t count = number_at(head, number_size);
    // Each block of the database is somewhere in the file.
    if (size > length_ || count > length_ / entry_size) return std::nullopt;
    const std::size_t body_size = 2 * number_size + count * entry_size;
    const std::string_view update = read(end_, body_size + number_size);
    if (update.size() < body_size + number_size) return std::nullopt;
    const std::string_view body = update.substr(0, body_size);
    if (number_at(update, body_size) != Hasher().add(checksum_).add(body).digest()) return std::nullopt;
    for (std::size_t at = 2 * number_size; at < body_size; at += entry_size) {
      if (number_at(body, at) / block_size >= size / block_size || number_at(body, at) % block_size != 0)
        return std::nullopt;
    }
    checksum_ = number_at(update, body_size);
    end_ += update.size();
    return body;
  }

  const std::string& path_;
  Descriptor file_;
  std::string buffer_;
  std::size_t length_;
  std::size_t stated_size_;
  std::size_t copy_size_;
  std::size_t end_ = 0;
  Digest checksum_ = 0;
};

std::string database_in(SnapshotReader& reader) {
  std::string image;
  image.reserve(reader.length());
  reader.replay(
      [&](std::size_t size) { image.resize(size); },
      [&](std::size_t offset, std::string_view bytes) { image.replace(offset, bytes.size(), bytes); });
  return image;
}

void sync(const Descriptor& file, const std::string& path) {
  if (::fdatasync(file.get()) != 0) throw_system_error("write", path);
}

}  // namespace

std::optional<std::string> read_snapshot(const std::string& path) {
  for (int reads = 1;; ++reads) {
    try {
      if (!fresh_stamp_of(path)) return std::nullopt;
      SnapshotReader reader(path);
      return database_in(reader);
    } catch (const SystemError& error) {
      const bool was_replaced = error.code() == ESTALE || error.code() == ENOENT;
      if (!was_replaced || reads == most_reads) throw;
    }
  }
}

void finish_restoring(const std::string& database_path) {
  SnapshotReader reader(database_path);
  if (reader.length() == reader.copy_size()) return;
  const std::string image = database_in(reader);
  // Otherwise the extra bytes are those of an unfinished transaction, which SQLite rolls back.
  if (reader.end() > reader.copy_size()) publish_file(database_path, image, Durability::synced);
}

void SnapshotWriter::publish(Database& database, const std::string& path) {
  std::vector<Database::Extent> written = database.take_written();
  std::optional<Published> published = std::exchange(published_, std::nullopt);
  if (!published) {
    // An earlier controller may have stopped before it published, so any block may differ.
    published = survey_.valid() ? survey_.get() : survey(path);
    written = {{0, size_of(database)}};
  }
  if (!published || !append(database, std::move(written), path, *published))
    published = rewrite(database, path);
  published_ = std::move(published);
}

std::size_t SnapshotWriter::size() const { return published_ ? published_->blocks.size() * block_size : 0; }

std::optional<SnapshotWriter::Published> SnapshotWriter::survey(const std::string& path) {
  try {
    SnapshotReader reader(path);
    // Readers would take updates for the part that is missing.
    if (!reader.is_copy_whole()) return std::nullopt;
    std::vector<Digest> blocks;
    const auto note = [&](std::size_t offset, std::string_view block) {
      blocks[offset / block_size] = digest_of(block);
    };
    reader.replay([&](std::size_t size) { blocks.resize(size / block_size); },
                  [&](std::size_t offset, std::string_view bytes) { for_each_block(offset, bytes, note); });
    return Published{std::move(blocks), reader.end(), reader.checksum()};
  } catch (const SystemError&) {
    return std::nullopt;  // Writing it anew repairs it, or gives the error that matters.
  }
}

bool SnapshotWriter::append(Database& database, std::vector<Database::Extent> written,
                            const std::string& path, Published& published) {
  // It is opened each time, since someone may have removed it or written to it.
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file || length_of(file, path) != published.length) return false;

  const std::size_t size = size_of(database);
  const std::size_t old_size = published.blocks.size() * block_size;
  published.blocks.resize(size / block_size);
  std::string entries;
  const auto add_if_changed = [&](std::size_t offset, std::string_view block) {
    const Digest digest = digest_of(block);
    if (std::exchange(published.blocks[offset / block_size], digest) == digest) return;
    put_number(entries, offset);
    entries += block;
  };
  const auto is_too_long = [&] {
    // An update is held in memory, so a large one is not worth it either.
    return published.length + entries.size() > most_growth * size || entries.size() > size / 2;
  };
  if (size > old_size) written.push_back({old_size, size - old_size});
  for (const Database::Extent extent : written) {
    const std::size_t end = std::min(size, extent.offset + extent.length);
    for (std::size_t offset = extent.offset; offset < end && !is_too_long(); offset += chunk_size)
      for_each_block(offset, database.read({offset, std::min(chunk_size, end - offset)}), add_if_changed);
  }
  if (is_too_long()) return false;
  if (entries.empty() && size == old_size) return true;

  std::string update;
  put_number(update, size);
  put_number(update, entries.size() / entry_size);
  update += entries;
  published.checksum = Hasher().add(published.checksum).add(update).digest();
  put_number(update, published.checksum);
  write_all(file, update, path);
  sync(file, path);
  published.length += update.size();
  return true;
}

SnapshotWriter::Published SnapshotWriter::rewrite(Database& database, const std::string& path) {
  const std::string draft = path + ".new";
  remove_tree(draft);
  try {
    const Descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
    Published published{.length = size_of(database)};
    for (std::size_t offset = 0; offset < published.length; offset += chunk_size) {
      const std::string chunk = database.read({offset, std::min(chunk_size, published.length - offset)});
      for_each_block(offset, chunk, [&](std::size_t, std::string_view block) {
        published.blocks.push_back(digest_of(block));
      });
      write_all(file, chunk, path);
    }
    sync(file, path);
    if (std::rename(draft.c_str(), path.c_str()) != 0) throw_system_error("write", path);
    return published;
  } catch (const Error&) {
    try_remove_tree(draft);
    throw;
  }
}

}  // namespace stint::store
