#pragma once

#include "world.hpp"

namespace downscaler::simulator {

/// A stretch of faults, chosen at random. It is over when it is destroyed.
class Storm {
 public:
  /// `attended` spares the daemons' lives.
  Storm(Simulation& simulation, std::size_t instances, Millis span, bool attended);
  Storm(const Storm&) = delete;
  Storm& operator=(const Storm&) = delete;
  ~Storm();

  /// A kill may follow at once, before the unit's next write.
  void notePatch();

 private:
  void sometime(net::Task task);
  void spoilRequests();
  void spoilConnections();
  void endDaemons();
  Fault anyFault();

  Simulation& simulation_;
  VirtualLoop& chance_;
  std::size_t instances_;
  Millis span_;
  std::int64_t patchesUntilKill_ = 0;
  std::vector<net::Handle> events_;
};

}  // namespace downscaler::simulator
