// How a ledger stays within one ConfigMap. No total ever changes for that.

#include <algorithm>

#include "ledger_format.hpp"

namespace downscaler::controller {
namespace {

using Entry = Ledger::Entry;

// About what each takes when it is packed, in bytes.
constexpr std::size_t roomOfFigures = 40;
constexpr std::size_t roomOfAMorning = 12;

void forEachEntry(Ledger& ledger, const std::function<void(Entry&)>& visit) {
  for (auto& entry : ledger.namespaces) visit(entry.second);
  std::ranges::for_each(ledger.joined, visit);
}

struct LabelUse {
  Symbol key;
  std::size_t values = 0;
  std::size_t room = 0;
};

/// Those that take the most room come first. Their values differ the most, so nobody groups by them.
std::vector<LabelUse> labelsIn(Ledger& ledger) {
  std::map<Symbol, std::set<Symbol>> valuesByKey;
  forEachEntry(ledger, [&](const Entry& entry) {
    for (const auto& [key, value] : entry.labels) valuesByKey[key].insert(value);
  });
  std::vector<LabelUse> uses;
  for (const auto& [key, values] : valuesByKey) {
    auto& use = uses.emplace_back(LabelUse{key, values.size(), key.view().size()});
    for (const auto& value : values) use.room += value.view().size() + 1;
  }
  std::ranges::stable_sort(uses, std::greater(), &LabelUse::room);
  return uses;
}

void joinAlike(std::vector<Entry>& entries) {
  std::map<std::vector<std::pair<Symbol, Symbol>>, Entry> byLabels;
  for (const auto& [labels, usage, mornings] : entries) {
    std::vector<std::pair<Symbol, Symbol>> sorted;
    for (const auto& [key, value] : labels) sorted.emplace_back(key, value);
    std::ranges::sort(sorted);
    auto& sum = byLabels.try_emplace(std::move(sorted), Entry{labels}).first->second.usage;
    const auto longest = std::max(sum.secondsAsleep, usage.secondsAsleep);
    (sum += usage).secondsAsleep = longest;
  }
  entries.clear();
  for (auto& entry : byLabels) entries.push_back(std::move(entry.second));
}

void dropLabels(Ledger& ledger, std::span<const LabelUse> uses) {
  constexpr std::size_t mostRemembered = 200;
  std::set<Symbol> keys;
  for (const auto& use : uses) {
    keys.insert(use.key);
    if (ledger.droppedLabels.size() < mostRemembered) ledger.droppedLabels.insert(use.key.str());
  }
  forEachEntry(ledger, [&](Entry& entry) {
    std::erase_if(entry.labels, [&](const Tag& tag) { return keys.contains(tag.key); });
  });
  joinAlike(ledger.joined);
}

/// With their names go the labels that are nearly names, or no two would be alike.
void joinSmallerHalf(Ledger& ledger, std::vector<LabelUse> labels) {
  std::erase_if(labels, [&](const LabelUse& use) { return use.values <= ledger.namespaces.size() / 10; });
  std::vector<std::pair<double, std::string>> bySize;
  bySize.reserve(ledger.namespaces.size());
  for (const auto& [name, entry] : ledger.namespaces)
    bySize.emplace_back(std::max(entry.usage.baseline.cores, entry.usage.asleep.cores), name);
  std::ranges::sort(bySize);
  bySize.resize((bySize.size() + 1) / 2);
  for (const auto& one : bySize) ledger.joined.push_back(std::move(ledger.namespaces.extract(one.second).mapped()));
  dropLabels(ledger, labels);
}

void keepLatestMornings(Ledger& ledger, std::size_t most) {
  forEachEntry(ledger, [most](Entry& entry) {
    auto& its = entry.mornings;
    its.erase(its.begin(), its.end() - static_cast<std::ptrdiff_t>(std::min(its.size(), most)));
  });
}

}  // namespace

void keepToLimits(Ledger& ledger) {
  const auto isNeedless = [&](const Tag& tag) {
    return tag.key == "kubernetes.io/metadata.name" || ledger.droppedLabels.contains(tag.key.str());
  };
  std::size_t withMornings = 1;
  forEachEntry(ledger, [&](Entry& entry) {
    std::erase_if(entry.labels, isNeedless);
    for (const auto& part : usageParts) entry.usage.*part.second = withFewNames(std::move(entry.usage.*part.second));
    if (!entry.mornings.empty()) ++withMornings;
  });
  // A month of daily ones. The whole ledger is read for each write, so many namespaces get fewer each.
  constexpr std::size_t mostMornings = 7000;
  keepLatestMornings(ledger, std::clamp<std::size_t>(mostMornings / withMornings, plan::morningsLearntFrom + 1, 31));
}

bool giveUpDetail(Ledger& ledger) {
  const auto labels = labelsIn(ledger);
  std::size_t ofLabels = ledger.joined.size() > 1 ? ledger.joined.size() * roomOfFigures : 0;
  for (const auto& use : labels) ofLabels += use.room;
  std::size_t ofNames = 0;
  std::size_t ofMornings = 0;
  std::size_t mostMornings = 0;
  for (const auto& [name, entry] : ledger.namespaces) {
    ofNames += name.size() + roomOfFigures;
    ofMornings += entry.mornings.size() * roomOfAMorning;
    mostMornings = std::max(mostMornings, entry.mornings.size());
  }

  const auto most = std::max({ofLabels, ofNames, ofMornings});
  if (most == 0) return false;
  if (most == ofMornings) {
    keepLatestMornings(ledger, mostMornings / 2);
  } else if (most == ofNames) {
    joinSmallerHalf(ledger, labels);
  } else {
    dropLabels(ledger, std::span(labels).first((labels.size() + 3) / 4));
  }
  keepToLimits(ledger);
  return true;
}

}  // namespace downscaler::controller
