// Whole workflow files, through every check that `stint check` makes.
#include <cstdint>

#include "stint/graph/preview.hpp"

namespace {

class NoFiles final : public stint::graph::Files {
 public:
  std::optional<stint::FileStamp> stamp(const std::string&) override { return std::nullopt; }
  bool exists(const std::string&) override { return false; }
  std::optional<std::string> read(const std::string&, std::size_t) override { return std::nullopt; }
  std::vector<std::pair<std::string, stint::FileStamp>> walk(const std::string&) override { return {}; }
  std::vector<std::string> glob(const std::string&, const std::string&) override {
    return {"a.txt", "b/c.txt"};
  }
  std::optional<stint::Stamp> take_marks(const std::string&, stint::StampAs) override { return std::nullopt; }
  stint::Digest read_content(const std::string&, const stint::Stamp::Entry&) override { return 0; }
  std::vector<std::string> list(const std::string&) override { return {}; }
  std::string set_aside(const std::string& path, stint::Aside) override { return path; }
  void write(const std::string&, std::string_view) override {}
  void remove(const std::string&) override {}
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stint;
  try {
    const auto workflow = workflow::load(
        {.path = "/project/stint.toml", .text = std::string(reinterpret_cast<const char*>(data), size)});
    NoFiles files;
    graph::History history;
    graph::Graph graph(*workflow, files, history, {});
    graph::Preview(graph).check_every_task();
    // Finishing tasks with no results takes later steps down their own error paths.
    for (auto ready = graph.take_ready(); !ready.empty(); ready = graph.take_ready()) {
      graph::Guesser guesser;
      for (const graph::TaskIndex task : ready) {
        const auto ask = graph.size(task, 1, guesser);
        if (ask && graph.prepare(task, ask->request, 1)) graph.finish(task, 1);
      }
      graph.advance();
    }
    graph.fail_deadlocked();
    graph.delete_spent_files();
  } catch (const Error& error) {
    error.render();
  }
  return 0;
}
