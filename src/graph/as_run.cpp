#include "stint/graph/as_run.hpp"

namespace stint::graph {

std::vector<std::string> cut_script(const std::string& script, const std::vector<std::string>& literals) {
  // Keeping a shorter one once would save nothing.
  constexpr std::size_t shortest_shared = 16;
  std::vector<std::string> pieces;
  std::size_t done = 0;
  for (const std::string& literal : literals) {
    const std::size_t found =
        literal.size() < shortest_shared ? std::string::npos : script.find(literal, done);
    if (found == std::string::npos) continue;
    pieces.push_back(script.substr(done, found - done));
    pieces.push_back(literal);
    done = found + literal.size();
  }
  if (done < script.size()) pieces.push_back(script.substr(done));
  return pieces;
}

}  // namespace stint::graph
