#pragma once

#include "downscaler/kube/pipeline.hpp"
#include "downscaler/operations/settings.hpp"

namespace downscaler::operations {

/// Has `restore` leave asleep what one of the daemons will wake. They must outlast the settings.
/// With a `writer`, it also leaves what a peer, or a daemon in another namespace than that, has put down.
void leaveTo(const std::list<Settings>& daemons, std::string writer, Settings& settings);

/// Adds the steps that remove the status from the namespaces of `settings` that none of the `daemons` looks after. With
/// a `writer`, they remove only the keys of the daemons in that namespace. A status that has the size of an object of
/// an unknown type stays, and the type is added to `unknownTypes`.
void removeStatuses(kube::Pipeline& steps, const Settings& settings, const std::list<Settings>& daemons,
                    const std::string& writer, bool& failed, std::set<std::string>& unknownTypes);

}  // namespace downscaler::operations
