#include "script_groups.hpp"

#include <sys/mman.h>

#include "stint/base/error.hpp"

namespace stint::job {

ScriptGroups::ScriptGroups() {
  void* memory = ::mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_system_error("get", "shared memory");
  table_.reset(new (memory) Table(), [](Table* table) { ::munmap(table, sizeof(Table)); });
}

void ScriptGroups::replace(int old_group, int new_group) {
  place_of(old_group).compare_exchange_strong(old_group, 0);
  place_of(new_group) = new_group;
}

}  // namespace stint::job
