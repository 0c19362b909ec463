#include "publisher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/log.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::controller {
namespace {

constexpr std::size_t mostSettingsBytes = mebibyte - 4096;
// The old and the new pod of a rolling update both write for a moment, which is no fight.
constexpr unsigned rewritesInAFight = 8;

}  // namespace

Publisher::Publisher(kube::Client& client, std::string ns, const std::string& pod, Hooks hooks)
    : client_(client),
      ns_(std::move(ns)),
      hooks_(std::move(hooks)),
      pause_(client.loop()),
      deployment_(client, ns_, pod, [this] { reconcile(); }) {}

void Publisher::publish(PublishedSettings settings) {
  settings_ = std::move(settings);
  encoded_.reset();
  rewrites_.reset();
  followed_ = false;
  pause_.after({}, [this] { reconcile(); });
  if (store_) return;

  const kube::Store<Stored>::Handlers handlers{
      .decode = [this](json::View configMap) { return decode(configMap); },
      .onChange = [this](const kube::ObjectName&, const Stored* before,
                         const Stored* after) { changed(before, after); },
      .onListEnd = [this] { reconcile(); },
      .onFailure = [this](kube::Verb, const kube::Response& response,
                          unsigned failures) { failedToRead(response, failures); }};
  const kube::Collection collection{
      .resource = {.plural = "configmaps"}, .ns = ns_, .fieldSelector = fmt::format("metadata.name={}", settingsName)};
  store_.emplace(client_, collection, handlers, kube::Reflector::Options{.longestWaitWhenForbidden = Seconds(300)});
}

Publisher::Stored Publisher::decode(json::View configMap) const {
  const auto owners = configMap["metadata"]["ownerReferences"];
  Stored stored{.version = configMap["metadata"]["resourceVersion"].str(),
                .owners = owners.exists() ? owners.dump() : ""};
  json::Parser parser;
  configMap["data"].forEachMember([&](std::string_view key, json::View value) {
    if (key == settings_->key()) {
      stored.ours.json = value.str();
      return;
    }
    stored.othersBytes += key.size() + value.text().size();
    stored.deploymentsByKey.emplace(key, parser.tryParse(value.text())["deployment"]["name"].text());
  });
  configMap["binaryData"].forEachMember([&](std::string_view key, json::View value) {
    if (key == settings_->packedKey()) {
      stored.ours.packedFiles = value.str();
      return;
    }
    stored.othersBytes += key.size() + (value.text().size() / 4 * 3);
  });

  return stored;
}

void Publisher::changed(const Stored* before, const Stored* after) {
  const bool stays = before != nullptr && after != nullptr;
  if (!stays || before->othersBytes != after->othersBytes) encoded_.reset();
  if (!stays || before->ours != after->ours) followed_ = false;
  stored_ = after;
  reconcile();
}

void Publisher::failedToRead(const kube::Response& response, unsigned failures) {
  if (response.status == net::status::forbidden) {
    report(Code::MissingPermission,
           fmt::format("the settings are not published, since the daemon may not list and watch ConfigMap {}/{}", ns_,
                       settingsName));
  } else if (failures >= 3 && response.status != 0) {
    report(Code::ReadFailed, fmt::format("cannot read ConfigMap {}/{}: {}", ns_, settingsName, response.describe()));
  }
}

void Publisher::followLeader() {
  if (followed_ || stored_ == nullptr || settings_->rejected.empty() || !hooks_.onLeadersFiles) return;
  if (const auto leaders = PublishedSettings::decode(stored_->ours)) hooks_.onLeadersFiles(leaders->files);
  followed_ = true;  // Only now, since the hook publishes.
}

void Publisher::announceRejections() {
  Events::Event event{.object = {Symbol(ns_), Symbol("ConfigMap"), std::string(settingsName)},
                      .reason = eventReasonOf(Code::UnreadableFile),
                      .code = Code::UnreadableFile,
                      .apiVersion = Symbol("v1")};
  if (const auto& deployment = deployment_.found()) {
    event.object = {Symbol(ns_), Symbol("Deployment.apps"), deployment->name};
    event.apiVersion = Symbol("apps/v1");
    event.uid = Symbol(deployment->uid);
  }
  for (const auto& file : settings_->rejected) {
    if (std::ranges::find(announced_, file) != announced_.end()) continue;
    event.message =
        Symbol(fmt::format("the {} is rejected, and the last good one stays in use: {}", file.name, file.describe()));
    hooks_.postEvent(event);
  }
  announced_ = settings_->rejected;
}

void Publisher::reconcile() {
  if (!settings_ || !deployment_.answered()) return;
  if (!hooks_.mayWrite()) return followLeader();
  announceRejections();
  if (!store_->listed() || request_ != nullptr || pause_.pending()) return;

  if (!encoded_) {
    settings_->deployment = deployment_.found();
    encoded_ = settings_->encode(mostSettingsBytes -
                                 std::min(mostSettingsBytes, stored_ != nullptr ? stored_->othersBytes : 0));
  }
  if (stored_ != nullptr && stored_->ours == *encoded_) return;

  if (const auto wait = rewrites_.untilNext(client_.loop().now()); wait > net::Duration{})
    return pause_.after(wait, [this] { reconcile(); });
  if (rewrites_.writes() >= rewritesInAFight) {
    report(Code::Fight,
           fmt::format(
               "something keeps undoing this daemon's entry in ConfigMap {}/{}, so it is written less and less often; "
               "give each instance a namespace of its own, and let no other tool manage that data",
               ns_, settingsName));
  }
  write(*encoded_);
}

json::Node Publisher::bodyFor(const PublishedSettings::Entry& entry) const {
  using json::Node;
  auto body = Node::object();
  body.setAt({"metadata", "name"}, settingsName).setAt({"data", settings_->key()}, entry.json);
  if (!entry.packedFiles.empty()) body.setAt({"binaryData", settings_->packedKey()}, entry.packedFiles);
  if (stored_ != nullptr) {
    body.setAt({"metadata", "resourceVersion"}, stored_->version);
    if (entry.packedFiles.empty() && !stored_->ours.packedFiles.empty())
      body.setAt({"binaryData", settings_->packedKey()}, Node());
  }

  const auto& deployment = deployment_.found();
  if (!deployment) return body;
  // One that the installation did not make goes away with the last Deployment that uses it.
  if (stored_ == nullptr || (!stored_->owners.empty() && stored_->owners.find(deployment->uid) == std::string::npos)) {
    auto owners = stored_ != nullptr ? Node::parse(stored_->owners) : Node::array();
    owners.push(Node::object(
        {{"apiVersion", "apps/v1"}, {"kind", "Deployment"}, {"name", deployment->name}, {"uid", deployment->uid}}));
    body.setAt({"metadata", "ownerReferences"}, owners);
  }
  if (stored_ == nullptr) return body;
  // What our Deployment wrote under an earlier scope.
  for (const auto& [key, name] : stored_->deploymentsByKey) {
    if (name != deployment->name) continue;
    body.setAt({"data", key}, Node()).setAt({"binaryData", PublishedSettings::packedKeyBeside(key)}, Node());
  }
  return body;
}

void Publisher::write(const PublishedSettings::Entry& entry) {
  const auto path = kube::Resource{.plural = "configmaps"}.path(ns_, stored_ != nullptr ? settingsName : "");
  request_ = client_.send({.method = stored_ != nullptr ? "PATCH" : "POST",
                           .path = fmt::format("{}?fieldManager={}", path, settingsName),
                           .contentType = stored_ != nullptr ? "application/merge-patch+json" : "application/json",
                           .body = bodyFor(entry).dump()},
                          [this](const kube::Response& response) { written(response); });
}

void Publisher::written(const kube::Response& response) {
  if (const auto configMap = client_.bodyOf(response); configMap["metadata"].isObject()) {
    failures_ = 0;
    rewrites_.wrote(client_.loop().now());
    if (rewrites_.writes() == 1) lastReport_.clear();
    store_->put(configMap);
    request_.reset();
    warnOfMissingFiles();
    return reconcile();
  }

  request_.reset();
  ++failures_;
  const bool forbidden = response.status == net::status::forbidden;
  if (forbidden) {
    report(Code::MissingPermission,
           fmt::format("the settings are not published, since the daemon may not write ConfigMap {}/{}: {}", ns_,
                       settingsName, response.describe()));
  } else if (failures_ >= 5) {
    report(Code::WriteFailed,
           fmt::format("cannot write ConfigMap {}/{}, and will try again: {}", ns_, settingsName, response.describe()));
  }
  // After a conflict the watch brings what has changed.
  pause_.after(client_.loop().backoff(failures_, net::Millis(400), Seconds(forbidden ? 300 : 30)),
               [this] { reconcile(); });
}

void Publisher::warnOfMissingFiles() {
  json::Parser parser;
  for (const auto name : parser.tryParse(stored_->ours.json)["missing"].items()) {
    log::warning(
        fmt::format("the {} does not fit into ConfigMap {}/{}, so a daemon that starts while it is broken will exit",
                    name.text(), ns_, settingsName));
  }
}

void Publisher::report(Code code, const std::string& message) {
  if (message == lastReport_) return;
  lastReport_ = message;
  (code == Code::MissingPermission ? log::info : log::warning)(message, {{"code", nameOf(code)}});
}

}  // namespace downscaler::controller
