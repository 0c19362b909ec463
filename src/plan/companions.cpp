#include "companions.hpp"

#include <algorithm>

#include "downscaler/support/json_writer.hpp"

namespace downscaler::plan {
namespace {

using json::Node;
using json::View;
using workload::state::originalFields;
using Role = workload::Companion::Role;

bool isAmong(View port, const std::vector<std::int64_t>& ports) {
  return std::ranges::find(ports, port.integer()) != ports.end();
}

/// Only what tells the ports apart, and their node ports.
Node nodePortsOf(View ports, const std::vector<std::int64_t>& without) {
  auto saved = Node::array();
  for (const auto port : ports.items()) {
    if (!port["nodePort"].exists() || isAmong(port["nodePort"], without)) continue;
    auto entry = Node::object();
    for (const auto* key : {"name", "protocol", "port", "nodePort"}) {
      if (port[key].exists()) entry.set(key, Node(port[key]));
    }
    saved.push(std::move(entry));
  }
  return saved;
}

/// The list may have been edited overnight. A port keeps its name, or else its number.
Node withNodePorts(View present, View saved, Draft& draft) {
  const auto protocolOf = [](View port) { return port["protocol"].exists() ? port["protocol"].text() : "TCP"; };
  auto unused = saved.items();
  auto ports = Node::array();
  for (const auto port : present.items()) {
    auto match = std::ranges::find_if(unused, [&](View one) { return one["name"].text() == port["name"].text(); });
    if (match == unused.end()) {
      match = std::ranges::find_if(unused, [&](View one) {
        return one["port"].integer() == port["port"].integer() && protocolOf(one) == protocolOf(port);
      });
    }
    auto entry = Node(port);
    if (const auto number = match != unused.end() ? (*match)["nodePort"].integer() : std::nullopt) {
      entry.set("nodePort", *number);
      draft.claimNodePort(*number);
      unused.erase(match);
    }
    ports.push(std::move(entry));
  }
  return ports;
}

}  // namespace

void setAsideCompanions(Draft& draft) {
  json::Parser parser;
  const auto present = parser.parse(draft.record().companions.view());
  const auto earlier = draft.before().get(originalFields);
  auto saved = earlier ? Node::parse(*earlier) : Node::object();
  for (const auto& companion : draft.record().kind->companions) {
    const auto value = present[companion.key()];
    // The server clears the node ports in the list itself.
    if (companion.role != Role::Ports && value.exists()) draft.setCompanion(companion, {});
    // A manager that sets the type again at night brings new defaults, not the values that we set aside.
    if (earlier && companion.role != Role::Chosen) continue;
    if (companion.role == Role::Ports) {
      saved.set(companion.key(), nodePortsOf(value, {}));
    } else if (value.exists()) {
      saved.set(companion.key(), Node(value));
    }
  }
  draft.saved().set(originalFields, saved.dump());
}

void putBackCompanions(Draft& draft) {
  json::Parser savedParser;
  json::Parser presentParser;
  const auto saved = savedParser.tryParse(draft.before().get(originalFields).value_or(""));
  const auto present = presentParser.tryParse(draft.record().companions.view());
  // Only the kind's own fields: whoever can write an annotation must not get to patch the rest through us.
  for (const auto& companion : draft.record().kind->companions) {
    const auto value = saved[companion.key()];
    if (companion.role == Role::Ports) {
      if (!value.items().empty()) draft.setCompanion(companion, withNodePorts(present[companion.key()], value, draft));
    } else if (value.exists()) {
      draft.setCompanion(companion, value);
      if (companion.role == Role::NodePort) draft.claimNodePort(value.integer().value_or(0));
    }
  }
}

void forgetNodePorts(workload::SavedState& saved, const workload::Kind& kind, const std::vector<std::int64_t>& ports) {
  if (ports.empty() || !saved.get(originalFields)) return;
  json::Parser parser;
  const auto earlier = parser.tryParse(*saved.get(originalFields));
  auto fields = Node::object();
  for (const auto& companion : kind.companions) {
    const auto value = earlier[companion.key()];
    if (!value.exists() || (companion.role == Role::NodePort && isAmong(value, ports))) continue;
    fields.set(companion.key(), companion.role == Role::Ports ? nodePortsOf(value, ports) : Node(value));
  }
  saved.set(originalFields, fields.dump());
}

}  // namespace downscaler::plan
