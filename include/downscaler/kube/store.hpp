#pragma once

#include <map>
#include <ranges>

#include "downscaler/kube/reflector.hpp"
#include "downscaler/support/symbol.hpp"

namespace downscaler::kube {

struct ObjectName {
  Symbol ns;
  Symbol name;

  static ObjectName of(json::View object) {
    return {Symbol(object["metadata"]["namespace"].text()), Symbol(object["metadata"]["name"].text())};
  }
  auto operator<=>(const ObjectName&) const = default;
};

/// What matters of each object in a collection, kept up to date by a list and a watch.
template <typename Value>
class Store {
 public:
  struct Handlers {
    /// Unset leaves the object out.
    std::function<std::optional<Value>(json::View)> decode;
    /// Either value is null for an object that came or went. It must not destroy the store.
    std::function<void(const ObjectName&, const Value* before, const Value* after)> onChange;
    net::Task onListBegin = [] {};
    net::Task onPage = [] {};
    net::Task onListEnd = [] {};
    std::function<void(Verb, const Response&, unsigned)> onFailure = [](Verb, const Response&, unsigned) {};
  };

  Store(Client& client, Collection collection, Handlers handlers, Reflector::Options options)
      : handlers_(std::move(handlers)),
        reflector_(client, std::move(collection),
                   {.onListBegin = [this] { beginList(); },
                    .onObject = [this](json::View object) { put(object); },
                    .onDelete = [this](json::View object) { erase(ObjectName::of(object)); },
                    .onPage = handlers_.onPage,
                    .onListEnd = [this] { endList(); },
                    .onFailure = handlers_.onFailure},
                   options) {}

  /// Also for the reply to a write, which may come before the watch has it.
  void put(json::View object) { replace(ObjectName::of(object), handlers_.decode(object)); }
  void erase(const ObjectName& name) { replace(name, std::nullopt); }

  [[nodiscard]] const Value* find(const ObjectName& name) const {
    const auto found = entries_.find(name);
    return found != entries_.end() ? &found->second.value : nullptr;
  }
  /// An empty namespace is all of them.
  void forEachIn(const Symbol& ns, const std::function<void(const ObjectName&, const Value&)>& visit) const {
    for (auto entry = entries_.lower_bound({ns}); entry != entries_.end() && (ns.empty() || entry->first.ns == ns);
         ++entry)
      visit(entry->first, entry->second.value);
  }
  /// Whether the latest list is whole.
  [[nodiscard]] bool listed() const { return listed_; }
  Reflector& reflector() { return reflector_; }

 private:
  struct Entry {
    Value value;
    unsigned listing = 0;  ///< The list that last saw it.
  };

  void replace(const ObjectName& name, std::optional<Value> value) {
    if (const auto found = entries_.find(name); found != entries_.end() && found->second.value == value) {
      found->second.listing = listing_;
      return;
    }
    const auto before = entries_.extract(name);
    if (value) entries_.emplace(name, Entry{std::move(*value), listing_});
    if (before || value) handlers_.onChange(name, before ? &before.mapped().value : nullptr, find(name));
  }

  void beginList() {
    ++listing_;
    listed_ = false;
    handlers_.onListBegin();
  }

  void endList() {
    std::vector<ObjectName> gone;
    for (const auto& [name, entry] : entries_) {
      if (entry.listing != listing_) gone.push_back(name);
    }
    for (const auto& name : gone) erase(name);
    listed_ = true;
    handlers_.onListEnd();
  }

  Handlers handlers_;
  std::map<ObjectName, Entry> entries_;
  unsigned listing_ = 0;
  bool listed_ = false;
  Reflector reflector_;
};

}  // namespace downscaler::kube
