#pragma once

#include "downscaler/controller/single_pass.hpp"
#include "downscaler/kube/pipeline.hpp"
#include "downscaler/operations/settings.hpp"

namespace downscaler::operations {

/// Has `restore` leave asleep what one of the daemons will wake. They must outlast the settings.
/// With a `writer`, it also leaves what a peer, or a daemon in another namespace than that, has put down.
void leaveTo(const std::list<Settings>& daemons, std::string writer, Settings& settings);

struct StatusRemoval {
  bool failed = false;
  std::set<std::string> unseenTypes;  ///< A status has sizes of such objects, but the pass did not list them.
};

/// Adds the steps that remove the status from the namespaces of `settings` that none of the `daemons` looks after. With
/// a `writer`, they remove only the keys of the daemons in that namespace. A status stays where something may still
/// be asleep after the `pass`.
void removeStatuses(kube::Pipeline& steps, const Settings& settings, const std::list<Settings>& daemons,
                    const std::string& writer, const controller::PassResult& pass, StatusRemoval& result);

}  // namespace downscaler::operations
