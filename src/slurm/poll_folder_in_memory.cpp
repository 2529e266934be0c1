#include <map>

#include "stint/slurm/shared_poll_folder.hpp"

namespace stint::slurm {
namespace {

class PollFolderInMemory final : public SharedPollFolder {
 public:
  explicit PollFolderInMemory(std::function<Instant()> clock) : clock_(std::move(clock)) {}

  bool create(const std::string& name) override {
    return files_.try_emplace(name, File{{}, clock_()}).second;
  }

  void publish(const std::string& name, std::string_view bytes) override {
    files_[name] = {std::string(bytes), clock_()};
  }

  std::optional<std::string> read(const std::string& name) override {
    const auto file = files_.find(name);
    return file == files_.end() ? std::nullopt : std::optional(file->second.bytes);
  }

  std::vector<std::string> list() override {
    std::vector<std::string> names;
    for (const auto& file : files_) names.push_back(file.first);
    return names;
  }

  void touch(const std::string& name) override {
    if (const auto file = files_.find(name); file != files_.end()) file->second.modified = clock_();
  }

  void remove(const std::string& name) override { files_.erase(name); }

  std::optional<Duration> age(const std::string& name) override {
    const auto file = files_.find(name);
    return file == files_.end() ? std::nullopt : std::optional(clock_() - file->second.modified);
  }

 private:
  struct File {
    std::string bytes;
    Instant modified;
  };

  std::function<Instant()> clock_;
  std::map<std::string, File> files_;
};

}  // namespace

std::unique_ptr<SharedPollFolder> poll_folder_in_memory(std::function<Instant()> clock) {
  return std::make_unique<PollFolderInMemory>(std::move(clock));
}

}  // namespace stint::slurm
