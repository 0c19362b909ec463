#include "downscaler/workload/resources.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "downscaler/support/text.hpp"

namespace downscaler::workload {
namespace {

struct Suffix {
  std::string_view text;
  double factor;
};

constexpr auto suffixes = std::to_array<Suffix>({{"", 1},
                                                 {"m", 1e-3},
                                                 {"Mi", 0x1p20},
                                                 {"Gi", 0x1p30},
                                                 {"Ki", 0x1p10},
                                                 {"Ti", 0x1p40},
                                                 {"Pi", 0x1p50},
                                                 {"Ei", 0x1p60},
                                                 {"k", 1e3},
                                                 {"M", 1e6},
                                                 {"G", 1e9},
                                                 {"T", 1e12},
                                                 {"P", 1e15},
                                                 {"E", 1e18},
                                                 {"u", 1e-6},
                                                 {"n", 1e-9}});

bool isExtended(std::string_view name) {
  return name.find('/') != std::string_view::npos && name.find("kubernetes.io/") == std::string_view::npos;
}

std::string_view nameOfOther(const Resources::Others::value_type& other) { return other.first.view(); }

bool isAccelerator(std::string_view name) {
  constexpr std::array makers{"nvidia.com/", "amd.com/",        "gpu.intel.com/",
                              "google.com/", "aws.amazon.com/", "habana.ai/"};
  return std::ranges::any_of(makers, [name](const char* maker) { return name.starts_with(maker); });
}

}  // namespace

double Resources::of(std::string_view name) const {
  const auto found = std::ranges::lower_bound(others, name, {}, nameOfOther);
  return found != others.end() && found->first == name ? found->second : 0;
}

void Resources::add(std::string_view name, double amount) {
  if (amount == 0) return;
  auto place = std::ranges::lower_bound(others, name, {}, nameOfOther);
  if (place == others.end() || place->first != name) place = others.emplace(place, name, 0);
  place->second += amount;
  if (place->second == 0) others.erase(place);
}

Resources& Resources::operator+=(const Resources& other) {
  cores += other.cores;
  bytes += other.bytes;
  for (const auto& [name, amount] : other.others) add(name.view(), amount);
  return *this;
}

Resources Resources::operator*(double factor) const {
  Resources product{cores * factor, bytes * factor};
  for (const auto& [name, amount] : others) product.add(name.view(), amount * factor);
  return product;
}

Resources larger(const Resources& left, const Resources& right) {
  Resources result{std::max(left.cores, right.cores), std::max(left.bytes, right.bytes)};
  for (const auto& [name, amount] : left.others) result.add(name.view(), std::max(amount, right.of(name.view())));
  for (const auto& [name, amount] : right.others) {
    if (left.of(name.view()) == 0) result.add(name.view(), std::max(amount, 0.0));
  }
  return result;
}

Resources smaller(const Resources& left, const Resources& right) { return larger(left * -1, right * -1) * -1; }

Resources withFewNames(Resources resources) {
  if (resources.others.size() <= mostResourceNames) return resources;
  auto others = std::exchange(resources.others, {});
  std::ranges::stable_sort(others, std::greater(), [](const auto& other) {
    return std::pair(isAccelerator(other.first.view()), other.second);
  });
  std::size_t named = 0;
  for (const auto& [name, amount] : others)
    resources.add(!isExtended(name.view()) || ++named <= mostResourceNames ? name.view() : resource::rest, amount);
  return resources;
}

Resources onNodes(Resources resources) {
  std::erase_if(resources.others, [](const auto& other) { return !isExtended(other.first.view()); });
  return resources;
}

Billing billingOf(json::View nodeMetadata) {
  const auto labels = nodeMetadata["labels"];
  if (labels["type"].text() == "virtual-kubelet") return Billing::NoMachine;
  if (labels["eks.amazonaws.com/compute-type"].text() == "fargate") return Billing::NodeIsAPod;
  return nodeMetadata["name"].text().starts_with("gk3-") ? Billing::ByPod : Billing::ByNode;
}

Resources resourcesIn(json::View quantities) {
  const auto amountOf = [](json::View quantity) { return parseQuantity(quantity.scalar()).value_or(0); };
  Resources all{amountOf(quantities["cpu"]), amountOf(quantities["memory"])};
  quantities.forEachMember([&](std::string_view name, json::View quantity) {
    if (isExtended(name)) all.add(name, amountOf(quantity));
  });
  return all;
}

Resources requestsOfContainer(json::View container) {
  const auto resources = container["resources"];
  auto requests = larger(resourcesIn(resources["requests"]), resourcesIn(resources["limits"]));
  requests.cores = requestOf(container, "cpu").value_or(0);
  requests.bytes = requestOf(container, "memory").value_or(0);
  return requests;
}

std::optional<double> parseQuantity(std::string_view text) {
  text = text::trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const auto* suffix = std::ranges::find(suffixes, std::string_view(end, text.end()), &Suffix::text);
  if (error != std::errc{} || suffix == suffixes.end() || !std::isfinite(number * suffix->factor)) return std::nullopt;
  return number * suffix->factor;
}

std::optional<double> requestOf(json::View container, std::string_view resource) {
  const auto request = container["resources"]["requests"][resource];
  return parseQuantity((request.exists() ? request : container["resources"]["limits"][resource]).scalar());
}

Resources requestsOf(json::View podSpec) {
  Resources running;
  Resources starting;
  for (const auto container : podSpec["initContainers"].items()) {
    auto withSidecars = requestsOfContainer(container);
    withSidecars += running;
    starting = larger(starting, withSidecars);
    if (container["restartPolicy"].text() == "Always") running = withSidecars;
  }
  for (const auto container : podSpec["containers"].items()) running += requestsOfContainer(container);
  // A request of the pod's own replaces the sum. Its limit stands in only where no container asks for anything.
  const auto forPod = [&](std::string_view resource, double sum) {
    return podSpec["resources"]["requests"][resource].exists() || sum == 0 ? requestOf(podSpec, resource).value_or(sum)
                                                                           : sum;
  };
  auto sum = withFewNames(larger(running, starting));
  sum.add(resource::claims, static_cast<double>(podSpec["resourceClaims"].items().size()));
  if (podSpec["resources"].exists()) sum = {forPod("cpu", sum.cores), forPod("memory", sum.bytes), sum.others};
  return podSpec["overhead"].exists() ? sum + resourcesIn(podSpec["overhead"]) : sum;
}

}  // namespace downscaler::workload
