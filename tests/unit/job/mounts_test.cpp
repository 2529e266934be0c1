#include "job/mounts.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "support/scratch_folder.hpp"

namespace stint::job {
namespace {

struct Host {
  Host() {
    make_folders(root / "project");
    mounts.add_folder(root / "project");
  }

  void file(const std::string& name) const {
    make_folders(std::string(parent_of(root / name)));
    publish_file(root / name, "", Durability::cached);
  }
  void link(const std::string& name, const std::string& target) const {
    make_folders(std::string(parent_of(root / name)));
    std::filesystem::create_symlink(target, root / name);
  }
  /// What is bound, with `~` for the root.
  std::string bound() const {
    std::vector<std::string> words = mounts.arguments();
    std::erase(words, "--bind");
    std::string text = join(words, " ");
    for (std::size_t at = 0; (at = text.find(root.path())) != std::string::npos;)
      text.replace(at, root.path().size(), "~");
    return text;
  }

  testing::ScratchFolder root;
  Mounts mounts;
};

TEST_CASE_FIXTURE(Host, "a path outside is bound by its folder, and one inside needs nothing") {
  file("project/sub/a");
  file("refs/genome.fa");
  for (const char* path : {"project/sub/a", "project/../refs/genome.fa", "refs/new", "nowhere/a"})
    mounts.reach(root / path);
  CHECK(bound() == "~/project ~/refs");
}

TEST_CASE_FIXTURE(Host, "each link on the way is followed") {
  file("tape/2024/a.fq");
  link("store/raw/a.fq", root / "tape/2024/a.fq");
  link("project/data", "../store/raw");
  link("project/loop", "loop");
  mounts.reach(root / "project/data/a.fq");
  mounts.reach(root / "project/loop");
  CHECK(bound() == "~/project ~/store/raw ~/tape/2024");
}

TEST_CASE_FIXTURE(Host, "a relative link is given its target where the container will look for it") {
  file("disk/shared/a");
  link("disk/me/a", "../shared/a");
  link("scratch", "disk/me");
  mounts.reach(root / "scratch/a");
  CHECK(bound() == "~/project ~/scratch ~/disk/shared:~/shared");
}

TEST_CASE_FIXTURE(Host, "the links in a folder are followed") {
  file("raw, 1/a.fq");
  link("project/reads/lane/a.fq", root / "raw, 1/a.fq");
  mounts.reach_links_in(root / "project/reads");
  CHECK(bound() == R"(~/project --mount type=bind,"source=~/raw, 1","destination=~/raw, 1")");
}

TEST_CASE_FIXTURE(Host, "the image keeps its own system folders") {
  mounts.reach("/etc/passwd");
  mounts.reach("/dev/null");
  CHECK(contains(bound(), "/etc/passwd"));
  CHECK(mounts.arguments().size() == 4);
}

TEST_CASE_FIXTURE(Host, "very many folders are bound by their parent") {
  for (int sample = 0; sample < 200; ++sample) {
    const std::string name = "runs/all/" + std::to_string(sample) + "/a";
    file(name);
    mounts.reach(root / name);
  }
  CHECK(bound() == "~/project ~/runs/all");
}

}  // namespace
}  // namespace stint::job
