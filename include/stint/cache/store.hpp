#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stint/cache/contents.hpp"
#include "stint/cache/lease.hpp"
#include "stint/cache/recipe.hpp"

namespace stint::cache {

/// What a task made, or what was restored for it.
struct Product {
  std::vector<std::string> outputs;  ///< Absolute, and none within another.
  std::optional<std::string> result;
};

/// The place of one key in a store. An entry appears whole, by a rename, and never changes. It is copied in
/// and out, and each byte is checked on its way out. Methods throw Error.
class Shelf {
 public:
  Shelf(const protocol::CacheSpec& spec, const Places& places, LongDigest key, Pause pause);
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;
  ~Shelf();

  /// Copies an entry to the paths of `product`, where nothing may be, and sets its result. False if there is
  /// no sound entry, and then nothing is left there. No entry is tried twice.
  bool restore(Product& product);
  bool has_untried_entry() const { return !untried_entries().empty(); }
  bool has_met_damage() const { return has_met_damage_; }

  /// Whether this process is now the one to make the entry. Throws if the store cannot be written.
  bool try_lease();
  Lease& lease() { return lease_; }

  /// Replaces this user's entry, if there is one. Once all is copied, it gives up unless the outputs
  /// `are_as_made`.
  void put(const Product& product, const std::function<bool()>& are_as_made);

  /// The digests of the files that were last copied in or out, by their outputs and their paths within them.
  struct Copied {
    std::size_t output = 0;
    std::string name;
    LongDigest digest;
  };
  const std::vector<Copied>& copied() const { return copied_; }

 private:
  class Writer;
  /// Which of the paths that the key leaves out an entry has in its bytes. It serves only where those are the
  /// same.
  enum class Binding { none, outside, all };

  std::string name_for(Binding binding) const;
  std::vector<std::pair<std::string, Digest>> untried_entries() const;
  bool restore_from(const std::string& entry, Product& product);
  void make_folder() const;
  std::string new_draft() const;

  const protocol::CacheSpec& spec_;
  const Places& places_;
  LongDigest key_;
  Pause pause_;
  std::string folder_;
  Lease lease_;
  std::set<Digest> tried_;
  std::vector<Copied> copied_;
  bool has_met_damage_ = false;
};

}  // namespace stint::cache
